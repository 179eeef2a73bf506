package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
)

// dialer asks the host for streams to its broker, and waits while too many are open.
type dialer struct {
	call  *call
	mux   *yamux.Session
	slots chan struct{}

	// mu is held from the asking until the stream has come, so that none is left for a later call to find.
	mu       sync.Mutex
	listener net.Listener
	stopped  bool
}

// dial returns a stream, and the function that closes it.
func (d *dialer) dial() (stream *yamux.Stream, release func(), err error) {
	if d == nil {
		return nil, nil, net.ErrClosed
	}
	d.slots <- struct{}{}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped {
		err = net.ErrClosed
	} else if err = d.call.send(channel.Connect, nil); err == nil {
		stream, err = d.mux.AcceptStream()
	}
	if err != nil {
		<-d.slots
		return nil, nil, err
	}
	return stream, func() {
		_ = stream.Close()
		_, _ = io.Copy(io.Discard, stream) // The host counts the stream until it has closed it too.
		<-d.slots
	}, nil
}

// stop refuses further connections. The host ends those that are open.
func (d *dialer) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped = true; d.listener != nil {
		_ = d.listener.Close()
	}
}

// authorityFile holds the certificate of the broker's CA.
const authorityFile = "ca.pem"

// startProxy relays connections on the sandbox's loopback to the host, and points env at them. Its
// files go into dir. current returns the dialer of the call under way, or nil.
func startProxy(dir string, network *channel.Network, env environment, current func() *dialer) (net.Listener, error) {
	authority := filepath.Join(dir, authorityFile)
	preload, err := installSupport(dir, "proxy.cjs")
	if err := errors.Join(err, os.WriteFile(authority, network.CACert, 0o644)); err != nil {
		return nil, fmt.Errorf("starting the proxy: %w", err)
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("starting the proxy: %w", err)
	}
	go relay(listener, current)

	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		env[name] = "http://" + listener.Addr().String()
	}
	for _, name := range []string{
		"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO",
	} {
		env[name] = authority
	}
	env.add(
		"NODE_OPTIONS="+env["NODE_OPTIONS"]+" --require "+preload,
		"CORDON_PROXY_PORT="+strconv.Itoa(listener.Addr().(*net.TCPAddr).Port),
		// Debian's pip protects the system's packages, and here there is no system to protect.
		"PIP_BREAK_SYSTEM_PACKAGES=1",
		// These would only make requests that no grant allows, or fill the disk.
		"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_CACHE_DIR=1",
		"npm_config_update_notifier=false", "npm_config_audit=false", "npm_config_fund=false",
	)
	env.add(network.Env...)
	return listener, nil
}

func relay(listener net.Listener, current func() *dialer) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(10 * time.Millisecond) // The tool has used up the sandbox's descriptors or memory.
			continue
		}
		stream, release, err := current().dial()
		if err != nil {
			_ = conn.Close()
			continue
		}
		go func() {
			defer release()
			channel.Join(conn, stream)
		}()
	}
}

// RoundTrip carries one request of a Module. The body's length must be known.
func (d *dialer) RoundTrip(request *http.Request) (*http.Response, error) {
	stream, release, err := d.dial()
	if err != nil {
		return nil, err
	}
	// The host answers a closed stream by giving the request up, so the module stops at its time limit.
	context.AfterFunc(request.Context(), func() { _ = stream.Close() })
	go func() {
		head := channel.FetchRequest{Method: request.Method, URL: request.URL.String(), Header: request.Header, Length: request.ContentLength}
		if channel.WriteJSON(stream, head) == nil && request.Body != nil {
			_, _ = io.Copy(stream, request.Body)
		}
	}()
	head, err := readFetchResponse(stream)
	if err != nil {
		release()
		return nil, err
	}
	body, sink := io.Pipe()
	go func() {
		defer release()
		_ = sink.CloseWithError(copyFetchBody(sink, stream))
	}()
	return &http.Response{
		StatusCode: head.Status, Status: fmt.Sprintf("%d %s", head.Status, http.StatusText(head.Status)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: head.Header, ContentLength: head.Length, Body: body, Request: request,
	}, nil
}

func readFetchResponse(stream io.Reader) (head channel.FetchResponse, err error) {
	if err := channel.ReadJSON(stream, 16*wire.MaxPayload, &head); err != nil {
		return head, fmt.Errorf("the host did not answer the request: %w", io.ErrUnexpectedEOF)
	}
	if head.Fault != nil {
		return head, head.Fault
	}
	return head, nil
}

func copyFetchBody(sink io.Writer, stream io.Reader) error {
	for {
		piece, err := channel.ReadBlob(stream, wire.MaxPayload)
		if err != nil {
			return io.ErrUnexpectedEOF
		}
		if len(piece) == 0 {
			_, err := readFetchResponse(stream)
			return err
		}
		if _, err := sink.Write(piece); err != nil {
			return err
		}
	}
}
