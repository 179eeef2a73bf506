package cell

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// keeper is the first process of a PID namespace. When it ends, the kernel kills every other process
// there, whatever that has done to itself. It is a shell that waits on a pipe from Cordon, and so it
// ends when Cordon does.
type keeper struct{ command *exec.Cmd }

// startKeeper also puts the calling thread's later children in the keeper's namespace, for good.
func startKeeper() (*keeper, error) {
	command := exec.Command("/bin/sh", "-c", "read -r line")
	pidfd := -1
	command.Env, command.Dir = []string{}, "/"
	command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Setsid: true, PidFD: &pidfd}
	_, err := command.StdinPipe() // Wait closes it.
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting a PID namespace: %w", err)
	}
	defer func() { _ = unix.Close(pidfd) }()
	return &keeper{command}, os.NewSyscallError("setns", unix.Setns(pidfd, unix.CLONE_NEWPID))
}

// stop is safe on a nil keeper.
func (k *keeper) stop() {
	if k != nil {
		_ = k.command.Process.Kill()
		_ = k.command.Wait()
	}
}
