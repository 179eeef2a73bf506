package main

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

const testToken = "0123456789abcdef0123456789abcdef"

// wasmOnly is a user who has never run `cordon setup`.
func wasmOnly(t testing.TB) *cordontest.User {
	u := cordontest.New(t)
	u.Env = append(u.Env, "XDG_DATA_HOME="+filepath.Join(u.Home, "data"), "CORDON_VMM=")
	return u
}

// startServer starts a command that runs until the test ends, and returns its stderr.
func startServer(t testing.TB, command *exec.Cmd) io.Reader {
	t.Helper()
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	return stderr
}

// serveHTTP starts a server on a free loopback port, and returns its URL. It takes testToken.
func serveHTTP(t *testing.T, u *cordontest.User, args ...string) string {
	t.Helper()
	command := u.Command(append([]string{"serve", "--http", "0"}, args...)...)
	command.Env = append(command.Env, "CORDON_TOKEN="+testToken)
	return urlOf(t, command)
}

// urlOf starts an HTTP server, and waits for it to say where it is.
func urlOf(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	stderr := startServer(t, command)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, url, ok := strings.Cut(lines.Text(), "serving MCP at "); ok {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return url
		}
		t.Log(lines.Text())
	}
	t.Fatal("the server did not start")
	return ""
}

func longTable(rows int) string {
	var table strings.Builder
	for i := range rows {
		fmt.Fprintf(&table, "%d,naïve 漢字 %d\n", i, i*i)
	}
	return table.String()
}

func TestPagesJoinToTheWholeAndAreParsedOnce(t *testing.T) {
	u := wasmOnly(t)
	path := u.Write("long.csv", longTable(4000))
	whole := u.Run("parse", path).OK()
	session := u.Connect(nil, "serve", "--root", u.Dir)
	first, _ := cordontest.Call(t, session, "parse_document", map[string]any{"path": "long.csv"})

	// Another process has no copy of the text, and makes it again.
	args := fmt.Sprintf(`{"path": "long.csv", "cursor": %q}`, first.NextCursor)
	second := u.Run("call", "parse_document", "--root", ".", "--json", "--args", args).Reply()
	u.Write("long.csv", longTable(4001))
	if stale := u.Run("call", "parse_document", "--root", ".", "--json", "--args", args).Reply(); stale.Error == nil || stale.Error.Code != runtime.ErrInvalidInput {
		t.Errorf("a cursor into a changed file: %+v", stale)
	}

	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	pages := []string{*first.Text}
	for page := first; page.NextCursor != ""; pages = append(pages, *page.Text) {
		var result *mcp.CallToolResult
		if page, result = cordontest.Call(t, session, "parse_document", map[string]any{"path": "long.csv", "cursor": page.NextCursor}); page.Error != nil {
			t.Fatal(page.Error)
		}
		if text := result.Content[0].(*mcp.TextContent).Text; text != *page.Text || len(text) > 25_000 {
			t.Fatalf("the content has %d bytes, and the structured text %d", len(text), len(*page.Text))
		}
	}
	if len(pages) < 3 || strings.Join(pages, "") != whole || pages[1] != *second.Text {
		t.Errorf("%d pages do not make the document", len(pages))
	}
}

func TestACursorReadsOnlyItsOwnFile(t *testing.T) {
	u := wasmOnly(t)
	u.Write("a.csv", longTable(200))
	u.Write("b.csv", "other,text\n"+longTable(200))
	session := u.Connect(nil, "serve", "--root", u.Dir)
	first, _ := cordontest.Call(t, session, "parse_document", map[string]any{"path": "a.csv", "max_chars": 1000})
	for _, args := range []map[string]any{{"path": "b.csv"}, {"path": "absent.csv"}, {"content_base64": "YQ=="}} {
		args["cursor"] = first.NextCursor
		reply, _ := cordontest.Call(t, session, "parse_document", args)
		failedWith(t, runtime.ErrInvalidInput, "", reply)
	}
	for _, args := range []map[string]any{{"path": "a.csv", "select": ""}, {"path": u.Dir + "/a.csv"}, {}} {
		args["cursor"] = first.NextCursor
		reply, _ := cordontest.Call(t, session, "parse_document", args)
		mustHave(t, *ranIn(t, runtime.Wasm, reply).Text, "| 199 |")
	}
}

func TestTheServerOutlivesBadInput(t *testing.T) {
	u := wasmOnly(t)
	u.Configure("[limits]\ninput = '64KiB'")
	pdf, _ := os.ReadFile(filepath.Join(examples(t), "report.pdf"))
	docx, _ := os.ReadFile(filepath.Join(examples(t), "report.docx"))
	for name, content := range map[string]string{"empty.pdf": "", "cut.pdf": string(pdf[:60]), "cut.docx": string(docx[:200]), "big.txt": strings.Repeat("a", 70_000), "really-word.csv": string(docx)} {
		u.Write(name, content)
	}
	session := u.Connect(nil, "serve", "--root", u.Dir)
	for args, want := range map[string]runtime.ErrorCode{
		`{"path": "empty.pdf"}`: runtime.ErrInvalidInput, `{"path": "cut.pdf"}`: runtime.ErrInvalidInput, `{"path": "cut.docx"}`: runtime.ErrInvalidInput,
		`{"path": "big.txt"}`: runtime.ErrLimitExceeded, `{"path": "none"}`: runtime.ErrInvalidInput, `{"path": "/etc/passwd"}`: runtime.ErrDenied,
		`{}`: runtime.ErrInvalidInput, `{"path": 3}`: runtime.ErrInvalidInput, `{"path": "big.txt", "content_base64": "YQ=="}`: runtime.ErrInvalidInput,
		`{"content_base64": "not base64!"}`: runtime.ErrInvalidInput, `{"path": "cut.pdf", "tier": "container"}`: runtime.ErrInvalidInput,
		`{"cursor": "x"}`: runtime.ErrInvalidInput, `{"cursor": "x.5"}`: runtime.ErrInvalidInput, `{"url": "https://example.com/a.pdf"}`: runtime.ErrDenied,
	} {
		var decoded map[string]any
		_ = json.Unmarshal([]byte(args), &decoded)
		if reply, _ := cordontest.Call(t, session, "parse_document", decoded); reply.Error == nil || reply.Error.Code != want {
			t.Errorf("%s: got %+v, want %s", args, reply.Error, want)
		}
	}
	for _, args := range []map[string]any{{"path": "really-word.csv"}, {"content_base64": base64.StdEncoding.EncodeToString(pdf), "name": "../x.html", "path": ""}} {
		if reply, _ := cordontest.Call(t, session, "parse_document", args); reply.Error != nil || !strings.Contains(*reply.Text, "# Harbour survey") {
			t.Errorf("%.100v: %+v", args, reply)
		}
	}
	listing, _ := cordontest.Call(t, session, "parse_document", map[string]any{"path": "."})
	if listing.Error != nil || !strings.Contains(*listing.Text, "| big.txt | file | 70000 |") {
		t.Errorf("the listing: %+v", listing)
	}
}

func TestStdioAnswersEveryLineAndOnlyInProtocol(t *testing.T) {
	u := wasmOnly(t)
	u.Configure("[limits]\ninput = '1KiB'")
	u.Stdin = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
not JSON

{"id":2,"method":"ping"}
{"jsonrpc":"2.0","id":3,"method":"ping","params":{"x":"` + strings.Repeat("x", 9<<20) + `"}}
[{"jsonrpc":"2.0","id":4,"method":"ping"},{"jsonrpc":"2.0","id":5,"method":"ping"}]
{"jsonrpc":"2.0","id":6,"method":"tools/call","params":{"name":"parse_document","arguments":{"content_base64":"aGVsbG8"}}}`
	lines := slices.Collect(strings.Lines(u.Run("serve").OK()))
	for _, line := range lines {
		if !json.Valid([]byte(line)) {
			t.Errorf("not protocol: %.200s", line)
		}
	}
	for _, want := range []string{`"id":1,"result"`, `{"jsonrpc":"2.0","error":{"code":-32700`, `"id":2,"error":{"code":-32600`, `"id":3,"error":{"code":-32600,"message":"limit_exceeded`, `"result":{}},{`, `"text":"hello`} {
		if !strings.Contains(strings.Join(lines, ""), want) || len(lines) != 6 {
			t.Errorf("no %s in %.2000q", want, lines)
		}
	}
}

func TestManifestsReloadAndABadOneIsLeftOut(t *testing.T) {
	u := wasmOnly(t)
	changed := make(chan struct{}, 16)
	session := u.Connect(&mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }}, "serve", "--tools", u.Dir)
	await := func(want string) {
		t.Helper()
		for got := ""; got != want; {
			select {
			case <-changed:
			case <-time.After(time.Minute):
				t.Fatalf("the tools are %q, want %q", got, want)
			}
			listed, err := session.ListTools(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			got = ""
			for _, tool := range listed.Tools[:len(listed.Tools)-3] {
				got += tool.Name + ":" + tool.Description + " "
			}
		}
	}
	const manifest = "name = '%s'\ndescription = '%s'\nimage = 'tools'\ncommand = ['true']\n"
	u.Write("a.toml", fmt.Sprintf(manifest, "a", "first"))
	u.Write("b.toml", fmt.Sprintf(manifest, "b", "first"))
	u.Write("impostor.toml", fmt.Sprintf(manifest, "run_code", "impostor"))
	await("a:first b:first ")
	u.Write("a.toml", fmt.Sprintf(manifest, "a", "first")+"flor = 'microvm'")
	u.Write("b.toml", fmt.Sprintf(manifest, "b", "second"))
	await("b:second ")
	if report := u.Run("doctor", "--tools", u.Dir).OK(); !strings.Contains(report, "a.toml:5: unknown key flor") || !strings.Contains(report, "already named run_code") {
		t.Error(report)
	}
}

func TestWithNoBackEndCodeDoesNotRun(t *testing.T) {
	u := wasmOnly(t)
	mark := filepath.Join(u.Dir, "ran")
	reply, _ := cordontest.Call(t, u.Connect(nil, "serve"), "run_code", map[string]any{"language": "sh", "code": "touch " + mark})
	if reply.Error == nil || reply.Error.Code != runtime.ErrTierUnavailable || !strings.Contains(reply.Error.Message, "For microvm: ") {
		t.Errorf("%+v", reply.Error)
	}
	if output := u.Run("exec", u.Write("a.sh", "touch "+mark), "--json"); output.Status != exitNotRun || output.Reply().Error.Code != runtime.ErrTierUnavailable {
		t.Errorf("%+v", output)
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("the code ran on the host")
	}
}
