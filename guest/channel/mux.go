package channel

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/hashicorp/yamux"

	"github.com/cordon/cordon/guest/wire"
)

// MaxConnections bounds the streams that are open at once to the broker, and window the unread bytes
// of each. With a smaller window, large files wait for its round trips.
const MaxConnections, window = 128, 1 << 20

// Host returns the host's end of conn, whose Close must end a blocked Read or Write. Only this end
// opens streams, and each holds at most its window, whatever the agent does.
//
// To end the session, close conn. In yamux's own Close every blocked stream spins until the goroutine
// that reads conn has stopped, which takes seconds among many of them. For the same reason a failed
// write is left for that goroutine to discover.
func Host(conn io.ReadWriteCloser) (*yamux.Session, error) {
	return yamux.Client(&guard{Writer: lenient{conn}, Closer: conn, source: bufio.NewReaderSize(conn, 64<<10)}, config())
}

// Breach returns how the agent broke yamux's rules, if that has ended the host's session. Its streams just end.
func Breach(host *yamux.Session) error {
	if !host.IsClosed() {
		return nil
	}
	switch _, err := host.Accept(); {
	case errors.Is(err, wire.ErrMalformed):
		return err
	case errors.Is(err, yamux.ErrRecvWindowExceeded):
		return fmt.Errorf("%w: %w", wire.ErrMalformed, err)
	}
	return nil
}

// Agent returns the agent's end of conn.
func Agent(conn io.ReadWriteCloser) (*yamux.Session, error) { return yamux.Server(conn, config()) }

// config has no timers. They would misfire in a guest that is emulated or paused, and the host has
// a deadline of its own for each execution.
func config() *yamux.Config {
	c := yamux.DefaultConfig()
	c.EnableKeepAlive, c.StreamOpenTimeout, c.StreamCloseTimeout, c.ConnectionWriteTimeout = false, 0, 0, math.MaxInt64
	c.MaxStreamWindowSize = window
	c.LogOutput = io.Discard // A guest could otherwise write a line to the host's log with each frame.
	return c
}

// guard passes yamux only the frames that carry on a stream. For a ping yamux would start a goroutine,
// for a new stream it would take a buffer, and for a reset it would drop what has not been read.
type guard struct {
	io.Writer
	io.Closer
	source *bufio.Reader
	// left is what remains of the current frame.
	left int64
}

// A yamux header is a version, a type, 16 bits of flags, a stream's number and a length.
const (
	headerSize           = 12
	typeData, typeWindow = 0, 1
	flagACK, flagFIN     = 2, 4
)

func (g *guard) Read(p []byte) (int, error) {
	if g.left == 0 {
		header, err := g.source.Peek(headerSize)
		if err != nil {
			return 0, err
		}
		if header[1] > typeWindow || binary.BigEndian.Uint16(header[2:])&^(flagACK|flagFIN) != 0 {
			return 0, fmt.Errorf("%w: the yamux header %x", wire.ErrMalformed, header)
		}
		if g.left = headerSize; header[1] == typeData {
			g.left += int64(binary.BigEndian.Uint32(header[8:]))
		}
	}
	n, err := g.source.Read(p[:min(int64(len(p)), g.left)])
	g.left -= int64(n)
	return n, err
}

// Join copies both ways between a and b, and closes each when the other ends. A write that fails ends
// nothing, so that an early answer to a long request still arrives, and a stream is read to its end.
func Join(a, b io.ReadWriteCloser) {
	relay := func(to, from io.ReadWriteCloser) {
		_, _ = io.Copy(lenient{to}, from)
		_ = to.Close()
	}
	var other sync.WaitGroup
	other.Go(func() { relay(a, b) })
	relay(b, a)
	other.Wait()
}

type lenient struct{ io.Writer }

func (l lenient) Write(p []byte) (int, error) {
	_, _ = l.Writer.Write(p)
	return len(p), nil
}
