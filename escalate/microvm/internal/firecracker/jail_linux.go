package firecracker

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/escalate/microvm/internal/cell"
	"github.com/cordon/cordon/escalate/microvm/internal/vmm"
)

// The names in Firecracker's working folder. A snapshot stores them, so they are relative, and the
// same with and without the jailer.
const (
	apiSocket     = "api.sock"
	vsockSocket   = "vsock.sock"
	kernelFile    = "vmlinux"
	initramfsFile = "initramfs"
	diskFile      = "root.ext4"
	stateFile     = "state"
	memoryFile    = "memory"
)

// ownArguments go to Firecracker itself. Its seccomp filter is on unless an argument turns it off.
var ownArguments = []string{"--api-sock", apiSocket, "--level", "Warning"}

// shared maps the names in Firecracker's working folder to the host's files.
type shared struct{ readable, writable map[string]string }

// jailerArguments leave out --daemonize and --new-pid-ns, so that Firecracker stays Cordon's own child.
// They leave out --cgroup too: under cgroup v1 the jailer cannot limit a cgroup at the top of a hierarchy.
func jailerArguments(c *cell.Cell, program string, uid int) []string {
	return append([]string{
		"--id", c.ID, "--exec-file", program, "--chroot-base-dir", c.Dir,
		"--uid", strconv.Itoa(uid), "--gid", strconv.Itoa(uid),
		"--resource-limit", "no-file=" + strconv.Itoa(maxOpenFiles), "--",
	}, ownArguments...)
}

// maxOpenFiles allows for a descriptor or two for each of 32 processors. It is low so that no host's
// own limit is lower, since the jailer may lack the right to raise that.
const maxOpenFiles = 128

// startJailed returns Firecracker's working folder, relative to the cell's.
func (b *Backend) startJailed(c *cell.Cell, spec vmm.Spec, files shared) (string, error) {
	program, err := filepath.EvalSymlinks(b.program) // the jailer names the jail after the real file
	if err != nil {
		return "", err
	}
	home := filepath.Join(filepath.Base(program), c.ID, "root")
	root := filepath.Join(c.Dir, home)
	if err := os.MkdirAll(root, 0o700); err != nil {
		return "", err
	}
	err = c.StartKept(func(uid int) (*exec.Cmd, error) {
		command := exec.Command(b.jailer, jailerArguments(c, program, uid)...)
		command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS}
		return command, mountFiles(root, files)
	})
	if err != nil {
		return "", err
	}
	// Firecracker has no guest until its API is told of one.
	if err := c.Limit(b.cgroups, spec.Quota()); err != nil {
		return "", err
	}
	// The jail's own path is too long for a socket address, even from the cell's folder.
	return "jail", os.Symlink(home, filepath.Join(c.Dir, "jail"))
}

// mountFiles gives the calling thread a mount namespace, and shows the files in the jail there. Unlike
// links, mounts cross file systems and can be read-only, and these end with the VM however it ends.
func mountFiles(root string, files shared) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_SLAVE|unix.MS_REC, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	// The jail holds a program and /dev/kvm, which a home folder's mount options may forbid.
	if err := bind(root, root, unix.MS_NOSUID); err != nil {
		return err
	}
	const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	for flags, group := range map[uintptr]map[string]string{inert | unix.MS_RDONLY: files.readable, inert: files.writable} {
		for name, source := range group {
			target := filepath.Join(root, name)
			if err := os.WriteFile(target, nil, 0o600); err != nil {
				return err
			}
			if err := bind(source, target, flags); err != nil {
				return err
			}
		}
	}
	return nil
}

func bind(source, target string, flags uintptr) error {
	err := unix.Mount(source, target, "", unix.MS_BIND, "")
	if err == nil {
		err = unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|flags, "")
	}
	if err != nil {
		return fmt.Errorf("showing %s in the jail: %w", source, err)
	}
	return nil
}

// startUnjailed returns Firecracker's working folder, relative to the cell's.
func (b *Backend) startUnjailed(c *cell.Cell, files shared) (string, error) {
	const home = "vm"
	dir := filepath.Join(c.Dir, home)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	for _, group := range []map[string]string{files.readable, files.writable} {
		for name, source := range group {
			if err := os.Symlink(source, filepath.Join(dir, name)); err != nil {
				return "", err
			}
		}
	}
	return home, c.Start(func(int) (*exec.Cmd, error) {
		command := exec.Command(b.program, append([]string{"--id", c.ID}, ownArguments...)...)
		command.Dir = dir
		return command, cell.HideFiles(
			slices.AppendSeq([]string{b.program}, maps.Values(files.readable)),
			slices.AppendSeq([]string{dir, vmm.KVMDevice}, maps.Values(files.writable)))
	})
}
