package channel

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/cordon/cordon/guest/wire"
)

// The frames of a stream. Each payload starts with the stream's number, a little-endian uint32.
const (
	// Proxy opens a connection to the host's HTTP proxy, and Fetch one request of a Module.
	Proxy wire.Kind = 'p'
	Fetch wire.Kind = 'f'

	kindBytes  wire.Kind = 'd'
	kindCredit wire.Kind = 'c'
	kindEnd    wire.Kind = 'e'
)

// The numbers of the standard streams. Connections take the later ones.
const (
	Stdin uint32 = iota
	Stdout
	Stderr
)

const (
	// MaxConnections bounds the Proxy and Fetch streams that are open at once.
	MaxConnections = 128
	// Window bounds the bytes of one stream that are sent and not yet read.
	Window = 256 << 10

	maxStreams = MaxConnections + 3
	maxChunk   = 64 << 10
)

// Mux carries many streams over one connection. A stream whose reader stalls holds up no other, and
// holds at most [Window] bytes, whatever the peer does.
type Mux struct {
	sending sync.Mutex
	conn    io.Writer
	frame   []byte

	mu      sync.Mutex
	streams map[uint32]*Stream
	down    bool
}

// NewMux returns a Mux that writes to conn. Its owner reads the frames, and passes them to Deliver.
func NewMux(conn io.Writer) *Mux { return &Mux{conn: conn, streams: map[uint32]*Stream{}} }

// Send writes one frame, whose payload is the parts together.
func (m *Mux) Send(kind wire.Kind, parts ...[]byte) error {
	m.sending.Lock()
	defer m.sending.Unlock()
	m.frame = wire.AppendFrame(m.frame[:0], kind, nil)
	header := len(m.frame)
	for _, part := range parts {
		m.frame = append(m.frame, part...)
	}
	binary.LittleEndian.PutUint32(m.frame[1:], uint32(len(m.frame)-header))
	_, err := m.conn.Write(m.frame)
	return err
}

// Standard returns the three standard streams. It is called once, before any other stream opens.
func (m *Mux) Standard() (stdin, stdout, stderr *Stream) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.add(Stdin), m.add(Stdout), m.add(Stderr)
}

// Open starts a Proxy or Fetch stream, under a number that is not in use.
func (m *Mux) Open(kind wire.Kind, id uint32) (*Stream, error) {
	stream, err := m.Accept(binary.LittleEndian.AppendUint32(nil, id))
	if err != nil {
		return nil, err
	}
	return stream, m.Send(kind, stream.id[:])
}

// Accept returns the stream that a Proxy or Fetch frame opens.
func (m *Mux) Accept(payload []byte) (*Stream, error) {
	if len(payload) != 4 {
		return nil, fmt.Errorf("%w: a stream without a number", wire.ErrMalformed)
	}
	id := binary.LittleEndian.Uint32(payload)
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.down:
		return nil, io.ErrClosedPipe
	case id <= Stderr || m.streams[id] != nil:
		return nil, fmt.Errorf("%w: stream %d is in use", wire.ErrMalformed, id)
	case len(m.streams) >= maxStreams:
		return nil, fmt.Errorf("%w: more than %d connections", wire.ErrMalformed, MaxConnections)
	}
	return m.add(id), nil
}

func (m *Mux) add(id uint32) *Stream {
	s := &Stream{mux: m, credit: Window, ended: make(chan struct{})}
	s.changed.L = &m.mu
	binary.LittleEndian.PutUint32(s.id[:], id)
	m.streams[id] = s
	return s
}

// Deliver takes a frame of an open stream. It never blocks, and any other frame is an error.
func (m *Mux) Deliver(kind wire.Kind, payload []byte) error {
	if kind != kindBytes && kind != kindCredit && kind != kindEnd || len(payload) < 4 {
		return fmt.Errorf("%w: kind %#x with %d bytes", wire.ErrMalformed, byte(kind), len(payload))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s, rest := m.streams[binary.LittleEndian.Uint32(payload)], payload[4:]
	if s == nil || s.peerClosed {
		return nil // A write or a credit can cross the end of its stream.
	}
	switch kind {
	case kindBytes:
		if s.unread.Len()+s.owed+len(rest) > Window {
			return fmt.Errorf("%w: a stream overran its window", wire.ErrMalformed)
		}
		if !s.closed {
			s.unread.Write(rest)
		}
	case kindCredit:
		if len(rest) != 4 || int64(binary.LittleEndian.Uint32(rest)) > int64(Window-s.credit) {
			return fmt.Errorf("%w: credit for bytes that were not sent", wire.ErrMalformed)
		}
		s.credit += int(binary.LittleEndian.Uint32(rest))
	case kindEnd:
		s.end()
	}
	s.changed.Broadcast()
	return nil
}

// Shutdown acts as if the peer had closed every stream.
func (m *Mux) Shutdown() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.down = true
	for _, s := range m.streams {
		if !s.peerClosed {
			s.end()
		}
		s.changed.Broadcast()
	}
}

// Stream is a two-way pipe. Once the peer closes it, writes fail, and reads drain what it had sent.
type Stream struct {
	mux   *Mux
	id    [4]byte
	ended chan struct{}

	// The mux's lock guards the rest.
	changed sync.Cond
	unread  bytes.Buffer
	// credit is what may still be sent; owed is what was read and not yet credited to the peer.
	credit, owed       int
	closed, peerClosed bool
}

func (s *Stream) end() {
	s.peerClosed = true
	close(s.ended)
	s.forget()
}

func (s *Stream) forget() {
	if s.closed && s.peerClosed {
		delete(s.mux.streams, binary.LittleEndian.Uint32(s.id[:]))
	}
}

// Ended is closed when the peer has closed the stream.
func (s *Stream) Ended() <-chan struct{} { return s.ended }

func (s *Stream) Read(p []byte) (int, error) {
	s.mux.mu.Lock()
	for s.unread.Len() == 0 && !s.closed && !s.peerClosed {
		s.changed.Wait()
	}
	n, err := s.unread.Read(p)
	credit := 0
	if s.owed += n; s.owed >= Window/4 && !s.peerClosed {
		credit, s.owed = s.owed, 0
	}
	s.mux.mu.Unlock()
	if credit > 0 {
		// A broken connection shows in the owner's next read, and what has arrived stays readable.
		_ = s.mux.Send(kindCredit, s.id[:], binary.LittleEndian.AppendUint32(nil, uint32(credit)))
	}
	return n, err
}

func (s *Stream) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		s.mux.mu.Lock()
		for s.credit == 0 && !s.closed && !s.peerClosed {
			s.changed.Wait()
		}
		if s.closed || s.peerClosed {
			s.mux.mu.Unlock()
			return written, io.ErrClosedPipe
		}
		n := min(len(p)-written, s.credit, maxChunk)
		s.credit -= n
		s.mux.mu.Unlock()
		if err := s.mux.Send(kindBytes, s.id[:], p[written:written+n]); err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// Close drops what is unread, and tells the peer. Closing twice is harmless.
func (s *Stream) Close() error {
	s.mux.mu.Lock()
	if s.closed {
		s.mux.mu.Unlock()
		return nil
	}
	s.closed, s.unread = true, bytes.Buffer{}
	s.forget()
	s.changed.Broadcast()
	down := s.mux.down
	s.mux.mu.Unlock()
	if down {
		return nil
	}
	return s.mux.Send(kindEnd, s.id[:])
}

// Join copies both ways between a and b until either ends, and closes both. A write that fails ends
// only its own direction, so that an early answer to a long request still arrives.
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
