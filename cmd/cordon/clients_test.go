package main

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/internal/testenv"
)

// runClient runs a program that .ci/install-clients put in .tools.
func runClient(t *testing.T, u *cordontest.User, program string, args ...string) string {
	t.Helper()
	tools := filepath.Join(testenv.Repo(t), ".tools")
	if _, err := os.Stat(filepath.Join(tools, program)); err != nil {
		testenv.Missing(t, "the official MCP clients: run .ci/install-clients")
	}
	command := exec.CommandContext(t.Context(), filepath.Join(tools, program), args...)
	command.Dir, command.Env = filepath.Join(tools, "npm"), append(os.Environ(), u.Env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %.4000s", err, output)
	}
	return string(output)
}

func clientSource(t *testing.T, name string) string {
	source, err := os.ReadFile(filepath.Join("testdata", "clients", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

func examples(t *testing.T) string { return filepath.Join(testenv.Repo(t), "examples") }

func TestTheOfficialTypeScriptClients(t *testing.T) {
	u := wasmOnly(t)
	output := runClient(t, u, "node/bin/node", "--input-type=module", "-e", clientSource(t, "client.mjs"), "--",
		serveHTTP(t, u, "--root", examples(t)), testToken, cordontest.Binary(t), "serve", "--root", examples(t))
	if strings.Count(output, "ok\n") != 4 {
		t.Error(output)
	}
}

func TestTheOfficialPythonClient(t *testing.T) {
	u := wasmOnly(t)
	output := runClient(t, u, "python/bin/python", "-c", clientSource(t, "client.py"),
		serveHTTP(t, u, "--root", examples(t)), testToken, cordontest.Binary(t), "serve", "--root", examples(t))
	if strings.Count(output, "ok\n") != 4 {
		t.Error(output)
	}
}

// The suite's other scenarios need its own fixture tools, prompts and resources, or capabilities that
// Cordon does not declare.
func TestProtocolConformance(t *testing.T) {
	u := wasmOnly(t)
	target, err := url.Parse(serveHTTP(t, u))
	if err != nil {
		t.Fatal(err)
	}
	// The suite cannot send a token. This adds one, and leaves its Host and Origin as they are.
	front := httptest.NewServer(&httputil.ReverseProxy{
		Transport: cordontest.Bearer(testToken),
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL = target },
	})
	defer front.Close()
	for _, scenario := range []string{"server-initialize", "ping", "tools-list", "resources-list", "server-sse-multiple-streams", "dns-rebinding-protection"} {
		output := runClient(t, u, "node/bin/node", "node_modules/.bin/conformance", "server", "--url", front.URL+"/mcp", "--scenario", scenario)
		if !strings.Contains(output, "SUCCESS") || !strings.Contains(output, " 0 failed") {
			t.Errorf("%s: %s", scenario, output)
		}
	}
}
