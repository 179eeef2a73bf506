package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/cordon/cordon/escalate/internal/fault"
	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

const (
	// maxHandlers exceeds the open connections, since a handler outlives its connection by a moment.
	maxHandlers = 4 * channel.MaxConnections
	// maxFetchHead bounds the method, URL and headers of a Module's request.
	maxFetchHead = 256 << 10
)

// accept serves a connection that the sandbox opens to the broker.
func (r *run) accept(ctx context.Context, kind wire.Kind, payload []byte) error {
	if r.connections.Add(1) > maxHandlers {
		return fmt.Errorf("%w: more than %d connections", wire.ErrMalformed, channel.MaxConnections)
	}
	stream, err := r.mux.Accept(payload)
	if err != nil {
		return err
	}
	r.serving.Go(func() {
		defer r.connections.Add(-1)
		defer stream.Close()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if kind == channel.Proxy {
			serveProxy(ctx, r.call.Network, stream)
			return
		}
		go func() {
			select {
			case <-stream.Ended():
				cancel()
			case <-ctx.Done():
			}
		}()
		serveFetch(ctx, r.call.Network, stream)
	})
	return nil
}

// serveProxy puts a pipe before the stream, for the deadlines that HTTP and TLS need.
func serveProxy(ctx context.Context, network runtime.Network, stream *channel.Stream) {
	ours, theirs := net.Pipe()
	ctx, cancel := context.WithCancel(ctx)
	var proxy sync.WaitGroup
	proxy.Go(func() { network.ServeProxy(ctx, theirs) })
	channel.Join(ours, stream)
	cancel()
	proxy.Wait()
}

// serveFetch carries one request of a Module. A failed write means that nobody is left to tell.
func serveFetch(ctx context.Context, network runtime.Network, stream io.ReadWriter) {
	response, err := roundTrip(ctx, network, stream)
	if err != nil {
		_ = channel.WriteJSON(stream, channel.FetchResponse{Fault: fault.From(err)})
		return
	}
	defer response.Body.Close()
	err = channel.WriteJSON(stream, channel.FetchResponse{Status: response.StatusCode, Header: response.Header, Length: response.ContentLength})
	for buffer := make([]byte, 32<<10); err == nil; {
		var n int
		if n, err = response.Body.Read(buffer); n > 0 && channel.WriteBlob(stream, buffer[:n]) != nil {
			return
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	_ = channel.WriteBlob(stream, nil)
	_ = channel.WriteJSON(stream, channel.FetchResponse{Fault: fault.From(err)})
}

func roundTrip(ctx context.Context, network runtime.Network, stream io.Reader) (*http.Response, error) {
	var head channel.FetchRequest
	if err := channel.ReadJSON(stream, maxFetchHead, &head); err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "reading the request: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, head.Method, head.URL, nil)
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "reading the request: %w", err)
	}
	// Adding puts each name in the canonical form, under which the broker looks for it.
	for name, values := range head.Header {
		for _, value := range values {
			request.Header.Add(name, value)
		}
	}
	if head.Length > 0 {
		request.ContentLength, request.Body = head.Length, io.NopCloser(io.LimitReader(stream, head.Length))
	}
	return network.RoundTrip(request)
}
