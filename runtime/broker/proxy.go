package broker

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker/internal/target"
)

// ErrorHeader marks a reply that the broker wrote itself. It holds a [runtime.ErrorCode].
const ErrorHeader = "X-Cordon-Error"

// recordHandshake is the first byte of a TLS connection.
const recordHandshake = 0x16

// ServeProxy implements [runtime.Network]. It never relays raw bytes: it answers a CONNECT itself,
// with no lookup or dial, and takes each request in the tunnel through [Session.RoundTrip].
func (s *Session) ServeProxy(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	if !s.enter() {
		return
	}
	defer s.active.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	select {
	case s.connections <- struct{}{}:
		defer func() { <-s.connections }()
	default:
		s.noteRefusal(fmt.Sprintf("Cordon refused a connection: a call may have %d open at once", maxConnections), false)
		return
	}
	var authority string
	tunnel := serveConn(ctx, conn, func(w http.ResponseWriter, request *http.Request) *bufferedConn {
		if request.Method != http.MethodConnect {
			s.relay(w, request)
			return nil
		}
		raw, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return nil
		}
		authority = request.RequestURI
		return &bufferedConn{raw, buffered.Reader}
	})
	if tunnel != nil {
		s.serveTunnel(ctx, tunnel, authority)
	}
}

func (s *Session) serveTunnel(ctx context.Context, tunnel *bufferedConn, authority string) {
	endpoint, err := target.ParseEndpoint("https", authority)
	if err != nil {
		_, _ = io.WriteString(tunnel, "HTTP/1.1 403 Forbidden\r\n"+ErrorHeader+": denied\r\nContent-Length: 0\r\n\r\n")
		s.refuseTunnel(authority, refusef(runtime.ErrDenied, "%v", err))
		return
	}
	_, _ = io.WriteString(tunnel, "HTTP/1.1 200 Connection established\r\n\r\n") // The next read meets any error.
	var inner net.Conn = tunnel
	if first, _ := tunnel.reader.Peek(1); len(first) == 1 && first[0] != recordHandshake {
		endpoint.Scheme = "http" // Node tunnels plain HTTP too.
	} else if inner, err = s.endTLS(ctx, tunnel, endpoint.Host); err != nil {
		s.refuseTunnel(authority, refusef(runtime.ErrDenied, "no TLS handshake followed (%v). A client must speak HTTP, and trust the CA in $SSL_CERT_FILE", err))
		return
	}
	used := false
	serveConn(ctx, inner, func(w http.ResponseWriter, request *http.Request) *bufferedConn {
		used = true
		// The tunnel decides where a request goes. request.Host keeps what the sandbox claimed,
		// and normalise refuses a difference.
		request.URL.Scheme, request.URL.Host = endpoint.Scheme, endpoint.Authority()
		s.relay(w, request)
		return nil
	})
	if !used && !slices.ContainsFunc(s.rules, func(r rule) bool { return r.host.Match(endpoint) }) {
		s.refuseTunnel(authority, refusef(runtime.ErrDenied, "no grant names this host, and the broker carries only HTTP"))
	}
}

func (s *Session) endTLS(ctx context.Context, conn net.Conn, host string) (net.Conn, error) {
	ca, err := s.broker.authority()
	if err != nil {
		return nil, err
	}
	config, err := ca.serverConfig(host)
	if err != nil {
		return nil, err
	}
	secure := tls.Server(conn, config)
	return secure, secure.HandshakeContext(ctx)
}

// refuseTunnel records a tunnel in which no request was made. The caller holds the session open, so
// this works while it closes too.
func (s *Session) refuseTunnel(authority string, why *refusal) {
	s.active.Add(1)
	x := s.newExchange()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Scheme: "tcp", Host: authority}, Header: http.Header{}}
	x.describe(request, nil)
	if s.watch != nil {
		x.show(request, why)
	}
	_ = x.finish(why)
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// relay answers one request from a sandbox.
func (s *Session) relay(w http.ResponseWriter, request *http.Request) {
	response, err := s.RoundTrip(request)
	if err != nil {
		code, status := runtime.AsError(err).Code, http.StatusBadGateway
		if code == runtime.ErrDenied || code == runtime.ErrLimitExceeded {
			status = http.StatusForbidden
		}
		w.Header().Set(ErrorHeader, string(code))
		http.Error(w, err.Error(), status)
		return
	}
	defer response.Body.Close()
	header, control := w.Header(), http.NewResponseController(w)
	header["Content-Type"] = nil // Otherwise the server guesses one.
	maps.Copy(header, response.Header)
	w.WriteHeader(response.StatusCode)
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	if response.ContentLength < 0 {
		_ = control.Flush() // An event stream may say nothing for a long time. A write meets any error.
	}
	for {
		n, err := response.Body.Read(buffer[:])
		if _, failed := w.Write(buffer[:n]); n > 0 && (failed != nil || control.Flush() != nil) || errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			panic(http.ErrAbortHandler) // Breaking the connection keeps a cut body from looking whole.
		}
	}
}

// serveConn serves HTTP/1 on one connection until it closes, or until handle hijacks and returns it.
func serveConn(ctx context.Context, conn net.Conn, handle func(http.ResponseWriter, *http.Request) *bufferedConn) *bufferedConn {
	done := make(chan *bufferedConn, 1)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if hijacked := handle(w, request); hijacked != nil {
				done <- hijacked
			}
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				done <- nil
			}
		},
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ErrorLog:       log.New(io.Discard, "", 0),
		TLSNextProto:   map[string]func(*http.Server, *tls.Conn, http.Handler){},
		MaxHeaderBytes: maxHeaderBytes, DisableGeneralOptionsHandler: true,
	}
	_ = server.Serve(&oneConn{conn, conn.LocalAddr()}) // It returns once the connection is being served.
	return <-done
}

// oneConn is a listener with a single connection to give.
type oneConn struct {
	conn net.Conn
	addr net.Addr
}

func (l *oneConn) Accept() (net.Conn, error) {
	conn := l.conn
	if l.conn = nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.addr }

// bufferedConn reads first what was buffered along with the CONNECT.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *bufferedConn) Read(into []byte) (int, error) {
	if c.reader.Buffered() > 0 {
		return c.reader.Read(into)
	}
	return c.Conn.Read(into)
}
