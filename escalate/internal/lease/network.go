package lease

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/cordon/cordon/escalate/internal/fault"
	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

const (
	// maxFetchHead bounds the method, URL and headers of a Module's request.
	maxFetchHead = 256 << 10
	// maxStreams bounds those of a whole lease, since yamux remembers each that the agent never acknowledges.
	maxStreams = 1 << 20
)

// connect gives the sandbox a connection to this execution's broker. An agent that keeps to
// [channel.MaxConnections] waits here for a moment at most.
func (r *run) connect(ctx context.Context) error {
	select {
	case r.connections <- struct{}{}:
	case <-r.life.Done():
		return errLost
	}
	stream, err := r.mux.OpenStream()
	if err != nil {
		return errLost
	} else if stream.StreamID()/2 > maxStreams {
		return fmt.Errorf("%w: more than %d connections", wire.ErrMalformed, maxStreams)
	}
	// Closing a stream only ends its writing, whereas the broker needs a connection that it can cut.
	ours, theirs := net.Pipe()
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = theirs.Close() })
	network, module, served := r.call.Network, r.call.Module != nil, make(chan struct{})
	r.serving.Go(func() {
		defer close(served)
		defer cancel()
		if module {
			serveFetch(ctx, network, theirs)
		} else {
			network.ServeProxy(ctx, theirs)
		}
	})
	// The execution need not wait for the agent to close its side.
	go func(tokens chan struct{}) {
		channel.Join(ours, stream)
		cancel()
		<-served
		<-tokens
	}(r.connections)
	return nil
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
