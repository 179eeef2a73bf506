package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/runtime"
)

// The limits of the HTTP transport.
const (
	minToken    = 16
	maxSessions = 1000
	sessionIdle = time.Hour
	// At most maxLargeBodies requests of over largeBody bytes are held at once. Others wait.
	largeBody      = 4 << 20
	maxLargeBodies = 8
	// statelessSince is the first protocol version with no sessions.
	statelessSince = "2026-07-28"
)

// HTTPOptions configures the HTTP transport.
type HTTPOptions struct {
	// Tokens are the bearer tokens, one for each client. There is at least one, since every user of
	// a machine can reach its loopback address.
	Tokens []string
	// AllowedHosts are the names, beside loopback ones, by which clients may reach the server. With
	// no list, any name will do: a page that rebinds a name has no token.
	AllowedHosts []string
	// AllowedOrigins are the web origins, beside the server's own loopback one, that may call it.
	AllowedOrigins []string
	// Patience is the time that a client has to send, or to take, each 256 KiB. The default is 30 seconds.
	Patience time.Duration
	// Metrics, when set, is served at /metrics, under the same checks as the protocol.
	Metrics http.Handler
}

// Listen opens the address to serve on. A port alone, as "8080" or ":8080", is on loopback.
func Listen(address string, options HTTPOptions) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%q is not an address like 127.0.0.1:8080: %w", address, err)
	}
	if err := options.checkTokens(); err != nil {
		return nil, err
	}
	return net.Listen("tcp", resolved.String())
}

func (o HTTPOptions) checkTokens() error {
	if len(o.Tokens) == 0 || slices.ContainsFunc(o.Tokens, func(token string) bool { return len(token) < minToken || len(strings.Fields(token)) != 1 }) {
		return runtime.Errorf(runtime.ErrInvalidInput, "HTTP needs a bearer token, which has at least %d characters and no space: make one with `openssl rand -hex 32`", minToken)
	}
	return nil
}

// Serve answers HTTP on listener until ctx ends: the protocol at /mcp and at /, and /healthz.
func (s *Server) Serve(ctx context.Context, listener net.Listener, options HTTPOptions) error {
	if err := options.checkTokens(); err != nil {
		return errors.Join(err, listener.Close())
	}
	// A session outlives the request that opened it, so its calls do not end with ctx by themselves.
	s.mcp.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(call context.Context, method string, request mcp.Request) (mcp.Result, error) {
			call, cancel := context.WithCancel(call)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			return next(call, method, request)
		}
	})
	patience := cmp.Or(options.Patience, 30*time.Second)
	protocol := options.guard(s.protocol(patience))
	mux := http.NewServeMux()
	mux.Handle("/{$}", protocol)
	mux.Handle("/mcp", protocol)
	mux.Handle("/mcp/{$}", protocol)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	if options.Metrics != nil {
		mux.Handle("GET /metrics", options.guard(options.Metrics))
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: patience, IdleTimeout: 2 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err := server.Serve(pacedListener{listener, patience})
	if ctx.Err() == nil {
		return err
	}
	for session := range s.mcp.Sessions() {
		_ = session.Close()
	}
	return nil
}

// protocol serves both generations of the protocol: the SDK does sessions or none, but not both.
func (s *Server) protocol(patience time.Duration) http.Handler {
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, SessionTimeout: sessionIdle, MaxRequestBodyBytes: s.maxMessage(), PropagateRequestCancellation: true,
			// guard makes this check, with the operator's names as well.
			DisableLocalhostProtection: true,
		})
	}
	stateless, stateful := handler(true), handler(false)
	large := make(chan struct{}, maxLargeBodies)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > s.maxMessage() {
			http.Error(w, fmt.Sprintf("limit_exceeded: the request is larger than %s: pass a path, or raise limits.input", runtime.Size(s.maxMessage())), http.StatusRequestEntityTooLarge)
			return
		}
		if r.Method == http.MethodPost {
			body := &meteredBody{ReadCloser: r.Body, request: r, control: http.NewResponseController(w), patience: patience, slots: large}
			defer body.release()
			r.Body = body
		}
		switch {
		case r.Header.Get("Mcp-Protocol-Version") >= statelessSince:
			stateless.ServeHTTP(w, r)
		case r.Header.Get("Mcp-Session-Id") == "" && s.sessions() >= maxSessions:
			http.Error(w, fmt.Sprintf("busy: the server has %d sessions: end one, or try again later", maxSessions), http.StatusServiceUnavailable)
		default:
			stateful.ServeHTTP(w, r)
		}
	})
}

func (s *Server) sessions() int { return len(slices.Collect(s.mcp.Sessions())) }

// guard checks the Host, the Origin and the token, for every method.
func (o HTTPOptions) guard(next http.Handler) http.Handler {
	// Looking up a digest takes no longer for a nearly right token than for any other.
	known := map[[sha256.Size]byte]bool{}
	for _, token := range o.Tokens {
		known[sha256.Sum256([]byte(token))] = true
	}
	authenticated := auth.RequireBearerToken(func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		if digest := sha256.Sum256([]byte(token)); known[digest] {
			return &auth.TokenInfo{UserID: fmt.Sprintf("%x", digest)}, nil
		}
		return nil, auth.ErrInvalidToken
	}, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Del("WWW-Authenticate")
		next.ServeHTTP(w, r)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
		listed := func(list []string, values ...string) bool {
			return slices.ContainsFunc(list, func(item string) bool {
				return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(item, value) })
			})
		}
		ownOrigin := loopback(name) && origin == "http://"+r.Host
		switch {
		case len(o.AllowedHosts) > 0 && !loopback(name) && !listed(o.AllowedHosts, name, r.Host):
			http.Error(w, "denied: this Host is not in server.allowed_hosts", http.StatusForbidden)
		case origin != "" && !ownOrigin && !listed(o.AllowedOrigins, origin):
			http.Error(w, "denied: this Origin is not in server.allowed_origins", http.StatusForbidden)
		case origin != "" && !ownOrigin && allowCrossOrigin(w, r):
		default:
			// The SDK's 401 has no challenge unless it has OAuth's details to add.
			w.Header().Set("WWW-Authenticate", `Bearer realm="cordon"`)
			authenticated.ServeHTTP(w, r)
		}
	})
}

// allowCrossOrigin lets a page on an allowed origin read the answer. It reports whether the request
// was a browser's preflight, which it has then answered.
func allowCrossOrigin(w http.ResponseWriter, r *http.Request) bool {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate")
	header.Set("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return true
}

func loopback(name string) bool {
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}
