package lease

import (
	"context"
	"fmt"
	"io"

	"github.com/hashicorp/yamux"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// compilerMemory is what compiling the largest built-in module takes, with room to spare.
const compilerMemory = 768 * runtime.MiB

// ModuleMemory returns the memory of a sandbox for a Module. The Module runs inside the agent, which
// bounds its linear memory and also holds its code, its inputs and its reply.
func ModuleMemory(limits runtime.Limits) runtime.Size {
	return limits.Memory + limits.Input + compilerMemory
}

// Machine is a started container or VM, as its tier sees it from outside.
type Machine interface {
	// Alive reports whether a machine that has waited in the pool is still fit for a lease. It must not block.
	Alive() bool
	// PeakMemory is in bytes. MemoryKills counts the processes killed for memory. Each is 0 if unknown.
	PeakMemory() int64
	MemoryKills() int64
	// WhyLost says why the connection to the agent has ended, if the tier knows.
	WhyLost() error
	// Destroy closes the connection, and removes all that the machine has on the host.
	Destroy()
}

// Sandbox is a machine whose agent waits for a request.
type Sandbox struct {
	Machine
	inputDir string
	conn     io.Closer
	mux      *yamux.Session
	control  *yamux.Stream
}

// Connect waits until the agent on conn is ready. The Close of conn must end a blocked Read or Write.
//
// inputDir, when set, is an empty host folder that the sandbox sees at [runtime.InputDir]. A Command's
// files go there, and not over the connection.
func Connect(ctx context.Context, machine Machine, conn io.ReadWriteCloser, inputDir string) (_ *Sandbox, err error) {
	s := &Sandbox{Machine: machine, inputDir: inputDir, conn: conn}
	if s.mux, err = channel.Host(conn); err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err = s.awaitReady(); !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("waiting for the sandbox's agent: %w", err)
	}
	return s, nil
}

func (s *Sandbox) awaitReady() (err error) {
	if s.control, err = s.mux.OpenStream(); err != nil {
		return err
	}
	if err := channel.WriteJSON(s.control, channel.Request{Limits: []byte("{}"), Command: &channel.Command{}}); err != nil {
		return err
	}
	kind, payload, err := wire.NewReader(s.control).Next()
	if err == nil && (kind != channel.Ready || string(payload) != channel.Version) {
		return fmt.Errorf("%w: the greeting is %.40q", wire.ErrMalformed, payload)
	}
	return err
}

// Alive also asks that the agent is still connected.
func (s *Sandbox) Alive() bool { return !s.mux.IsClosed() && s.Machine.Alive() }
