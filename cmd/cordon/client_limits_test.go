package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

// connectAs is a session of a client with that name and protocol version.
func connectAs(t *testing.T, u *cordontest.User, name, version string, args ...string) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: name, Version: "1"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: u.Command(args...)}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// shownSize is the length of a result as a client writes it out for its model.
func shownSize(result *mcp.CallToolResult) int {
	var shown bytes.Buffer
	encoder := json.NewEncoder(&shown)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(result.StructuredContent)
	return shown.Len()
}

func TestEveryPageReachesTheClientsModel(t *testing.T) {
	u := wasmOnly(t)
	var page strings.Builder
	for i := range 300 {
		fmt.Fprintf(&page, `<h2>A long heading, which is number %d of those in the book</h2><p hidden>x</p><p>%s</p>`, i, strings.Repeat(`she said "no" again `, 40))
	}
	whole := u.Run("parse", u.Write("book.html", page.String())).OK()
	for name, limit := range map[string]int{"Visual Studio Code - Insiders": 8192, "claude-code": 50_000} {
		for _, version := range []string{"2025-06-18", "2026-07-28"} {
			session := connectAs(t, u, name, version, "serve", "--root", u.Dir)
			text, largest := "", 0
			for args := (map[string]any{"path": "book.html", "max_chars": 1_000_000}); args["cursor"] != ""; {
				reply, result := cordontest.Call(t, session, "parse_document", args)
				text, largest, args["cursor"] = text+*ranIn(t, runtime.Wasm, reply).Text, max(largest, shownSize(result)), reply.NextCursor
			}
			if text != whole || largest > limit || largest < limit*9/10 {
				t.Errorf("%s: %d of %d bytes came, in replies of up to %d", name, len(text), len(whole), largest)
			}
		}
	}
}

func TestAProgramsOutputSuitsOldAndSmallClients(t *testing.T) {
	u := withTiers(t, "", runtime.Container)
	u.Write("tools/count.toml", "name = 'count'\ndescription = 'x'\nimage = 'default'\ncommand = ['cat', '{in}']\narguments.in.type = 'file'\n")
	for version, links := range map[string]bool{"2024-11-05": false, "2025-03-26": false, "2025-06-18": true} {
		reply, result := cordontest.Call(t, connectAs(t, u, "Visual Studio Code", version, "serve"), "count", map[string]any{"in": u.Write("ours/a", longTable(9000))})
		content := encode(result.Content)
		if mustHave(t, content, ranIn(t, runtime.Container, reply).Files[0].URI); strings.Contains(content, "resource_link") != links || shownSize(result) > 8192 {
			t.Errorf("%s gets %d bytes: %.300s", version, shownSize(result), content[len(content)-300:])
		}
	}
}

// declareSpinner declares a Wasm tool that spins when it is given spin.
func declareSpinner(t *testing.T, u *cordontest.User, name, more string) {
	u.Write("tools/"+name+".toml", fmt.Sprintf("name = %q\ndescription = 'x'\nmodule = %q\nlimits.timeout = '15s'\narguments.spin.type = 'string'\n%s", name, contractModule(t), more))
}

func TestTheTypeScriptClientListsEveryToolAndWaitsForALongCall(t *testing.T) {
	u := wasmOnly(t)
	declareSpinner(t, u, "any", "arguments.value.type = 'json'\noutput_schema = '{}'")
	declareSpinner(t, u, "never", "arguments.value = {type = 'json', schema = 'false'}")
	declareSpinner(t, u, "regexp", `output_schema = '{"type": "string", "pattern": "(?i)a\\z"}'`)
	declareSpinner(t, u, "openapi", `output_schema = '{"properties": {"a": {"nullable": true, "allOf": [{"type": "string"}]}}}'`)
	declareSpinner(t, u, "plain", `output_schema = '{"properties": {"pattern": {"type": ["string", "null"], "default": null}}}'`)
	declareSpinner(t, u, "typo", `output_schema = '{"type": ["string", "text"]}'`)
	output := runClient(t, u, "node/bin/node", "--input-type=module", "-e", clientSource(t, "strict.mjs"), "--", cordontest.Binary(t), "serve", "--tools", u.Dir+"/tools")
	mustHave(t, output, "any, never, openapi (no output schema), parse_document, plain, regexp (no output schema), run_code, search_files, typo (no output schema)\n")
}

const helloLines = `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func TestACancelledRequestGetsNoAnswer(t *testing.T) {
	u := wasmOnly(t)
	declareSpinner(t, u, "spin", "")
	u.Stdin = helloLines + `{"jsonrpc":"2.0","id":"cancelled","method":"tools/call","params":{"name":"spin","arguments":{"spin":"y"}}}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"cancelled"}}
{"jsonrpc":"2.0","id":"after","method":"ping"}
`
	output := u.Run("serve", "--tools", "tools").OK()
	mustHave(t, output, `"id":"after"`)
	mustLack(t, output, `"cancelled"`)
}

func TestAClientThatStopsReadingDoesNotHoldUpTheEnd(t *testing.T) {
	command := wasmOnly(t).Command("serve")
	stdin, _ := command.StdinPipe()
	stdout, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	// One answer alone is more than the pipe holds.
	_, _ = fmt.Fprintf(stdin, `%s{"jsonrpc":"2.0","id":%q,"method":"ping"}`+"\n", helloLines, strings.Repeat("x", 2<<20))
	if _, err := io.ReadFull(stdout, make([]byte, 4096)); err != nil {
		t.Fatal(err)
	}
	hung := time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() })
	_ = command.Process.Signal(syscall.SIGTERM)
	if _ = command.Wait(); !hung.Stop() {
		t.Error("the server did not end")
	}
}

func TestACallJoinsItsClientsTrace(t *testing.T) {
	exports := make(chan string, 8)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exports <- fmt.Sprintf("%x", body)
	}))
	defer collector.Close()
	u := wasmOnly(t)
	const trace, span = "0123456789abcdef0123456789abcdef", "fedcba9876543210"
	u.Env = append(u.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	u.Stdin = helloLines + `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":{"traceparent":"00-` + trace + "-" + span + `-01"},"name":"parse_document","arguments":{"content_base64":"aGVsbG8"}}}`
	if u.Run("serve").OK(); len(exports) == 0 {
		t.Fatal("nothing was exported")
	}
	mustHave(t, <-exports, trace, span)
}
