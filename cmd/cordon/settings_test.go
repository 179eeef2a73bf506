package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoServerStartsWithACredentialUnderARoot(t *testing.T) {
	u := wasmOnly(t)
	token := u.Write("private/token", "0123456789abcdef")
	u.Write("docs/a.txt", "a")
	for _, c := range [][2]string{
		{"network.secrets.api.file", token}, {"server.token_file", token}, {"network.secrets.api.file", filepath.Join(u.Dir, "later")},
	} {
		u.Configure(fmt.Sprintf("%s = %q", c[0], c[1]))
		wantFailure(t, u.Run("serve", "--root", u.Dir), "denied", c[0], "is under the root")
		u.Run("serve", "--root", "docs").OK()
	}
	wantParts(t, u.Run("doctor", "--root", u.Dir).OK(), "is under the root")
}

func TestSettingsForNoToolAreReported(t *testing.T) {
	u := wasmOnly(t)
	u.Configure("tools.pandco.disabled = true\ntools.run_code.disabled = true")
	if got := u.Run("serve").Stderr; !strings.Contains(got, `check its spelling" tool=pandco`) || strings.Contains(got, "run_code") {
		t.Errorf("serve says %q", got)
	}
	wantParts(t, u.Run("doctor").OK(), "tools.pandco: no tool has this name")
}

func TestATildeNeedsNoShell(t *testing.T) {
	u := wasmOnly(t)
	u.Env = append(u.Env, "HOME="+u.Home, "USERPROFILE="+u.Home)
	u.Write(filepath.Join(u.Home, "docs", "a.txt"), "at home")
	u.Write(filepath.Join(u.Home, "c.toml"), "internal_roots = ['~']")
	args := `--args={"path": "a.txt"}`
	wantParts(t, u.Run("explain", "parse_document", args, "--root", "~/docs", "--tools", "~").OK(), "a.txt (external)")
	wantParts(t, u.Run("explain", "parse_document", `--args={"path": "docs/a.txt"}`, "--config", "~/c.toml").OK(), "a.txt (internal)")
	wantFailure(t, u.Run("explain", "parse_document", args, "--root", "~docs"), "the root ~docs cannot be opened")
	wantFailure(t, u.Run("wrap", "~/none.lock.json"), filepath.Join(u.Home, "none.lock.json"))
}

func TestTheGrantThatARefusalSuggestsWorks(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "fetched") }))
	defer site.Close()
	u, args := wasmOnly(t), fmt.Sprintf(`--args={"url": "%s/a b.txt"}`, site.URL)
	_, grant, _ := strings.Cut(u.Run("call", "parse_document", args).Stderr, "[tools.parse_document]: ")
	u.Configure("[tools.parse_document]\n" + grant)
	wantParts(t, u.Run("call", "parse_document", args).OK(), "fetched")
}

func TestSeveralClientsOutputsStayOutsideTheRoots(t *testing.T) {
	u := wasmOnly(t)
	u.Configure(fmt.Sprintf("server.token_file = %q", u.Write("tokens", testToken+"\n"+testToken+"2")))
	wantFailure(t, u.Run("serve", "--http", "0", "--root", u.Home), "denied", "each other's outputs")
	serveHTTP(t, u, "--root", filepath.Join(u.Home, "config"))
}
