package agent

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/cordon/cordon/guest/channel"
)

// outlet passes on the start of an output stream, and drops the rest so that the tool can finish.
type outlet struct {
	to   io.Writer
	room int64
	// tail is the end of what the tool wrote.
	tail []byte
}

// outlets have room for one byte past the limit, which shows the host that the output was cut.
func (c *call) outlets() (stdout, stderr *outlet) {
	return &outlet{to: frameWriter{c, channel.Stdout}, room: c.limits.Output + 1}, &outlet{to: frameWriter{c, channel.Stderr}, room: c.limits.Output + 1}
}

const tailSize, pipeSize = 4096, 64 << 10

func (o *outlet) drain(from io.Reader) {
	// Most outputs are short, and each fresh page of a restored VM costs a fault.
	buffer := make([]byte, tailSize)
	for {
		n, err := from.Read(buffer)
		if o.write(buffer[:n]); err != nil {
			return
		}
		if n == tailSize && len(buffer) == tailSize {
			buffer = make([]byte, pipeSize)
		}
	}
}

func (o *outlet) write(p []byte) {
	o.tail = lastBytes(o.tail, p, tailSize)
	p = p[:min(int64(len(p)), o.room)]
	o.room -= int64(len(p))
	_, _ = o.to.Write(p)
}

// lastBytes returns the end of old and more together.
func lastBytes(old, more []byte, size int) []byte {
	all := append(old, more[max(0, len(more)-size):]...)
	return all[max(0, len(all)-size):]
}

// maxHeld is how much of what background processes print between calls waits for the next.
const maxHeld = 64 << 10

// spool joins one output stream of all a session's processes. It reads between calls too, so that none blocks.
type spool struct {
	// mu is held from a read until its bytes are passed on.
	mu     sync.Mutex
	buffer []byte
	pipes  map[*os.File]int
	// to is the outlet of the call under way. Without one, the last bytes are held.
	to      *outlet
	held    []byte
	dropped int
}

func newSpool() *spool { return &spool{buffer: make([]byte, pipeSize), pipes: map[*os.File]int{}} }

// follow reads a pipe until its last writer has gone, and then closes it.
func (s *spool) follow(pipe *os.File) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = raw.Control(func(fd uintptr) { s.pipes[pipe] = int(fd) })
	go func() {
		_ = raw.Read(func(fd uintptr) bool {
			for {
				s.mu.Lock()
				n, err := s.read(int(fd))
				s.mu.Unlock()
				if n <= 0 && !errors.Is(err, syscall.EINTR) {
					return !errors.Is(err, syscall.EAGAIN)
				}
			}
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.pipes, pipe)
		_ = pipe.Close()
	}()
}

func (s *spool) read(fd int) (int, error) {
	n, err := syscall.Read(fd, s.buffer)
	if n > 0 && s.to != nil {
		s.to.write(s.buffer[:n])
	} else if n > 0 {
		s.dropped += max(0, len(s.held)+n-maxHeld)
		s.held = lastBytes(s.held, s.buffer[:n], maxHeld)
	}
	return n, err
}

// open sends the stream to a call's outlet, from what was held on. It returns the bytes that were not.
func (s *spool) open(to *outlet) (dropped int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	to.write(s.held)
	dropped, s.to, s.held, s.dropped = s.dropped, to, nil, 0
	return dropped
}

// close passes on all that has been written so far, and holds what follows.
func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for pipe, fd := range s.pipes {
		for left, n := unread(pipe), 1; left > 0 && n > 0; left -= n {
			n, _ = s.read(fd)
		}
	}
	s.to = nil
}
