package broker_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/broker"
)

const (
	token = "all-powerful/Token+0123456789"
	// api is a name on httptest's certificate. It resolves to publicIP, which the rig's dialer
	// connects to the loopback server. Nothing else is ever dialled.
	api      = "https://example.com"
	publicIP = "93.184.215.14"
)

// rig is a broker in front of one loopback HTTPS server, with a fake resolver and dialer.
type rig struct {
	t       testing.TB
	server  *httptest.Server
	options broker.Options
	broker  *broker.Broker
	desk    *approval.Desk
	// person agrees to everything, unless a test sets another.
	person approval.Asker

	mu                      sync.Mutex
	names                   map[string][]string
	resolved, dialled, seen []string
	events                  []broker.Event
}

func newRig(t testing.TB, handler http.HandlerFunc) *rig {
	t.Setenv("API_TOKEN", token)
	r := &rig{t: t, names: map[string][]string{"example.com": {publicIP}, "other.example.com": {publicIP}}}
	r.desk = approval.New(approval.Options{Settings: approval.Settings{PerMinute: 1 << 20}})
	r.person = func(context.Context, approval.Question) (approval.Answer, error) { return approval.Accepted, nil }
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.note(&r.seen, request.Method+" "+request.Host+request.RequestURI+" "+request.Header.Get("Authorization"))
		if handler != nil {
			handler(w, request)
		}
	}))
	r.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.server.StartTLS()
	t.Cleanup(r.server.Close)
	r.options = broker.Options{
		Settings:  broker.Settings{CAFiles: []string{caFile(t, r.server)}, Secrets: map[string]broker.Secret{"api": {Env: "API_TOKEN"}}},
		Observers: []broker.Observer{r},
		Resolve: func(_ context.Context, host string) (found []netip.Addr, _ error) {
			r.note(&r.resolved, host)
			for _, text := range r.names[host] {
				found = append(found, netip.MustParseAddr(text))
			}
			return found, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			r.note(&r.dialled, address)
			return net.Dial("tcp", r.server.Listener.Addr().String())
		},
	}
	return r
}

func caFile(t testing.TB, server *httptest.Server) string {
	return writeFile(t, "upstream.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

func writeFile(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (r *rig) note(list *[]string, item string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, strings.TrimSpace(item))
}

func (r *rig) expect(what string, list *[]string, want ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(*list, want) {
		r.t.Errorf("%s: got %q, want %q", what, *list, want)
	}
}

func (r *rig) Request(event broker.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
}

func (r *rig) open(grants ...broker.Grant) *broker.Session {
	r.t.Helper()
	session, _ := r.through(broker.Access{Grants: grants})
	return session
}

func (r *rig) through(access broker.Access) (*broker.Session, func(*runtime.Result, error) (*runtime.Result, error)) {
	return r.connect(&runtime.Job{Call: runtime.Call{ID: "c1", Tool: "probe"}}, access)
}

func (r *rig) connect(job *runtime.Job, access broker.Access) (*broker.Session, func(*runtime.Result, error) (*runtime.Result, error)) {
	r.t.Helper()
	var err error
	if r.broker == nil {
		if r.broker, err = broker.New(r.options); err != nil {
			r.t.Fatal(err)
		}
		r.t.Cleanup(func() { _ = r.broker.Close() })
	}
	access.Clear = r.desk.Open(r.t.Context(), r.person, new(runtime.Clock)).Clear
	end, err := r.broker.Gateway(access)(job)
	if err != nil {
		r.t.Fatal(err)
	}
	session := job.Network.(*broker.Session)
	r.t.Cleanup(session.Close)
	return session, end
}

// listen serves a session's proxy on loopback, as a sandbox's agent does.
func listen(t testing.TB, session *broker.Session) *url.URL {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go session.ServeProxy(context.Background(), conn)
		}
	}()
	return &url.URL{Scheme: "http", Host: listener.Addr().String()}
}

func trusting(session *broker.Session) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(session.CACert())
	return &tls.Config{RootCAs: roots}
}

func proxied(t testing.TB, session *broker.Session) *http.Client {
	transport := &http.Transport{Proxy: http.ProxyURL(listen(t, session)), TLSClientConfig: trusting(session), DisableCompression: true}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// bothWays runs a test as a Module reaches the broker, and as a Command does.
func bothWays(t *testing.T, test func(*testing.T, func(*broker.Session) *http.Client)) {
	t.Run("module", func(t *testing.T) {
		test(t, func(s *broker.Session) *http.Client { return &http.Client{Transport: s} })
	})
	t.Run("proxy", func(t *testing.T) {
		test(t, func(s *broker.Session) *http.Client { return proxied(t, s) })
	})
}

// send returns all that the client learns: the status, headers and body, or the error.
func send(client *http.Client, method, address, body string, headers ...string) string {
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header[pair[0]] = pair[1:]
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%s %v %v body=%s error=%v", response.Status, response.Header, response.Trailer, content, err)
}

func has(t testing.TB, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in: %.2000s", want, got)
		}
	}
}

func everything(methods ...string) broker.Grant {
	return broker.Grant{Host: "example.com", Paths: []string{"/**"}, Methods: methods}
}

func withSecret(grant broker.Grant) broker.Grant {
	grant.Secret = "api"
	return grant
}
