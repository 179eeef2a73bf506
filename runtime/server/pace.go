package server

import (
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

// A peer must send, and take, paceBytes within [HTTPOptions.Patience]. One that stalls would otherwise
// keep its connection and its slot for good.
const paceBytes = 256 << 10

// meteredBody takes one of a few slots once it proves large, which bounds the memory of all requests.
// The server's own deadline covers its first bytes.
type meteredBody struct {
	io.ReadCloser
	request  *http.Request
	control  *http.ResponseController
	patience time.Duration
	slots    chan struct{}
	// read is the bytes so far, and paced their number when the deadline last moved.
	read, paced int64
	holds       bool
}

func (b *meteredBody) Read(p []byte) (int, error) {
	if b.read > largeBody && !b.holds {
		select {
		case b.slots <- struct{}{}:
			// The wait was not the peer's doing.
			b.holds, b.paced = true, 0
		case <-b.request.Context().Done():
			return 0, b.request.Context().Err()
		}
	}
	if b.read-b.paced >= paceBytes {
		b.paced = b.read
		_ = b.control.SetReadDeadline(time.Now().Add(b.patience))
	}
	n, err := b.ReadCloser.Read(p)
	if b.read += int64(n); err == io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		// A deadline that passes now would cancel the call.
		b.paced = b.read
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}

func (b *meteredBody) release() {
	if b.holds {
		<-b.slots
	}
}

// pacedListener gives each write a deadline. The server's own would cover a whole call.
type pacedListener struct {
	net.Listener
	patience time.Duration
}

func (l pacedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return pacedConn{tcp, l.patience}, nil
	}
	return conn, err
}

type pacedConn struct {
	*net.TCPConn
	patience time.Duration
}

func (c pacedConn) Write(p []byte) (written int, _ error) {
	for piece := range slices.Chunk(p, paceBytes) {
		_ = c.SetWriteDeadline(time.Now().Add(c.patience))
		n, err := c.TCPConn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
