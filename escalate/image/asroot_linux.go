package image

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	goruntime "runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// runAsRoot runs a shell script in namespaces of its own, so that its mounts and processes end with
// it, and it ends with Cordon. A user other than root becomes root in a user namespace.
func runAsRoot(ctx context.Context, env []string, report *reporter, script string, args ...string) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-ec", "umask 022\n" + script, "sh"}, args...)...)
	cmd.Env = append([]string{defaultPath}, env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", report, report
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Unshareflags: unix.CLONE_NEWNS, Setsid: true, Pdeathsig: unix.SIGKILL}
	pretended := syncCalls
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		pretended = slices.Concat(syncCalls, ownerCalls, legacyOwnerCalls)
	}
	done := make(chan error)
	go func() {
		// The filter and the death signal belong to this thread, which ends with the goroutine.
		goruntime.LockOSThread()
		if err := pretend(pretended); err != nil {
			done <- fmt.Errorf("installing a seccomp filter: %w", err)
		} else if err := cmd.Start(); err != nil {
			done <- fmt.Errorf("this user may not make namespaces (%w): run `cordon setup` as root, or allow user namespaces", err)
		} else if err := cmd.Wait(); err != nil {
			done <- fmt.Errorf("%w:\n%s", err, report.output())
		} else {
			done <- nil
		}
	}()
	return <-done
}

var (
	// syncCalls are most of an installation's waiting. One flush of the finished image does their job.
	syncCalls = []uint32{unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNC, unix.SYS_SYNCFS}
	// ownerCalls fail in a namespace with one user. Their effects do not survive seal in any case.
	ownerCalls = []uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_MKNODAT, unix.SYS_SETGROUPS}
)

// pretend makes the system calls succeed without running, in this thread and what it starts. It is
// a convenience and confines nothing.
func pretend(calls []uint32) error {
	program := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for _, number := range calls {
		program = append(program,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO})
	}
	program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	filter := &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(filter))); errno != 0 {
		return errno
	}
	return nil
}
