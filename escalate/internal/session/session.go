// Package session drives one call over a connection to the agent in a container or a VM.
//
// It trusts nothing that the agent sends. Frames, names, sizes and connections are bounded, and the
// host keeps the time itself.
package session

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// What the agent itself uses of a container's limits.
const (
	AgentThreads = channel.AgentThreads
	AgentMemory  = 64 * runtime.MiB
)

// compilerMemory is what compiling the largest built-in module takes, with room to spare.
const compilerMemory = 768 * runtime.MiB

// ModuleMemory returns the memory of a sandbox for the call's Module. The Module runs inside the
// agent, which bounds its linear memory and also holds its code, its inputs and its reply.
func ModuleMemory(call *runtime.Job) runtime.Size {
	return call.Limits.Memory + call.Limits.Input + compilerMemory
}

// ErrLost means that the sandbox went away before the call ended.
var ErrLost = errors.New("the sandbox was lost")

// Options say what the tier does in the agent's place.
type Options struct {
	// InputDir, when set, is an empty host folder that the sandbox sees at [runtime.InputDir]. A
	// Command's files go there, and not over the connection.
	InputDir string
	// OutOfMemory, when set, reports whether the sandbox has had a process killed for memory.
	OutOfMemory func() bool
}

// Session is a connection to an agent that waits for its one call.
type Session struct {
	options Options
	conn    io.Writer
	source  *bufio.Reader
	close   func() error
	// stirred is closed when the connection has data or has ended.
	stirred chan struct{}
}

// Open waits until the agent is ready. The Session owns conn, whose Close must end a blocked Read or
// Write. After an error conn is closed.
func Open(ctx context.Context, conn io.ReadWriteCloser, options Options) (*Session, error) {
	s := &Session{
		options: options, conn: conn, source: bufio.NewReaderSize(conn, 64<<10),
		close: sync.OnceValue(conn.Close), stirred: make(chan struct{}),
	}
	stop := context.AfterFunc(ctx, func() { _ = s.Close() })
	kind, payload, err := wire.NewReader(s.source).Next()
	if !stop() {
		err = ctx.Err()
	} else if err == nil && (kind != channel.Ready || string(payload) != channel.Version) {
		err = fmt.Errorf("%w: the greeting is %.40q", wire.ErrMalformed, payload)
	}
	if err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("waiting for the sandbox's agent: %w", err)
	}
	go func() {
		defer close(s.stirred)
		_, _ = s.source.Peek(1)
	}()
	return s, nil
}

// Alive reports whether an agent that has had no call still waits for one.
func (s *Session) Alive() bool {
	select {
	case <-s.stirred:
		return false
	default:
		return true
	}
}

// Close closes the connection, which ends the agent. It may be called more than once.
func (s *Session) Close() error { return s.close() }
