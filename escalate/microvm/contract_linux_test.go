package microvm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/sandboxtest"
)

func TestContract(t *testing.T) {
	onEachBackend(t, func(t *testing.T, config Config) {
		config.Pool = 1
		s := newSandbox(t, config)
		if err := s.Fill(t.Context(), shell("")); err != nil {
			t.Fatal(err)
		}
		sandboxtest.Run(t, s, sandboxtest.Options{Image: image.Default, Python: true, Node: true, Sessions: true,
			Another: func(t *testing.T) (runtime.Sandbox, func() []string) {
				_ = s.Fill(t.Context(), shell("")) // Nothing else then starts a VMM.
				s.Settle()
				config, others := usable(t, config), childrenOf(os.Getpid())
				var ids []string
				return newSandbox(t, config), func() []string {
					traces := cells(config)
					ids = append(ids, traces...)
					for _, id := range ids {
						traces = append(traces, cgroupsOf(id)...)
					}
					for _, pid := range childrenOf(os.Getpid()) {
						if !slices.Contains(others, pid) {
							traces = append(traces, fmt.Sprint("process ", pid))
						}
					}
					return traces
				}
			},
		})
	})
}

func TestGuestMachine(t *testing.T) {
	onEachBackend(t, func(t *testing.T, config Config) {
		call := shell(`date +%s; uname -r; cat /sys/block/vda/ro /sys/bus/virtio/devices/*/device /sys/fs/cgroup/call/cpu.max`)
		call.Limits.CPUs = 0.5
		s := newSandbox(t, config)
		// The snapshot has to be old enough for its clock to be wrong.
		output(t, s, shell(":"))
		time.Sleep(3 * time.Second)

		before := time.Now().Unix()
		result, err := runtime.Once(t.Context(), s, call)
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(strings.TrimSpace(string(result.Stdout)), "\n")
		if len(lines) != 6 {
			t.Fatalf("stdout: %s\nstderr: %s", result.Stdout, result.Stderr)
		}
		// The guest is behind by the time that the greeting took, which is part of the wait for it.
		lag := int64(result.Usage.Acquire/time.Second)/4 + 1
		if now, _ := strconv.ParseInt(lines[0], 10, 64); now < before-lag || now > time.Now().Unix()+1 {
			t.Errorf("the guest's clock says %d, and the host's said %d", now, before)
		}
		if want := s.host.Load().kernel.Release; lines[1] != want {
			t.Errorf("the guest runs kernel %s, want %s", lines[1], want)
		}
		if lines[2] != "1" {
			t.Error("the root disk is writable")
		}
		const block, console, vsock = "0x0002", "0x0003", "0x0013"
		channel := map[string]string{QEMU: console, Firecracker: vsock}[config.VMM]
		if devices := min(lines[3], lines[4]) + " " + max(lines[3], lines[4]); devices != block+" "+channel {
			t.Errorf("the guest's devices are %s, want a disk and the channel", devices)
		}
		if lines[5] != "50000 100000" {
			t.Errorf("cpu.max is %q, want half a processor", lines[5])
		}
		if result.Sandbox.Backend != config.VMM {
			t.Errorf("the result names the back end %q", result.Sandbox.Backend)
		}
	})
}

func TestVMMIsConfined(t *testing.T) {
	onEachBackend(t, func(t *testing.T, config Config) {
		s := newSandbox(t, config)
		first, second := mustHold(t.Context(), t, s), mustHold(t.Context(), t, s)
		uids := map[string]bool{}
		for _, pid := range vmmsOf(os.Getpid()) {
			expectConfined(t, config, pid)
			uids[status(pid, "Uid")] = true
		}
		if os.Geteuid() == 0 && len(uids) != 2 {
			t.Errorf("two VMs have the uids %v", uids)
		}
		if err := errors.Join(first.release(), second.release()); err != nil {
			t.Error(err)
		}
	})
}

func expectConfined(t *testing.T, config Config, pid int) {
	t.Helper()
	proc := fmt.Sprintf("/proc/%d/", pid)
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(data))
	}
	if uids := status(pid, "Uid"); strings.Contains(" "+uids+" ", " 0 ") || status(pid, "CapEff") != "0000000000000000" {
		t.Errorf("the VMM has the uids %s and the capabilities %s", uids, status(pid, "CapEff"))
	}
	threads, _ := os.ReadDir(proc + "task")
	for _, thread := range threads {
		// KVM has workers in the kernel that count as the VMM's threads.
		name := status(thread.Name(), "Name")
		if mode := status(thread.Name(), "Seccomp"); mode != "2" && mode != "" && !strings.HasPrefix(name, "kvm-") {
			t.Errorf("thread %s has no seccomp filter", name)
		}
	}
	if config.VMM == QEMU && status(pid, "Seccomp_filters") < "2" {
		t.Error("QEMU lacks its own filter, or Cordon's")
	}
	if env := read(proc + "environ"); env != "" && env != "PWD=/\x00" {
		t.Errorf("the VMM has the environment %q", env)
	}
	links, _ := filepath.Glob(proc + "fd/*")
	for _, link := range links {
		target, _ := os.Readlink(link)
		info, err := os.Lstat(link) // the link's mode is the descriptor's
		if file, _ := os.Stat(link); err == nil && file != nil && file.Mode().IsRegular() && filepath.IsAbs(target) && info.Mode()&0o200 != 0 {
			t.Errorf("the VMM has %s open for writing", target)
		}
	}
	if os.Geteuid() != 0 || config.NoJailer {
		return
	}
	_, id, _ := strings.Cut(read(proc+"cgroup"), "/cordon-vm-")
	limited := map[string]bool{}
	for _, dir := range cgroupsOf("cordon-vm-" + id[:min(len(id), 16)]) {
		for _, file := range []string{"memory.max", "memory.limit_in_bytes", "pids.max", "cpu.max", "cpu.cfs_quota_us"} {
			value, _ := os.ReadFile(filepath.Join(dir, file))
			var n int64
			if _, err := fmt.Sscan(string(value), &n); err == nil && n > 0 && n < int64(4*runtime.GiB) {
				limited[file] = true
			}
		}
	}
	if len(limited) != 3 {
		t.Errorf("the VMM's cgroups set %v, want limits on memory, processes and processor time", limited)
	}
	if config.VMM != Firecracker {
		return
	}
	if _, err := os.Stat(proc + "root/etc"); err == nil {
		t.Error("Firecracker sees the host's root folder")
	}
	for _, name := range []string{"memory", "state", "root.ext4"} {
		if !strings.Contains(read(proc+"mountinfo"), " /"+name+" ro,") {
			t.Errorf("%s is not read-only in the jail", name)
		}
	}
	for _, space := range []string{"net", "pid", "mnt", "ipc"} {
		theirs, _ := os.Readlink(proc + "ns/" + space)
		if ours, _ := os.Readlink("/proc/self/ns/" + space); theirs == ours {
			t.Errorf("Firecracker shares the host's %s namespace", space)
		}
	}
}

func TestWithoutTheJailer(t *testing.T) {
	config := usable(t, Config{VMM: Firecracker, NoJailer: true})
	s := newSandbox(t, config)
	if got := output(t, s, shell("echo unjailed")); got != "unjailed\n" {
		t.Errorf("stdout = %q", got)
	}
	if found := finding(t, s, "jail"); found.Status != runtime.StatusWarning || !strings.Contains(found.Detail, "no chroot") {
		t.Errorf("doctor says %+v", found)
	}
}

func finding(t *testing.T, s *Sandbox, name string) runtime.Finding {
	t.Helper()
	for _, found := range s.Doctor(t.Context()) {
		if found.Name == name {
			return found
		}
	}
	t.Fatalf("doctor says nothing about %q", name)
	return runtime.Finding{}
}

func TestNoBackendRunsNothing(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	for fix, config := range map[string]Config{
		"microvm.qemu": {VMM: QEMU, QEMU: absent},
		`"qemu"`:       {VMM: "virtualbox"},
		// Without KVM the fix names QEMU, which is never taken unasked.
		"CORDON_VMM=qemu|microvm.firecracker": {Firecracker: absent},
	} {
		config.StateDir = t.TempDir()
		s := newSandbox(t, config)
		_, err := runtime.Once(t.Context(), s, shell("echo ran"))
		if !errors.Is(err, runtime.ErrTierUnavailable) || !errors.Is(s.Check(t.Context(), shell("")), runtime.ErrTierUnavailable) {
			t.Fatalf("%+v: the error is %v", config, err)
		}
		if either, or, _ := strings.Cut(fix, "|"); !strings.Contains(err.Error(), either) && (or == "" || !strings.Contains(err.Error(), or)) {
			t.Errorf("%q does not name %s", err, fix)
		}
		s.Warm(t.Context())
		if len(cells(config)) > 0 || len(childrenOf(os.Getpid())) > 0 {
			t.Error("something was started")
		}
	}
}

func TestMissingKernelNamesSetup(t *testing.T) {
	config := usable(t, Config{VMM: QEMU})
	config.DataDir = t.TempDir()
	s := newSandbox(t, config)
	if err := s.Check(t.Context(), shell("")); !errors.Is(err, runtime.ErrTierUnavailable) || !strings.Contains(err.Error(), "cordon setup") {
		t.Errorf("the error is %v", err)
	}
	if found := finding(t, s, "guest kernel"); found.Status != runtime.StatusMissing || found.Fix == "" {
		t.Errorf("doctor says %+v", found)
	}
}

func TestOnlyLargerLimitsNeedAnotherSnapshot(t *testing.T) {
	s := newSandbox(t, usable(t, Config{VMM: QEMU}))
	key := func(limits runtime.Limits) string {
		call := shell("")
		call.Limits = limits.Or(runtime.DefaultLimits())
		key, err := s.snapshotKeyOf(t.Context(), call)
		if err != nil {
			t.Fatal(err)
		}
		return key
	}
	usual := key(runtime.Limits{})
	if key(sandboxtest.Limits()) != usual || key(runtime.Limits{Timeout: time.Hour, Processes: 4096}) != usual {
		t.Error("a call that fits the usual guest gets a snapshot of its own")
	}
	if key(runtime.Limits{Memory: 4 * runtime.GiB}) == usual {
		t.Error("a call with more memory shares the usual guest")
	}
}
