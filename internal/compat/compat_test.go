// Package compat tests that today's Cordon opens what an earlier release wrote, and builds what was
// written against it. It uses only the binary, and testdata/aff5404/README.md describes its fixtures.
package compat

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
)

func TestMain(m *testing.M) { cordontest.Main(m) }

const (
	release = "testdata/aff5404"

	firstToken  cordontest.Bearer = "fixture-token-of-the-first-client"
	secondToken cordontest.Bearer = "fixture-token-of-the-second-client"
)

// operator has upgraded Cordon, and has a copy of the folders that the release left. Only the wasm
// tier is set up.
type operator struct {
	*cordontest.User
	t *testing.T
	// reports is the one host that the configuration grants to parse_document.
	reports *reports
}

func upgraded(t *testing.T) *operator {
	t.Parallel()
	o := &operator{User: cordontest.New(t), t: t, reports: newReports(t)}
	must(t, os.CopyFS(o.Home, os.DirFS(release+"/home")))
	// Git keeps no modes, and the release made its files private.
	must(t, filepath.WalkDir(o.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Chmod(path, 0o700)
		}
		return os.Chmod(path, 0o600)
	}))
	o.Write(o.path("config/cordon/ca.pem"), o.reports.certificate)
	o.Env = append(o.Env, "XDG_DATA_HOME="+o.path("data"), "ISSUES_PASSWORD=not-a-real-password",
		"HTTPS_PROXY="+o.reports.proxy, "https_proxy=", "NO_PROXY=", "no_proxy=")
	return o
}

func (o *operator) path(name string) string { return filepath.Join(o.Home, filepath.FromSlash(name)) }

// reply is the part of a result that these tests read. It is declared here so that a renamed JSON key fails them.
type reply struct {
	Text     string
	Warnings []string
	Files    []struct{ Name, URI string }
	Sandbox  struct{ Tier, Origin string }
	Error    struct{ Code, Message string }
}

// call runs `cordon call` with one argument for the tool.
func (o *operator) call(tool, argument, value string, flags ...string) (r reply) {
	o.t.Helper()
	args, err := json.Marshal(map[string]string{argument: value})
	output := o.Run(append([]string{"call", tool, "--json", "--args", string(args)}, flags...)...)
	if err = errors.Join(err, json.Unmarshal([]byte(output.Stdout), &r)); err != nil {
		o.t.Fatalf("%v\nstdout: %s\nstderr: %s", err, output.Stdout, output.Stderr)
	}
	return r
}

// serve starts the server on the configuration's address, and returns its URL.
func (o *operator) serve() string {
	o.t.Helper()
	command := o.Command("serve")
	stderr, err := command.StderrPipe()
	must(o.t, err)
	must(o.t, command.Start())
	o.t.Cleanup(func() { _ = command.Wait() })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, url, ok := strings.Cut(lines.Text(), "serving MCP at "); ok {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return url
		}
		o.t.Log(lines.Text())
	}
	o.t.Fatal("the server did not start")
	return ""
}

// connect speaks the protocol version on which the release kept outputs by token.
func connect(t *testing.T, url string, token cordontest.Bearer) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), token.To(url), &mcp.ClientSessionOptions{ProtocolVersion: "2026-07-28"})
	must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func toolNames(t *testing.T, session *mcp.ClientSession) (names []string) {
	t.Helper()
	for tool, err := range session.Tools(t.Context(), nil) {
		must(t, err)
		names = append(names, tool.Name)
	}
	return names
}

// status is that of a request for the metrics, which pass the same checks as the protocol.
func status(t *testing.T, url string, token cordontest.Bearer, host, origin string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSuffix(url, "mcp")+"metrics", nil)
	must(t, err)
	request.Host = host
	if origin != "" {
		request.Header.Set("Origin", origin)
	}
	response, err := token.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(release, name))
	must(t, err)
	return string(content)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func wantError(t *testing.T, r reply, code string, parts ...string) {
	t.Helper()
	if r.Error.Code != code {
		t.Errorf("want %s, got %+v", code, r)
	}
	wantParts(t, r.Error.Message, parts...)
}
