package qemu

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/escalate/microvm/internal/cell"
	"github.com/cordon/cordon/escalate/microvm/internal/vmm"
)

type machine struct {
	monitor   *monitor
	channel   net.Conn
	statePath string
}

func (m *machine) Connect(ctx context.Context) (net.Conn, error) {
	return m.channel, vmm.Probe(ctx, m.channel)
}

func (m *machine) Save(ctx context.Context) (err error) {
	state, err := os.OpenFile(m.statePath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, state.Close()) }()
	if err := m.monitor.call(ctx, "stop", nil, nil); err != nil {
		return err
	}
	if err := m.monitor.call(ctx, "migrate-set-parameters", object{"max-bandwidth": int64(1) << 40}, nil); err != nil {
		return err
	}
	if err := m.monitor.call(ctx, "getfd", object{"fdname": stateName}, state); err != nil {
		return err
	}
	return m.monitor.migrate(ctx, "migrate", "fd:"+stateName)
}

// socketPair adds one end of a new connection to the command's files, and gives the cell the other.
func socketPair(c *cell.Cell, command *exec.Cmd) (*net.UnixConn, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	command.ExtraFiles = append(command.ExtraFiles, os.NewFile(uintptr(ends[1]), "socket"))
	ours := os.NewFile(uintptr(ends[0]), "socket")
	defer func() { _ = ours.Close() }()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	c.Own(conn)
	return conn.(*net.UnixConn), nil
}
