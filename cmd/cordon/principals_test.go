package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

const (
	anaToken, benToken        = "aaaaaaaaaaaaaaaa0123456789", "bbbbbbbbbbbbbbbb0123456789"
	withSessions, sessionless = "2025-11-25", "2026-07-28"
)

// team configures a server for ana and ben, and returns the path of its token file.
func team(u *cordontest.User, settings string) string {
	u.Configure("server.token_file = 'tokens'\n" + strings.ReplaceAll(settings, "DIR", u.Dir))
	return u.Write(u.Home+"/config/cordon/tokens", "\uFEFF# The team.\r\nana "+anaToken+"\r\n\r\nben:\t"+benToken+"\r\n")
}

func signIn(t testing.TB, url, token, version string) *mcp.ClientSession {
	t.Helper()
	return connect(t, cordontest.Bearer(token).To(url), version, nil)
}

// send returns the status of an HTTP request, or 0 if it got none.
func send(ctx context.Context, token, method, url, session, body string) int {
	request, _ := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {session}}
	response, err := cordontest.Bearer(token).RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func outcomes(t *testing.T, u *cordontest.User, filters ...string) string {
	var all []string
	for _, record := range records(t, u, filters...) {
		all = append(all, record.Outcome)
	}
	return strings.Join(all, " ")
}

func TestTheTokenFileIsReadAgain(t *testing.T) {
	u := wasmOnly(t)
	file := team(u, "")
	url := urlOf(t, u.Command("serve", "--http", "0"))
	const newer = "cccccccccccccccc0123456789"
	for _, c := range []struct{ content, works string }{
		{"ana " + anaToken + "\nben " + benToken, anaToken + benToken},
		// The file has the same size as before.
		{"ana " + newer + "\nben " + benToken, newer + benToken},
		{"ana " + newer + "\nshort\n" + benToken + " ben", newer},
		{"ana " + newer + "\nben " + newer + "\n" + benToken, benToken},
		{"local " + anaToken, ""},
		{"", ""},
		{"ana " + newer, newer},
	} {
		if u.Write(file, c.content); c.content == "" {
			_ = os.Remove(file)
		}
		for _, token := range []string{anaToken, benToken, newer} {
			status := send(t.Context(), token, "GET", strings.TrimSuffix(url, "mcp")+"metrics", "", "")
			if (status == http.StatusOK) != strings.Contains(c.works, token) {
				t.Errorf("%s with %q: %d", token, c.content, status)
			}
		}
	}
	// A session is its principal's, under whichever token.
	session := signIn(t, url, newer, withSessions)
	u.Write(file, "ana "+benToken+"\nben "+newer)
	for token, want := range map[string]int{anaToken: http.StatusUnauthorized, benToken: http.StatusOK, newer: http.StatusForbidden} {
		if status := send(t.Context(), token, "POST", url, session.ID(), `{"jsonrpc":"2.0","id":"p","method":"ping"}`); status != want {
			t.Errorf("%s: %d", token, status)
		}
	}
	if got := outcomes(t, u, "--principal", "ben", "--tool", "(message)"); got != "denied" {
		t.Errorf("the log has %q for the use of another's session", got)
	}
	u.Write(file, "ana "+anaToken+"\n"+benToken+" ben")
	output := u.Run("serve", "--http", "0")
	wantFailure(t, output, "tokens:2", "comes before its token")
	mustLack(t, output.Stderr, benToken)
}

func TestASecondPrincipalCannotJoinWhereOutputsAreUnderARoot(t *testing.T) {
	u := wasmOnly(t)
	u.Write(u.Home+"/state/.keep", "")
	file := team(u, fmt.Sprintf("principals.ben.roots = [%q]", u.Home+"/state"))
	wantFailure(t, u.Run("serve", "--http", "0"), "each other's outputs")
	u.Write(file, "ana "+anaToken)
	metrics := strings.TrimSuffix(urlOf(t, u.Command("serve", "--http", "0")), "mcp") + "metrics"
	u.Write(file, "ana "+anaToken+"\nben "+benToken)
	for token, want := range map[string]int{anaToken: http.StatusOK, benToken: http.StatusUnauthorized} {
		if status := send(t.Context(), token, "GET", metrics, "", ""); status != want {
			t.Errorf("%s: %d", token, status)
		}
	}
}

func TestAPrincipalHasItsOwnRootsAndTools(t *testing.T) {
	u := wasmOnly(t)
	for _, name := range []string{"all/a.txt", "bens/b.txt", "bens/inbox/c.txt", "bens/d.spin"} {
		u.Write(name, "words")
	}
	declareSpinner(t, u, "spin", "arguments.document.type = 'file'\nclaims.extensions = ['.spin']")
	team(u, "roots = ['DIR/all', 'DIR/bens/inbox']\n[principals.ben]\ninternal_roots = ['DIR/bens']\ntools = ['parse_*']\n[principals.nobody]\nroots = []\ntools = []")
	url := serveHTTP(t, u, "--tools", "tools")
	ana, ben := signIn(t, url, anaToken, withSessions), signIn(t, url, benToken, sessionless)
	for _, c := range []struct {
		session    *mcp.ClientSession
		path, want string
	}{
		{ana, "all/a.txt", `"origin":"external"`},
		{ana, "bens/b.txt", "outside the roots"},
		{ben, "all/a.txt", "outside the roots"},
		{ben, "bens/b.txt", `"origin":"internal"`},
		// What is external for anyone is so for all.
		{ben, "bens/inbox/c.txt", `"origin":"external"`},
		// The tool that claims this file is not one of ben's.
		{ben, "bens/d.spin", `"text":"words`},
	} {
		reply, _ := cordontest.Call(t, c.session, "parse_document", map[string]any{"path": filepath.Join(u.Dir, c.path)})
		mustHave(t, encode(reply.Error)+encode(reply.Text)+fmt.Sprintf(`"text":%s"origin":%q`, encode(reply.Text), reply.Sandbox.Origin), c.want)
	}
	expectTools(t, ana, "parse_document run_code search_files spin")
	expectTools(t, ben, "parse_document")
	listed, _ := ben.ListTools(t.Context(), nil)
	mustHave(t, encode(listed), "Paths are under "+u.Dir+"/bens.")
	mustLack(t, encode(listed), u.Dir+"/all", ".spin")
	reply, _ := cordontest.Call(t, ben, "spin", nil)
	failedWith(t, runtime.ErrDenied, "principals.ben.tools", reply)

	// An empty list is none, and not the server's own.
	u.Write(u.Home+"/config/cordon/tokens", "nobody "+anaToken)
	expectTools(t, signIn(t, url, anaToken, withSessions), "")
	team(u, "roots = ['DIR/all']\nprincipals.ben.roots = []")
	reply, _ = cordontest.Call(t, signIn(t, serveHTTP(t, u), benToken, sessionless), "parse_document", map[string]any{"path": "a.txt"})
	failedWith(t, runtime.ErrDenied, "principals.ben.roots", reply)

	if got := outcomes(t, u, "--principal", "ben"); got != "denied ok ok ok denied denied" {
		t.Errorf("ben's outcomes are %q", got)
	}
}

func TestOutputsAndTheLogGoByPrincipal(t *testing.T) {
	u := wasmOnly(t)
	u.Write("tools/echo.toml", fmt.Sprintf("name = 'echo'\ndescription = 'x'\nmodule = %q\narguments.echo.type = 'string'", contractModule(t)))
	team(u, "principals.ben.outputs = '8KiB'")
	url := serveHTTP(t, u, "--tools", "tools")
	long := map[string]any{"echo": strings.Repeat("too long to show ", 10_000)}
	first := signIn(t, url, anaToken, withSessions)
	reply, _ := cordontest.Call(t, first, "echo", long)
	uri := ranIn(t, runtime.Wasm, reply).Files[0].URI
	_ = first.Close()
	for _, version := range []string{withSessions, sessionless} {
		for token, owns := range map[string]bool{anaToken: true, benToken: false} {
			if _, err := signIn(t, url, token, version).ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri}); (err == nil) != owns {
				t.Errorf("%s, on %s: %v", token, version, err)
			}
		}
		reply, _ = cordontest.Call(t, signIn(t, url, anaToken, version), "parse_document", map[string]any{"path": uri})
		ranIn(t, runtime.Wasm, reply)
	}
	reply, _ = cordontest.Call(t, signIn(t, url, benToken, sessionless), "echo", long)
	failedWith(t, runtime.ErrLimitExceeded, "principals.ben.outputs", reply)

	if got := outcomes(t, u, "--principal", "ben", "--tool", "echo"); got != "ok limit_exceeded" {
		t.Errorf("the call whose output was lost is %q", got)
	}

	lines := records(t, u, "--principal", "ana")
	if len(lines) != 3 || lines[0].Conversation == lines[1].Conversation || lines[2].Conversation != "ana" {
		t.Fatalf("ana's lines are %+v", lines)
	}
	if got := records(t, u, "--conversation", lines[0].Conversation[:8]); len(got) != 1 || got[0].Tool != "echo" {
		t.Errorf("the first conversation is %+v", got)
	}
	if got := outcomes(t, u, "--principal", "ben", "--tool", "resources/read"); got != "invalid_input invalid_input" {
		t.Errorf("ben's reads are %q", got)
	}
	mustLack(t, u.Run("audit", "--json").OK(), anaToken, first.ID())
}

func TestACallWhoseClientHasGoneGivesUpItsSlot(t *testing.T) {
	u := wasmOnly(t)
	u.Write("tools/spin.toml", fmt.Sprintf("name = 'spin'\ndescription = 'x'\nmodule = %q\narguments.spin.type = 'string'", contractModule(t)))
	file := team(u, "server.concurrency = 1\nserver.queue = -1")
	url := serveHTTP(t, u, "--tools", "tools")
	ben := signIn(t, url, benToken, sessionless)
	await := func(busy bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			if strings.HasPrefix(callText(t, ben, "parse_document", map[string]any{"content_base64": "YQ=="}), "busy") == busy {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("busy is never %t", busy)
			}
		}
	}
	for _, how := range []string{"drops the connection", "ends the session", "loses the token"} {
		session := signIn(t, url, anaToken, withSessions).ID()
		ctx, drop := context.WithCancel(t.Context())
		defer drop()
		// Ben may have the slot at the first try. Once the client has gone, no try is answered with a call.
		go func() {
			for status := http.StatusOK; status == http.StatusOK; {
				status = send(ctx, anaToken, "POST", url, session, `{"jsonrpc":"2.0","id":"s","method":"tools/call","params":{"name":"spin","arguments":{"spin":"y"}}}`)
			}
		}()
		if await(true); how == "drops the connection" {
			drop()
		} else if how == "loses the token" {
			u.Write(file, "ben "+benToken)
		} else if status := send(t.Context(), anaToken, "DELETE", url, session, ""); status != http.StatusNoContent {
			t.Fatalf("the session's end is answered with %d", status)
		}
		await(false)
	}
	if got := outcomes(t, u, "--principal", "ana", "--outcome", "cancelled"); !strings.HasPrefix(got, "cancelled cancelled cancelled") || outcomes(t, u, "--outcome", "tool_failed") != "" {
		t.Errorf("the log has %q", outcomes(t, u, "--principal", "ana"))
	}
}

func TestTheCallerGoesToTheBrokerAndTheTraces(t *testing.T) {
	exports := make(chan string, 8)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			exports <- string(body)
		} else {
			_, _ = io.WriteString(w, "words")
		}
	}))
	defer upstream.Close()
	u := wasmOnly(t)
	u.Env = append(u.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+upstream.URL, "OTEL_BSP_SCHEDULE_DELAY=10")
	team(u, fmt.Sprintf("tools.parse_document.grants = [{ host = %q, paths = ['/**'] }]", upstream.URL))
	reply, _ := cordontest.Call(t, signIn(t, serveHTTP(t, u), anaToken, withSessions), "parse_document", map[string]any{"url": upstream.URL + "/a.txt"})
	ranIn(t, runtime.Wasm, reply)
	lines := records(t, u, "--principal", "ana")
	if len(lines) != 2 || lines[0].Type != "request" || lines[0].Conversation != lines[1].Conversation || lines[0].Call != lines[1].Call {
		t.Fatalf("ana's lines are %+v", lines)
	}
	mustHave(t, <-exports, "cordon.principal", "ana", "cordon.conversation", lines[0].Conversation)
}
