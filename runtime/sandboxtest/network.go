package sandboxtest

import (
	"context"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
)

// api is a server on the host's loopback that wants a token, and echoes it.
type api struct {
	*httptest.Server
	token    string
	requests atomic.Int32
}

// largeReply is longer than any buffer between the broker and a tool.
var largeReply = noise(1<<20 + 5)

func (s *suite) newAPI() *api {
	a := &api{token: "token" + runtime.NewID()}
	a.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.requests.Add(1)
		switch {
		case r.Header.Get("Authorization") != "Bearer "+a.token || r.Method != http.MethodGet:
			s.Errorf("the API received %s with the authorization %q", r.Method, r.Header.Get("Authorization"))
		case r.URL.Path == "/stall":
			<-r.Context().Done()
		case r.URL.Path == "/large":
			_, _ = w.Write(largeReply)
		default:
			_, _ = io.WriteString(w, "granted "+a.token)
		}
	}))
	s.Cleanup(a.Close)
	return a
}

// grant lets the call read from the API through a real broker.
func (s *suite) grant(call *runtime.Job, a *api) {
	dir := s.TempDir()
	files := map[string][]byte{
		"ca.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.Certificate().Raw}),
		"token":  []byte(a.token),
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			s.Fatal(err)
		}
	}
	b, err := broker.New(broker.Options{Resolve: s.resolveNothing, Settings: broker.Settings{
		CAFiles: []string{filepath.Join(dir, "ca.pem")},
		Secrets: map[string]broker.Secret{"api_token": {File: filepath.Join(dir, "token")}},
	}})
	if err != nil {
		s.Fatal(err)
	}
	session, err := b.Open(&call.Call, []broker.Grant{{
		Host: a.Listener.Addr().String(), Paths: []string{"/**"}, Addresses: []string{"127.0.0.1"}, Secret: "api_token",
	}})
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() {
		session.Close()
		_ = b.Close()
	})
	call.Network = session
}

// resolveNothing stands in for DNS: the API has an address, and any name belongs to a refused request.
func (s *suite) resolveNothing(_ context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	s.Errorf("the broker looked up %s", host)
	return nil, os.ErrNotExist
}

func (s *suite) lacksToken(a *api, text string) {
	s.Helper()
	if strings.Contains(text, a.token) {
		s.Errorf("the token reached the sandbox:\n%s", text)
	}
}

func pythonNoNetwork(s *suite) {
	a := s.newAPI()
	host, port, _ := strings.Cut(a.Listener.Addr().String(), ":")
	s.equal("stdout", s.output(s.code("python", fmt.Sprintf(`import socket
try:
    socket.create_connection((%q, %s), timeout=10)
except OSError:
    print("unreachable")`, host, port))), "unreachable\n")
}

func pythonGrantedNetwork(s *suite) {
	a := s.newAPI()
	call := s.code("python", fmt.Sprintf(`import hashlib, os, subprocess, urllib.request
url = %q
print("urllib", urllib.request.urlopen(url).read().decode())
print("large", hashlib.sha256(urllib.request.urlopen(url + "/large").read()).hexdigest())
subprocess.run(["curl", "-sS", "-w", " by curl\n", url, "--next", "-sS", "-X", "DELETE", "-w", "delete %%{http_code}\n", url])
print(os.environ)`, a.URL))
	s.grant(call, a)
	seen := s.output(call)
	s.contains("stdout", seen, "urllib granted ", fmt.Sprintf("large %x", sha256.Sum256(largeReply)), "* by curl", "delete 403", "API_TOKEN")
	s.lacksToken(a, seen)
	s.equal("requests that reached the API", a.requests.Load(), int32(3))
}

func nodeGrantedNetwork(s *suite) {
	a := s.newAPI()
	call := s.code("node", fmt.Sprintf(`const url = %q;
console.log("fetch", await (await fetch(url)).text());
console.log("delete", (await fetch(url, {method: "DELETE"})).status);
console.log("plain", (await fetch("http://ungranted.test/")).status);
require("https").get(url, (reply) => console.log("https", reply.resume().statusCode));
require("http").get("http://ungranted.test/", (reply) => console.log("http", reply.resume().statusCode));`, a.URL))
	s.grant(call, a)
	seen := s.output(call)
	s.contains("stdout", seen, "fetch granted ", "delete 403", "plain 403", "https 200", "http 403")
	s.lacksToken(a, seen)
}
