package server

import (
	goruntime "runtime"

	"github.com/felixge/httpsnoop"

	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/runtime"
)

// The limits of the HTTP transport, for each principal.
const (
	maxSessions = 1000
	sessionIdle = time.Hour
	// At most maxLargeBodies requests of over largeBody bytes are held at once. Others wait.
	largeBody      = 4 << 20
	maxLargeBodies = 4
	// statelessSince is the first protocol version with no sessions.
	statelessSince = "2026-07-28"
)

// HTTPOptions configures the HTTP transport.
type HTTPOptions struct {
	// Token is a bearer token beside those of [Options.TokenFile]. There must be at least one, since every
	// user of a machine can reach its loopback address.
	Token string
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

// Listener is a Server at an address.
type Listener struct {
	net.Listener
	server  *Server
	options HTTPOptions
	tokens  *tokens

	mu      sync.Mutex
	clients map[string]*client
}

// Listen opens the address to serve on. A port alone, as "8080" or ":8080", is on loopback.
func (s *Server) Listen(address string, options HTTPOptions) (*Listener, error) {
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
	options.Patience = cmp.Or(options.Patience, 30*time.Second)
	l := &Listener{server: s, options: options, clients: map[string]*client{}, tokens: &tokens{fixed: options.Token, file: s.options.TokenFile, shareable: s.shareable}}
	l.tokens.expected = s.options.Toolbox.Principals()
	if info, err := os.Stat(l.tokens.file); err == nil && !info.Mode().IsRegular() {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "server.token_file must be a plain file, since it is read for every request")
	}
	if err := l.tokens.load(); err != nil {
		return nil, err
	}
	if l.Listener, err = net.Listen("tcp", resolved.String()); err != nil {
		return nil, err
	}
	return l, nil
}

// shareable refuses several principals where one could read another's outputs through a root.
func (s *Server) shareable() error {
	var folders []string
	if store := s.options.Toolbox.Outputs(); store != nil {
		// The store may not exist yet, so each folder above it counts.
		for dir := store.Dir(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	if root, ok := s.options.Toolbox.RootOf(folders...); ok {
		return runtime.Errorf(runtime.ErrDenied, "clients could read each other's outputs under the root %s: name a narrower root, or move XDG_STATE_HOME", root)
	}
	return nil
}

// Serve answers HTTP until ctx ends: the protocol at /mcp and at /, and /healthz.
//
// It raises GOMAXPROCS by the Wasm calls that may run at once. If those kept all Go's processors busy,
// a new request would wait 10 ms or more at each step. The kernel's scheduler lets it in at once.
func (l *Listener) Serve(ctx context.Context) error {
	goruntime.GOMAXPROCS(runtime.Processors + min(l.server.options.Toolbox.Dispatcher().Quota().Concurrency, 256))
	l.server.mcp.AddReceivingMiddleware(followRequests)
	ctx, stop := withRounds(ctx)
	defer stop()
	go l.dismiss(ctx)
	protocol, patience := l.guard(l.recorded(l.protocol())), l.options.Patience
	mux := http.NewServeMux()
	mux.Handle("/{$}", protocol)
	mux.Handle("/mcp", protocol)
	mux.Handle("/mcp/{$}", protocol)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	if l.options.Metrics != nil {
		mux.Handle("GET /metrics", l.guard(l.options.Metrics))
	}
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: patience, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err := server.Serve(pacedListener{l.Listener, patience})
	if ctx.Err() == nil {
		return err
	}
	for session := range l.server.mcp.Sessions() {
		_ = session.Close()
	}
	return nil
}

// protocol serves both generations of the protocol: the SDK does sessions or none, but not both.
func (l *Listener) protocol() http.Handler {
	s := l.server
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, SessionTimeout: sessionIdle, MaxRequestBodyBytes: s.maxMessage(), PropagateRequestCancellation: true,
			// guard makes this check, with the operator's names as well.
			DisableLocalhostProtection: true,
		})
	}
	stateless, stateful := handler(true), handler(false)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := auth.TokenInfoFromContext(r.Context())
		c := l.client(token.UserID)
		if r.ContentLength > s.maxMessage() {
			http.Error(w, fmt.Sprintf("limit_exceeded: the request is larger than %s: pass a path, or raise limits.input", runtime.Size(s.maxMessage())), http.StatusRequestEntityTooLarge)
			return
		}
		switch r.Method {
		case http.MethodPost:
			body := &meteredBody{ReadCloser: r.Body, request: r, control: http.NewResponseController(w), patience: l.options.Patience, slots: c.large}
			defer body.release()
			r.Body = body
			defer c.follow(r, token)()
		case http.MethodDelete:
			c.hangUp(r.Header.Get(sessionHeader))
		}
		switch {
		case r.Header.Get("Mcp-Protocol-Version") >= statelessSince:
			stateless.ServeHTTP(w, r)
		case r.Header.Get(sessionHeader) == "" && c.count.Load() >= maxSessions:
			http.Error(w, fmt.Sprintf("busy: this caller has %d sessions: end one, or try again later", maxSessions), http.StatusServiceUnavailable)
		default:
			stateful.ServeHTTP(w, r)
		}
	})
}

// refusals are the statuses with which Cordon, or the SDK, refuses a request of a known principal unread.
var refusals = map[int]runtime.ErrorCode{
	http.StatusForbidden: runtime.ErrDenied, http.StatusRequestEntityTooLarge: runtime.ErrLimitExceeded, http.StatusServiceUnavailable: runtime.ErrBusy,
}

func (l *Listener) recorded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if code, refused := refusals[httpsnoop.CaptureMetrics(next, w, r).Code]; refused {
			principal := auth.TokenInfoFromContext(r.Context()).UserID
			_ = l.server.options.Toolbox.Dispatcher().Refuse(r.Context(), runtime.Call{Tool: messageTool, Caller: runtime.Caller{Principal: principal, Conversation: principal}}, code)
		}
	})
}
