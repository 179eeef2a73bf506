package main

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

// serveWithNoToken starts a server, and returns what it printed and the URL in its client's configuration.
func serveWithNoToken(t *testing.T, u *cordontest.User) (printed, url string) {
	t.Helper()
	stderr := startServer(t, u.Command("serve", "--http", "0", "--root", u.Home))
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		printed += lines.Text() + "\n"
		var client struct {
			McpServers map[string]struct{ URL string }
		}
		if json.Unmarshal(lines.Bytes(), &client) == nil {
			return printed, client.McpServers["cordon"].URL
		}
	}
	t.Fatalf("no client's configuration in:\n%s", printed)
	return "", ""
}

func TestHTTPAlwaysNeedsAToken(t *testing.T) {
	u := wasmOnly(t)
	file := filepath.Join(u.Home, "state", "cordon", "http-token")
	printed, first := serveWithNoToken(t, u)
	token := strings.TrimSpace(readFile(t, file))
	mustHave(t, printed, file, "Bearer TOKEN")
	mustLack(t, printed, token)
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file: %v, %v", info, err)
	}

	_, second := serveWithNoToken(t, u)
	for _, url := range []string{first, second} {
		for _, transport := range []http.RoundTripper{http.DefaultTransport, cordontest.Bearer(testToken)} {
			for _, target := range []string{url, strings.TrimSuffix(url, "mcp") + "metrics"} {
				response, err := (&http.Client{Transport: transport}).Get(target)
				if err != nil {
					t.Fatal(err)
				}
				if _ = response.Body.Close(); response.StatusCode != http.StatusUnauthorized {
					t.Errorf("%s answers a stranger with %s", target, response.Status)
				}
			}
		}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), cordontest.Bearer(token).To(url), nil)
		if err != nil {
			t.Fatal(err)
		}
		reply, _ := cordontest.Call(t, session, "parse_document", map[string]any{"path": file})
		failedWith(t, runtime.ErrDenied, "credential", reply)
		_ = session.Close()
	}

	if err := os.Chmod(file, 0o644); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, u.Run("serve", "--http", "0"), "other users may have read")
}
