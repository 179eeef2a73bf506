package vm

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/guest/agent/vm/handshake"
)

const (
	hostname = "cordon"
	rootDisk = "/dev/vda"
	// deviceWait is how long a device may take to appear after its driver has loaded.
	deviceWait = 30 * time.Second
	plain      = unix.MS_NOSUID | unix.MS_NODEV
)

type mount struct {
	source, target, kind string
	flags                uintptr
	options              string
}

// layers put the image under a throw-away overlay. Everything that the call can write, /dev/shm
// included, is in the one tmpfs "scratch", whose size is the disk limit.
var layers = []mount{
	{rootDisk, "/image", "ext4", unix.MS_RDONLY | plain, ""},
	{"scratch", "/scratch", "tmpfs", plain, "mode=755"},
}

var tree = []mount{
	{"overlay", "/root", "overlay", plain | unix.MS_NOATIME, "lowerdir=/image,upperdir=/scratch/upper,workdir=/scratch/work"},
	{"/dev", "/root/dev", "", unix.MS_MOVE, ""},
	{"/scratch/shm", "/root" + scratchHandle, "", unix.MS_BIND, ""},
	{"devpts", "/root/dev/pts", "devpts", unix.MS_NOSUID | unix.MS_NOEXEC, "ptmxmode=666"},
	{"proc", "/root/proc", "proc", plain | unix.MS_NOEXEC, ""},
	{"sysfs", "/root/sys", "sysfs", plain | unix.MS_NOEXEC, ""},
	{"cgroup2", "/root" + cgroupRoot, "cgroup2", plain | unix.MS_NOEXEC, ""},
	// The inputs have a limit of their own, so they stay out of the scratch space.
	{"inputs", "/root/in", "tmpfs", plain, "mode=755,size=100%"},
}

// sysctls take away the usual routes from the call's user to the guest's kernel. The boundary is
// the VM, so a kernel that lacks one of the settings still boots.
var sysctls = map[string]string{
	"kernel/modules_disabled":          "1",
	"kernel/dmesg_restrict":            "1",
	"kernel/kptr_restrict":             "2",
	"kernel/unprivileged_bpf_disabled": "1",
	"kernel/io_uring_disabled":         "2",
	"user/max_user_namespaces":         "0",
	// Killing a call for its memory is routine, and the list of tasks is slow on a serial console.
	"vm/oom_dump_tasks": "0",
}

// boot leaves the process in the image's file tree.
func boot(settings handshake.Settings) error {
	if err := mountAll(mount{"dev", "/dev", "devtmpfs", unix.MS_NOSUID, ""}); err != nil {
		return err
	}
	for _, name := range settings.Modules {
		if err := loadModule("/" + name); err != nil {
			return fmt.Errorf("loading %s: %w", name, err)
		}
	}
	if err := retry(func() error { return unix.Access(rootDisk, unix.F_OK) }); err != nil {
		return fmt.Errorf("no root disk; the kernel needs ACPI, virtio_mmio and virtio_blk: %w", err)
	}
	if err := enterImage(); err != nil {
		return err
	}
	for name, value := range sysctls {
		_ = os.WriteFile("/proc/sys/"+name, []byte(value), 0)
	}
	return errors.Join(nameThings(), raiseLoopback(), makeCgroup())
}

func loadModule(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return errors.Join(unix.InitModule(data, ""), os.Remove(path))
}

func retry(attempt func() error) error {
	for deadline := time.Now().Add(deviceWait); ; time.Sleep(2 * time.Millisecond) {
		if err := attempt(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func mountAll(mounts ...mount) error {
	for _, m := range mounts {
		if err := os.MkdirAll(m.target, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(m.source, m.target, m.kind, m.flags, m.options); err != nil {
			return fmt.Errorf("mounting %s on %s: %w", m.source, m.target, err)
		}
	}
	return nil
}

func enterImage() error {
	const everyone = os.ModeSticky | 0o777
	if err := mountAll(layers...); err != nil {
		return err
	}
	err := errors.Join(
		os.Mkdir("/scratch/upper", 0o755), os.Mkdir("/scratch/work", 0o700),
		os.Mkdir("/scratch/shm", 0o755), os.Chmod("/scratch/shm", everyone),
		os.Symlink("/proc/self/fd", "/dev/fd"), os.Symlink("fd/0", "/dev/stdin"),
		os.Symlink("fd/1", "/dev/stdout"), os.Symlink("fd/2", "/dev/stderr"),
	)
	if err != nil {
		return err
	}
	if err := mountAll(tree...); err != nil {
		return err
	}
	// An initramfs cannot be pivoted away from, so the new root is moved over it.
	return errors.Join(
		os.Chdir("/root"), unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot("."), os.Chdir("/"),
		os.MkdirAll("/tmp", 0o755), os.Chmod("/tmp", everyone),
	)
}

// nameThings gives the machine and its user the names that ordinary programs look up.
func nameThings() error {
	if err := errors.Join(unix.Sethostname([]byte(hostname)), os.MkdirAll("/etc", 0o755)); err != nil {
		return err
	}
	passwd, _ := os.ReadFile("/etc/passwd")
	group, _ := os.ReadFile("/etc/group")
	for path, text := range map[string]string{
		"/etc/hostname": hostname + "\n",
		"/etc/hosts":    "127.0.0.1 localhost " + hostname + "\n::1 localhost\n",
		// The first entry for an id wins, whatever else the image has.
		"/etc/passwd": fmt.Sprintf("user:x:%d:%[1]d::/work:/bin/sh\n%s", user, passwd),
		"/etc/group":  fmt.Sprintf("user:x:%d:\n%s", user, group),
	} {
		_ = os.Remove(path) // it may be a link to nowhere
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return os.NewSyscallError("raising lo", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}
