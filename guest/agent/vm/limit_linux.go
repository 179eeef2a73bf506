package vm

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/guest/agent"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	callCgroup = cgroupRoot + "/call"
	// scratchHandle is a mount of the tmpfs behind the overlay, through which its size can change.
	scratchHandle = "/dev/shm"
)

func makeCgroup() error {
	if err := enableControllers("+memory +pids"); err != nil {
		return fmt.Errorf("the kernel needs the memory and pids cgroup controllers: %w", err)
	}
	return os.Mkdir(callCgroup, 0o755)
}

func enableControllers(names string) error {
	return os.WriteFile(cgroupRoot+"/cgroup.subtree_control", []byte(names), 0)
}

// booted is the scratch space that booting has used, or -1 before the first call or rehearsal.
var booted int64 = -1

// limitDisk leaves the call its share of the scratch space, beyond what booting has used. What the
// lease's earlier calls have left counts against that share.
func limitDisk(limits agent.Limits) error {
	var space unix.Statfs_t
	if err := unix.Statfs(scratchHandle, &space); err != nil {
		return os.NewSyscallError("statfs", err)
	}
	used := int64(space.Blocks-space.Bfree) * space.Bsize
	if booted < 0 {
		booted = used
	}
	// A tmpfs cannot shrink below its content.
	size := max(booted+limits.Disk, used)
	return os.NewSyscallError("limiting the disk", unix.Mount("", scratchHandle, "", unix.MS_REMOUNT|plain, fmt.Sprintf("size=%d", size)))
}

// limitCPUs handles a share below the number of processors. The controller is off otherwise,
// because it slows every scheduling decision.
func limitCPUs(share float64) error {
	const period, leastQuota = 100_000, 1000 // microseconds
	if share <= 0 || share >= float64(runtime.NumCPU()) {
		return nil
	}
	if err := enableControllers("+cpu"); err != nil {
		return err
	}
	return os.WriteFile(callCgroup+"/cpu.max", fmt.Appendf(nil, "%d %d", max(int(share*period), leastQuota), period), 0)
}

// takeTurns has a thread that wakes wait until the running one blocks or its slice ends, in the agent
// and all that it starts. Otherwise Go's monitor thread breaks in every few microseconds, and under
// emulation each switch between processes costs more than a short call's own work.
func takeTurns() error {
	var priority int32
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_SCHED_SETSCHEDULER, 0, unix.SCHED_BATCH, uintptr(unsafe.Pointer(&priority))); errno != 0 {
		return os.NewSyscallError("sched_setscheduler", errno)
	}
	return nil
}
