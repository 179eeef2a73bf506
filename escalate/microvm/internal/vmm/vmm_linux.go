package vmm

import (
	"context"
	"fmt"
	"net"
	"os"

	"github.com/cordon/cordon/escalate/microvm/internal/cell"
	"github.com/cordon/cordon/escalate/microvm/internal/kernel"
	"github.com/cordon/cordon/guest/agent/vm/handshake"
)

// Backend starts machines. Each has one read-only disk, one channel, a console and no other device.
// A machine lives in the cell that it is given, and ends with it.
type Backend interface {
	// Identity covers all about the VMM that a snapshot depends on.
	Identity() (string, error)
	// Channel is the kind of channel that its guests have.
	Channel() handshake.Channel
	// MaxCPUs is the most processors worth giving to a guest.
	MaxCPUs() int
	// Try starts the VMM under its confinement, with no guest, and waits until it answers.
	Try(ctx context.Context, c *cell.Cell, spec Spec) error
	// Boot starts the kernel. When saveTo is not empty, the machine can be saved into that folder.
	Boot(ctx context.Context, c *cell.Cell, spec Spec, initramfs, saveTo string) (Machine, error)
	// Restore starts a clone of the machine that was saved in a folder, and cannot change that.
	Restore(ctx context.Context, c *cell.Cell, spec Spec, from string) (Machine, error)
}

// Machine is a running guest.
type Machine interface {
	// Connect returns the channel, once the guest has answered a probe on it. The cell closes it.
	Connect(ctx context.Context) (net.Conn, error)
	// Save stops the guest for good, and writes the snapshot.
	Save(ctx context.Context) error
}

// Spec describes a machine.
type Spec struct {
	Kernel *kernel.Kernel
	// Disk is the path of the root image.
	Disk      string
	MemoryMiB int
	CPUs      int
}

// Quota adds what the VMM needs for itself to the guest's share.
func (s Spec) Quota() cell.Quota {
	const ownMiB = 512
	return cell.Quota{Memory: int64(s.MemoryMiB+ownMiB) << 20, CPUs: s.CPUs + 1}
}

// KernelArgs are the kernel arguments of every guest. A panic resets the machine, which ends the VMM.
// Huge pages would make a clone copy 2 MiB where it touches one byte.
const KernelArgs = "console=ttyS0 quiet loglevel=1 panic=-1 pci=off nomodeset i8042.noaux i8042.nokbd i8042.nomux " +
	"8250.nr_uarts=1 swiotlb=noforce transparent_hugepage=never init_on_alloc=0 audit=0 nowatchdog " +
	"cryptomgr.notests no_timer_check tsc=reliable rcupdate.rcu_cpu_stall_suppress=1"

// Probe waits until the guest answers on conn.
func Probe(ctx context.Context, conn net.Conn) error {
	return Within(ctx, conn, func() error { return handshake.Greet(conn, handshake.Greeting{Kind: handshake.Probe}) })
}

// Within runs an exchange on conn, and closes conn if ctx ends first.
func Within(ctx context.Context, conn net.Conn, exchange func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := exchange()
	if !stop() {
		return ctx.Err()
	}
	return err
}

// ProgramStamp changes when a program is upgraded, and is quicker than asking for its version.
func ProgramStamp(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %d %d", path, info.Size(), info.ModTime().UnixNano()), nil
}
