package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

// loopback is an HTTPS server that stands for a host outside, and knows what reached it.
type loopback struct {
	*httptest.Server
	// settings configures Cordon to trust it, and defines its token as the secret "api".
	settings, token string

	mu      sync.Mutex
	reached []string
}

func newLoopback(t *testing.T, u *cordontest.User, handler func(*loopback, http.ResponseWriter, *http.Request)) *loopback {
	l := &loopback{token: "all-powerful-" + runtime.NewID()}
	l.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.mu.Lock()
		l.reached = append(l.reached, r.Method+" "+r.URL.Path)
		l.mu.Unlock()
		handler(l, w, r)
	}))
	t.Cleanup(l.Close)
	certificate := u.Write(filepath.Join(u.Home, "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.Certificate().Raw})))
	l.settings = fmt.Sprintf("[network]\nca_files = [%q]\nsecrets.api = { file = %q, variable = 'API_TOKEN' }\n", certificate, u.Write(filepath.Join(u.Home, "token"), l.token))
	return l
}

// requests returns what has reached the server since the last time.
func (l *loopback) requests() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	reached := l.reached
	l.reached = nil
	return reached
}

// echoingAPI does anything for its token, and echoes it in a header and in the body, compressed if it may be.
func echoingAPI(l *loopback, w http.ResponseWriter, r *http.Request) {
	authorization := r.Header.Get("Authorization")
	if authorization != "Bearer "+l.token {
		http.Error(w, "wrong token", http.StatusUnauthorized)
		return
	}
	w.Header().Set("X-Echo", authorization)
	var body io.Writer = w
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		compressed := gzip.NewWriter(w)
		defer compressed.Close()
		body = compressed
	}
	_, _ = fmt.Fprintf(body, "3 rows for %s\n", authorization)
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// newRegistry serves the Python package greeter and the npm package @test/greeter, and makes itself
// the registry of both presets. scripts is the npm package's.
func newRegistry(t *testing.T, u *cordontest.User, scripts string) *loopback {
	const wheelName = "greeter-1.0-py3-none-any.whl"
	var wheel, tarball bytes.Buffer
	zipped := zip.NewWriter(&wheel)
	for name, content := range map[string]string{
		"greeter.py":                             fixture(t, "servers/greeter.py"),
		"greeter-1.0.dist-info/METADATA":         "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
		"greeter-1.0.dist-info/WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"greeter-1.0.dist-info/entry_points.txt": "[console_scripts]\ngreeter = greeter:main\n",
		"greeter-1.0.dist-info/RECORD":           "",
	} {
		file, _ := zipped.Create(name)
		_, _ = io.WriteString(file, content)
	}
	_ = zipped.Close()

	fields := `"name": "@test/greeter", "version": "1.0.0", "bin": {"hello": "index.js"}, "scripts": {` + scripts + `}`
	compressed := gzip.NewWriter(&tarball)
	_, _ = compressed.Write(tarOf(map[string]string{"package/package.json": "{" + fields + "}", "package/index.js": fixture(t, "servers/greeter.cjs")}))
	_ = compressed.Close()
	digest := sha512.Sum512(tarball.Bytes())

	l := newLoopback(t, u, func(l *loopback, w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/pypi/simple/greeter/":
			w.Header().Set("Content-Type", "text/html")
			_, _ = fmt.Fprintf(w, `<!doctype html><a href="/pypi/files/%s">%[1]s</a>`, wheelName)
		case "/pypi/files/" + wheelName:
			_, _ = w.Write(wheel.Bytes())
		case "/npm/@test/greeter":
			_, _ = fmt.Fprintf(w, `{"name": "@test/greeter", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {%s, "dist": {"tarball": "%s/npm/greeter.tgz", "integrity": "sha512-%s"}}}}`,
				fields, l.URL, base64.StdEncoding.EncodeToString(digest[:]))
		case "/npm/greeter.tgz":
			_, _ = w.Write(tarball.Bytes())
		default:
			http.NotFound(w, r)
		}
	})
	l.settings += fmt.Sprintf("registries = { pypi = '%s/pypi/simple', npm = '%[1]s/npm' }\n", l.URL)
	return l
}

func tarOf(files map[string]string) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))})
		_, _ = io.WriteString(writer, files[name])
	}
	_ = writer.Close()
	return archive.Bytes()
}

// buildFixture compiles a Go program under testdata.
func buildFixture(t *testing.T, name string, env []string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	build := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{"./testdata/" + name})...)
	build.Env = append(os.Environ(), env...)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return path
}

func mustHave(t *testing.T, text string, wants ...string) {
	t.Helper()
	if lacking := slices.DeleteFunc(slices.Clone(wants), func(want string) bool { return strings.Contains(text, want) }); len(lacking) > 0 {
		t.Errorf("no %q in:\n%.6000s", lacking, text)
	}
}

func mustLack(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if at := strings.Index(text, word); at >= 0 {
			t.Errorf("there is %q in: %.400q", word, text[max(0, at-200):])
		}
	}
}
