package oci

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/sandboxtest"
)

func TestContract(t *testing.T) {
	eachTier(t, func(t *testing.T, s *Sandbox) {
		sandboxtest.Run(t, s, sandboxtest.Options{Image: image.Default, Python: true, Node: true,
			Another: func(t *testing.T) (runtime.Sandbox, func() []string) {
				d := newDriver(t, testConfig(t))
				return map[runtime.Tier]*Sandbox{runtime.Container: d.Container(), runtime.GVisor: d.GVisor()}[s.Tier()],
					func() []string { return sandboxTraces(t, d) }
			},
		})
	})
}

func python(source string) *runtime.Job { return command(image.Default, "python3", "-c", source) }

// table reads lines of "key: value".
func table(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		values[key] = strings.Join(strings.Fields(value), " ")
	}
	return values
}

func expect(t *testing.T, text string, want map[string]string) {
	t.Helper()
	got := table(text)
	for key, value := range want {
		if got[key] != value {
			t.Errorf("%s: got %q, want %q", key, got[key], value)
		}
	}
}

func TestInsideHasNoPrivileges(t *testing.T) {
	eachTier(t, func(t *testing.T, s *Sandbox) {
		const none = "0000000000000000"
		expect(t, output(t, s, python(`
import ctypes, os
print(open("/proc/self/status").read())
print("ids:", *os.getresuid(), *os.getresgid(), *[g for g in os.getgroups() if g != 65534])
print("no_new_privs:", ctypes.CDLL(None).prctl(39, 0, 0, 0, 0))
try: os.setuid(0)
except PermissionError: print("setuid: refused")`)), map[string]string{
			"ids":    "65534 65534 65534 65534 65534 65534",
			"CapInh": none, "CapPrm": none, "CapEff": none, "CapBnd": none,
			"Seccomp": "2", "no_new_privs": "1", "setuid": "refused",
		})
	})
}

// ENOSYS shows that the filter refused the call: the kernel would allow it, or answer EPERM.
func TestInsideSystemCallsAreFiltered(t *testing.T) {
	calls := map[string][]int{
		"mount": {unix.SYS_MOUNT}, "ptrace": {unix.SYS_PTRACE, unix.PTRACE_TRACEME}, "unshare": {unix.SYS_UNSHARE, unix.CLONE_NEWUSER},
		"clone a user namespace": {unix.SYS_CLONE, unix.CLONE_NEWUSER | int(unix.SIGCHLD)}, "clone3": {unix.SYS_CLONE3},
		"setns": {unix.SYS_SETNS}, "chroot": {unix.SYS_CHROOT}, "bpf": {unix.SYS_BPF}, "keyctl": {unix.SYS_KEYCTL},
		"io_uring": {unix.SYS_IO_URING_SETUP}, "userfaultfd": {unix.SYS_USERFAULTFD}, "mknodat": {unix.SYS_MKNODAT},
		"netlink": {unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW}, "packet": {unix.SYS_SOCKET, unix.AF_PACKET, unix.SOCK_RAW},
		"vsock": {unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM},
		"sctp":  {unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_SEQPACKET}, "dccp": {unix.SYS_SOCKET, unix.AF_INET6, unix.SOCK_DCCP},
	}
	source := "import ctypes, errno\nlibc = ctypes.CDLL(None, use_errno=True)\n" +
		"def attempt(name, *args): print(name + ':', 'ran' if libc.syscall(*map(ctypes.c_long, args + (0,) * 5)) >= 0 else errno.errorcode[ctypes.get_errno()])\n" +
		fmt.Sprintf("attempt('getpid', %d)\n", unix.SYS_GETPID)
	want := map[string]string{"getpid": "ran"}
	for name, kind := range map[string]int{"tcp": unix.SOCK_STREAM, "udp": unix.SOCK_DGRAM} {
		source += fmt.Sprintf("attempt(%q, %d, %d, %d)\n", name, unix.SYS_SOCKET, unix.AF_INET, kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
		want[name] = "ran"
	}
	for name, args := range calls {
		source += fmt.Sprintf("attempt(%q, *%s)\n", name, strings.ReplaceAll(fmt.Sprint(args), " ", ","))
		want[name] = "ENOSYS"
	}
	eachTier(t, func(t *testing.T, s *Sandbox) { expect(t, output(t, s, python(source)), want) })
}

func TestInsideWritesFailAndScratchIsNoexec(t *testing.T) {
	eachTier(t, func(t *testing.T, s *Sandbox) {
		want := map[string]string{"root": "ro", "/sys": "", "kallsyms": "0", "sysctl": "refused"}
		for _, dir := range []string{"/", "/etc", "/usr/bin", "/var/tmp", "/run", "/in", "/.cordon", "/dev", "/mnt"} {
			want[dir] = "refused"
		}
		for _, dir := range []string{"/work", "/out", "/tmp", "/dev/shm"} {
			want[dir] = "written not run"
		}
		if s.Tier() == runtime.GVisor {
			// gVisor always mounts a /sys of its own making.
			delete(want, "/sys")
		}
		expect(t, output(t, s, shell(`
			for dir in / /etc /usr/bin /var/tmp /run /in /.cordon /dev /mnt /work /out /tmp /dev/shm; do
				if cp /bin/true $dir/probe; then echo $dir: written $($dir/probe && echo and run || echo not run); else echo $dir: refused; fi
			done
			echo root: $(awk '$2 == "/" { print substr($4, 1, 2) }' /proc/mounts)
			echo /sys: $(find /sys -mindepth 1 -maxdepth 1)
			echo kallsyms: $(cat /proc/kallsyms | wc -c)
			echo x > /proc/sys/kernel/hostname || echo sysctl: refused`)), want)
	})
}

func TestInsideHasNoNetwork(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	eachTier(t, func(t *testing.T, s *Sandbox) {
		expect(t, output(t, s, python(fmt.Sprintf(`
import socket
print("devices:", *[line.split(":")[0].strip() for line in open("/proc/net/dev") if ":" in line and int(line.split()[1]) >= 0 and not line.strip().startswith(("sit0", "tunl0", "ip6tnl0"))])
try: socket.create_connection(("127.0.0.1", %d), 30)
except ConnectionRefusedError: print("host: refused")`, listener.Addr().(*net.TCPAddr).Port))),
			map[string]string{"devices": "lo", "host": "refused"})
	})
}

func TestOnlyGVisorHasItsOwnKernel(t *testing.T) {
	host, err := os.ReadFile("/proc/version")
	if err != nil {
		t.Fatal(err)
	}
	eachTier(t, func(t *testing.T, s *Sandbox) {
		inside := output(t, s, shell("cat /proc/version"))
		if shared := inside == string(host); shared != (s.Tier() == runtime.Container) {
			t.Errorf("the host runs %q, and the sandbox %q", host, inside)
		}
	})
}

func TestLimitsReachTheCgroup(t *testing.T) {
	eachTier(t, func(t *testing.T, s *Sandbox) {
		call := shell("echo started; exec sleep 600")
		call.Limits.Memory, call.Limits.CPUs, call.Limits.Processes = 100*runtime.MiB, 0.5, 20
		running(t, s, call)
		resources := blueprint{gvisor: s.Tier() == runtime.GVisor, size: size{memory: 100 * runtime.MiB, cpus: 0.5, processes: 20}}.resources()
		memory, pids := fmt.Sprint(*resources.Memory.Limit), fmt.Sprint(*resources.Pids.Limit)
		want := map[string]string{"memory/%s/memory.limit_in_bytes": memory, "cpu/%s/cpu.cfs_quota_us": "50000", "pids/%s/pids.max": pids}
		if cgroupV2() {
			want = map[string]string{"%s/memory.max": memory, "%s/cpu.max": "50000 100000", "%s/pids.max": pids}
		}
		id := s.driver.instance.containerID(s.driver.serial.Load())
		for pattern, value := range want {
			path := filepath.Join(cgroupRoot, fmt.Sprintf(pattern, id))
			if got, err := os.ReadFile(path); strings.TrimSpace(string(got)) != value {
				t.Errorf("%s holds %q (%v), want %s", path, got, err, value)
			}
			if members, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cgroup.procs")); len(members) == 0 {
				t.Errorf("no process is under %s", path)
			}
		}
	})
}

func TestOutOfMemoryIsReported(t *testing.T) {
	eachTier(t, func(t *testing.T, s *Sandbox) {
		// tail keeps a line whole, and this one ends by itself if the limit does not hold.
		call := shell("echo before; head -c 1000M /dev/zero | tail")
		call.Limits.Memory = 64 * runtime.MiB
		result, err := runtime.Once(t.Context(), s, call)
		if err != nil || result.Killed != runtime.KilledMemory || string(result.Stdout) != "before\n" {
			t.Fatalf("got %.200v, %v; want a kill for memory that keeps the output", result, err)
		}
	})
}

func TestMountsAreReadOnlyAndReadAsTheirOwner(t *testing.T) {
	eachTier(t, func(t *testing.T, s *Sandbox) {
		for _, owner := range []int{0, 1000} {
			dir := t.TempDir()
			below := filepath.Join(dir, "below")
			if err := errors.Join(os.Mkdir(below, 0o755), unix.Mount("tmpfs", below, "tmpfs", 0, "mode=777")); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = unix.Unmount(below, unix.MNT_DETACH) })
			if err := errors.Join(
				os.WriteFile(dir+"/private", []byte("mine"), 0o600), os.Chown(dir+"/private", owner, owner),
				os.WriteFile(dir+"/foreign", []byte("theirs"), 0o600), os.Chown(dir+"/foreign", 2000, 2000),
				os.WriteFile(below+"/file", []byte("nested"), 0o666), os.Chown(dir, owner, owner), os.Chmod(dir, 0o700),
			); err != nil {
				t.Fatal(err)
			}
			call := shell(`cd /mnt/docs
				for file in private foreign below/file; do echo $file: $(cat $file || echo refused); done
				for file in private new below/new; do echo write $file: $( (echo x > $file) || echo refused); done`)
			call.Mounts = []runtime.Mount{{Source: dir, Target: "/mnt/docs"}}
			expect(t, output(t, s, call), map[string]string{
				"private": "mine", "foreign": "refused", "below/file": "nested",
				"write private": "refused", "write new": "refused", "write below/new": "refused",
			})
			if _, err := os.Stat(below + "/file"); err != nil {
				t.Errorf("the host lost its own mount: %v", err)
			}
		}
	})
}

func TestSocketsInAMountAreOutOfReach(t *testing.T) {
	eachTier(t, func(t *testing.T, s *Sandbox) {
		dir := t.TempDir()
		listener, err := net.Listen("unix", dir+"/s")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = listener.Close() }()
		call := python(`
import os, socket
print("seen:", *os.listdir("/mnt/0"))
try: socket.socket(socket.AF_UNIX).connect("/mnt/0/s")
except OSError: print("socket: refused")`)
		call.Mounts = []runtime.Mount{{Source: dir, Target: "/mnt/0"}}
		expect(t, output(t, s, call), map[string]string{"seen": "s", "socket": "refused"})
	})
}

func TestAWaitingSandboxSeesTheFolderAsItIsNow(t *testing.T) {
	eachTier(t, func(t *testing.T, s *Sandbox) {
		dir := filepath.Join(t.TempDir(), "root")
		call := shell("cat /mnt/0/file")
		call.Mounts = []runtime.Mount{{Source: dir, Target: "/mnt/0"}}
		if err := errors.Join(os.Mkdir(dir, 0o755), s.Fill(t.Context(), call), os.WriteFile(dir+"/file", []byte("added"), 0o644)); err != nil {
			t.Fatal(err)
		}
		if got := output(t, s, call); got != "added" {
			t.Errorf("got %q from a file that was added later", got)
		}
		if err := errors.Join(os.Rename(dir, dir+".old"), os.Mkdir(dir, 0o755), os.WriteFile(dir+"/file", []byte("replaced"), 0o644)); err != nil {
			t.Fatal(err)
		}
		if got := output(t, s, call); got != "replaced" {
			t.Errorf("got %q from a folder that was replaced", got)
		}
	})
}
