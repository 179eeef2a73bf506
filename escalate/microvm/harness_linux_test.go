package microvm

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/sandboxtest"
)

// The tests use the kernel, the default image and the snapshots of `cordon setup`, and a state
// folder of their own.

func newSandbox(t testing.TB, config Config) *Sandbox {
	store := image.NewStore(image.DefaultDir(), nil)
	s := New(config, store)
	t.Cleanup(func() { _, _ = s.Close(), store.Close() })
	return s
}

// usable returns config with a fresh state folder, or skips. Only QEMU can run on every host.
func usable(t testing.TB, config Config) Config {
	t.Helper()
	config.StateDir = t.TempDir()
	if err := newSandbox(t, config).Check(t.Context(), shell("")); err != nil {
		if config.VMM == QEMU {
			testenv.Missing(t, "%v", err)
		}
		t.Skipf("Firecracker cannot run here: %v", err)
	}
	return config
}

func onEachBackend(t *testing.T, test func(*testing.T, Config)) {
	for _, vmm := range []string{QEMU, Firecracker} {
		t.Run(vmm, func(t *testing.T) { test(t, usable(t, Config{VMM: vmm})) })
	}
}

func shell(script string) *runtime.Job { return sandboxtest.Shell(image.Default, script) }

func output(t testing.TB, s *Sandbox, call *runtime.Job) string {
	t.Helper()
	result, err := runtime.Once(t.Context(), s, call)
	if err != nil {
		t.Fatal(err)
	}
	if result.ExitCode != 0 {
		t.Fatalf("exit code %d: %s", result.ExitCode, result.Stderr)
	}
	return string(result.Stdout)
}

func (s *Sandbox) snapshotKeyOf(ctx context.Context, call *runtime.Job) (string, error) {
	p, err := s.planOf(ctx, call)
	if err != nil {
		return "", err
	}
	return p.snapshotKey()
}

// heldCall is a call whose program is running, and ends when it is released.
type heldCall struct {
	stdin io.WriteCloser
	done  chan error
}

func hold(ctx context.Context, s *Sandbox) (*heldCall, error) {
	stdin, feed := io.Pipe()
	lines, stdout := io.Pipe()
	call := shell("echo running; cat >/dev/null")
	call.Stream, call.Stdout, call.Limits.Timeout = stdin, stdout, time.Hour
	held := &heldCall{feed, make(chan error, 1)}
	go func() {
		result, err := runtime.Once(ctx, s, call)
		if err == nil && result.ExitCode != 0 {
			err = fmt.Errorf("exit code %d", result.ExitCode)
		}
		_, _ = stdout.CloseWithError(err), stdin.Close()
		held.done <- err
	}()
	_, err := bufio.NewReader(lines).ReadString('\n')
	return held, err
}

func mustHold(ctx context.Context, t *testing.T, s *Sandbox) *heldCall {
	t.Helper()
	held, err := hold(ctx, s)
	if err != nil {
		t.Fatal(err)
	}
	return held
}

func (h *heldCall) release() error {
	_ = h.stdin.Close()
	return <-h.done
}

// status returns a field of a process's or thread's status, or "" if it is gone.
func status(pid any, field string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%v/status", pid))
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+field+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Join(strings.Fields(line), " ")
}

// running is false for a zombie too: nobody may be left to reap an orphan.
func running(pid int) bool {
	state := status(pid, "State")
	return state != "" && state[0] != 'Z'
}

func childrenOf(parent int) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && status(pid, "PPid") == strconv.Itoa(parent) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// vmmsOf leaves out the shells that keep jailed VMs' PID namespaces.
func vmmsOf(parent int) []int {
	return slices.DeleteFunc(childrenOf(parent), func(pid int) bool {
		return strings.HasSuffix(status(pid, "NSpid"), " 1") && status(pid, "Uid") == "0 0 0 0"
	})
}

func onlyVMMOf(t *testing.T, parent int) int {
	t.Helper()
	pids := vmmsOf(parent)
	if len(pids) != 1 {
		t.Fatalf("process %d has the children %v, want one VMM", parent, pids)
	}
	return pids[0]
}

// cells returns the names of the VMs' folders, which hold their jails and sockets.
func cells(config Config) (ids []string) {
	entries, _ := os.ReadDir(filepath.Join(config.StateDir, "vms"))
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

func cgroupsOf(id string) []string {
	v1, _ := filepath.Glob("/sys/fs/cgroup/*/" + id)
	v2, _ := filepath.Glob("/sys/fs/cgroup/" + id)
	return append(v1, v2...)
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// expectGone checks that nothing of one VM is left.
func expectGone(t *testing.T, config Config, id string, pid int) {
	t.Helper()
	eventually(t, "the VM's folder is gone", func() bool {
		_, err := os.Stat(filepath.Join(config.StateDir, "vms", id))
		return err != nil
	})
	eventually(t, "the VMM is gone", func() bool { return !running(pid) })
	if left := cgroupsOf(id); len(left) > 0 {
		t.Errorf("cgroups are left: %v", left)
	}
	if mounts, _ := os.ReadFile("/proc/self/mountinfo"); strings.Contains(string(mounts), id) {
		t.Errorf("mounts are left:\n%s", mounts)
	}
}
