package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/audit"
)

// records returns the lines of the user's log that pass the filters.
func records(t *testing.T, u *cordontest.User, filters ...string) (all []audit.Record) {
	t.Helper()
	for line := range strings.Lines(u.Run(append([]string{"audit", "--json"}, filters...)...).OK()) {
		var record audit.Record
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		all = append(all, record)
	}
	return all
}

func TestAuditFiltersFollowsAndVerifies(t *testing.T) {
	u := wasmOnly(t)
	const content = "name,salary\nconfidential,1\n"
	u.Run("parse", u.Write("payroll.csv", content)).OK()
	u.Run("exec", u.Write("refused.sh", "echo confidential"))
	mustLack(t, u.Run("audit", "--json").OK(), "confidential", "payroll")
	for filters, want := range map[string]int{
		"": 2, "--tool parse_document": 1, "--tier wasm": 1, "--origin code": 1, "--outcome tier_unavailable": 1, "--type request": 0, "--last 1": 1,
		"--since 1h": 2, "--until 1h": 0, fmt.Sprintf("--digest %.4x", sha256.Sum256([]byte(content))): 1, "--origin code --tier wasm": 0,
	} {
		if got := records(t, u, strings.Fields(filters)...); len(got) != want {
			t.Errorf("%q gives %d lines, want %d", filters, len(got), want)
		}
	}
	if output := u.Run("audit", "--tier", "vm"); output.Status != exitUsage {
		t.Errorf("a misspelt tier: %+v", output)
	}

	follow := u.Command("audit", "--follow", "--last", "1")
	stdout, _ := follow.StdoutPipe()
	if err := follow.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = follow.Wait() })
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	mustHave(t, lines.Text(), "run_code  tier_unavailable")
	u.Run("parse", "payroll.csv").OK()
	lines.Scan()
	mustHave(t, lines.Text(), "parse_document  ok  external on wasm")

	_, head, _ := strings.Cut(strings.TrimSpace(u.Run("audit", "verify").OK()), "Head: ")
	path := filepath.Join(u.Home, "state", "cordon", "audit", "audit-000001.jsonl")
	whole, _ := os.ReadFile(path)
	u.Write(path, strings.Replace(string(whole), "tier_unavailable", "ok", 1))
	if output := u.Run("audit", "verify"); output.Status != exitFailed || !strings.Contains(output.Stderr, "breaks at audit-000001.jsonl:2") {
		t.Errorf("an edited line: %+v", output)
	}
	// Only an anchor shows that the end was cut off.
	u.Write(path, strings.SplitAfter(string(whole), "\n")[0])
	u.Run("audit", "verify").OK()
	if output := u.Run("audit", "verify", "--anchor", head); output.Status != exitFailed || !strings.Contains(output.Stderr, "the anchor is line 3") {
		t.Errorf("a cut log: %+v", output)
	}
}

func TestACallThatNeverReachesATierIsLoggedOnce(t *testing.T) {
	u := wasmOnly(t)
	u.Write("root/empty.pdf", "")
	outside := fmt.Sprintf(`{"path": %q}`, u.Write("outside.txt", "text"))
	for _, call := range [][2]string{{"parse_document", outside}, {"run_code", `{"code": 1}`}, {"no_such_tool", "{}"}, {"parse_document", `{"path": "empty.pdf"}`}} {
		u.Run("call", call[0], "--root", "root", "--args", call[1])
	}
	var got []string
	for _, r := range records(t, u) {
		got = append(got, r.Tool, r.Origin, r.Outcome)
	}
	if want := "parse_document external denied run_code code invalid_input (unknown) external invalid_input parse_document external invalid_input"; strings.Join(got, " ") != want {
		t.Errorf("the log has %q, want %q", got, want)
	}
}

func TestTheLogTellsWhatBecameOfADocument(t *testing.T) {
	u := wasmOnly(t)
	u.Configure("documents.members = 1")
	var archive bytes.Buffer
	members := zip.NewWriter(&archive)
	for _, name := range []string{"a.txt", "b.txt", "c.txt"} {
		member, _ := members.Create(name)
		_, _ = io.WriteString(member, "words")
	}
	_ = members.Close()
	// The office parser gets a ZIP file first. Its later members are beyond the budget.
	u.Run("parse", u.Write("three.zip", archive.String()))
	if lines := records(t, u); outcomes(t, u, "--call", lines[0].Call) != "passed_on ok ok limit_exceeded" {
		t.Errorf("the log has %+v", lines)
	}
	u.Run("parse", u.Write("noise", "\x00\x01\x02\xff\x00\x00\x93\x00"))
	u.Run("parse", "absent.csv")
	u.Run("exec", "absent.py")
	if got := outcomes(t, u, "--last", "3"); got != "unsupported invalid_input invalid_input" {
		t.Errorf("the log ends with %q", got)
	}
	if _, err := u.Connect(nil, "serve").CallTool(t.Context(), &mcp.CallToolParams{Name: "confidential"}); err == nil || outcomes(t, u, "--tool", "(unknown)") != "invalid_input" {
		t.Errorf("a name that is no tool's: %v", err)
	}
	mustLack(t, u.Run("audit", "--json").OK(), "confidential")
}

func TestARequiredLogThatCannotBeWrittenStopsCalls(t *testing.T) {
	u := wasmOnly(t)
	file := u.Write("a.txt", "text")
	u.Configure(fmt.Sprintf("audit.dir = %q", file))
	mustHave(t, u.Run("parse", file).Stderr, "the audit log cannot be written")
	u.Configure(fmt.Sprintf("audit = { dir = %q, required = true }", file))
	if reply := u.Run("parse", file, "--json").Reply(); reply.Error == nil || reply.Error.Code != runtime.ErrDenied {
		t.Errorf("%+v", reply)
	}
}

func TestMetricsAreServed(t *testing.T) {
	u := wasmOnly(t)
	site := newLoopback(t, u, func(_ *loopback, w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") })
	u.Configure(fmt.Sprintf("%s[[tools.parse_document.grants]]\nname = 'site'\nhost = %q\npaths = ['/a.txt']", site.settings, site.URL))
	url := serveHTTP(t, u)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), cordontest.Bearer(testToken).To(url), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	for _, path := range []string{"/a.txt", "/b.txt"} {
		cordontest.Call(t, session, "parse_document", map[string]any{"url": site.URL + path})
	}
	response, err := (&http.Client{Transport: cordontest.Bearer(testToken)}).Get(strings.TrimSuffix(url, "mcp") + "metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	mustHave(t, string(page), `cordon_calls_total{origin="external",outcome="ok",tier="wasm",tool="parse_document"} 1`,
		`cordon_broker_requests_total{grant="site",outcome="allowed",tool="parse_document"} 1`,
		`cordon_broker_requests_total{grant="",outcome="refused",tool="parse_document"} 1`,
		`cordon_broker_bytes_total{direction="received",grant="site",tool="parse_document"} 5`)
}

func TestTracesAreSentBeforeExit(t *testing.T) {
	exports := make(chan string, 8)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exports <- r.URL.Path + " " + string(body)
	}))
	defer collector.Close()
	u := wasmOnly(t)
	u.Env = append(u.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_SERVICE_NAME=under-test")
	u.Run("parse", u.Write("a.txt", "confidential")).OK()
	if len(exports) == 0 {
		t.Fatal("nothing was exported")
	}
	export := <-exports
	mustHave(t, export, "/v1/traces ", "under-test", "execute_tool parse_document", "wazero")
	mustLack(t, export, "confidential")
}
