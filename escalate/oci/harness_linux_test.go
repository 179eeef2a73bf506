package oci

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
)

// patience is how long a test waits for what should take a moment.
const patience = time.Minute

// testConfig never names the host's containerd: tests use only one that they started.
func testConfig(t testing.TB) Config {
	t.Helper()
	if os.Geteuid() != 0 {
		testenv.Missing(t, "starting containerd needs root")
	}
	for _, program := range []string{"containerd", "runc", "runsc"} {
		if _, err := findProgram("", program); err != nil {
			testenv.Missing(t, "%v", err)
		}
	}
	config := Config{Containerd: Private, DataDir: t.TempDir(), StateDir: t.TempDir()}
	if err := config.withDefaults().allowPrivate(); err != nil {
		t.Fatal(err)
	}
	return config
}

// newDriver also checks, when the test ends, that closing the driver leaves nothing.
func newDriver(t testing.TB, config Config) *Driver {
	t.Helper()
	store := image.NewStore(image.DefaultDir(), nil)
	for _, name := range []string{image.Default, image.Tools} {
		if _, err := store.Get(name); err != nil {
			testenv.Missing(t, "%v", err)
		}
	}
	d := New(config, store)
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
		if d.instance != nil {
			eventually(t, "nothing is left after Close", func() []string { return traces(d.instance.ID, d.config.StateDir) })
		}
		_ = store.Close()
	})
	return d
}

func eachTier(t *testing.T, test func(*testing.T, *Sandbox)) {
	d := newDriver(t, testConfig(t))
	for _, s := range []*Sandbox{d.Container(), d.GVisor()} {
		t.Run(s.Tier().String(), func(t *testing.T) { test(t, s) })
	}
}

func command(name string, argv ...string) *runtime.Job {
	return &runtime.Job{Call: runtime.Call{Tool: "test", Command: &runtime.Command{Image: name, Argv: argv}, Limits: runtime.DefaultLimits()}}
}

func shell(script string) *runtime.Job { return command(image.Tools, "sh", "-c", script) }

// output runs a call that must succeed.
func output(t testing.TB, s *Sandbox, call *runtime.Job) string {
	t.Helper()
	result, err := runtime.Once(t.Context(), s, call)
	if err != nil {
		t.Fatal(err)
	}
	if result.ExitCode != 0 {
		t.Fatalf("exit status %d\nstdout: %s\nstderr: %s", result.ExitCode, result.Stdout, result.Stderr)
	}
	return string(result.Stdout)
}

// eventually waits until objections returns none.
func eventually(t testing.TB, want string, objections func() []string) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		left := objections()
		if len(left) == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("want: %s; got:\n%s", want, strings.Join(left, "\n"))
		}
	}
}

// traces lists the processes, mounts, cgroups and folders on the host that have the name in theirs.
// It looks in its own way, so that it does not share a blind spot with the code that cleans up.
func traces(name, stateDir string) (found []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		cmdline, _ := os.ReadFile(process + "/cmdline")
		cgroups, _ := os.ReadFile(process + "/cgroup")
		if len(cmdline) > 0 && strings.Contains(string(cmdline)+string(cgroups), name) {
			found = append(found, fmt.Sprintf("process %q", cmdline))
		}
	}
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		if strings.Contains(line, name) {
			found = append(found, "mount "+line)
		}
	}
	for _, parent := range []string{cgroupRoot, cgroupRoot + "/*", runDir, runDir + "/*/*/*", stateDir, stateDir + "/*", "/run/containerd/runc/*"} {
		paths, _ := filepath.Glob(parent + "/" + name + "*")
		found = append(found, paths...)
	}
	return found
}

// records lists what containerd has in the link's namespace for containers whose ids have the prefix.
func records(t testing.TB, l *link, prefix string) (found []string) {
	t.Helper()
	containers, err := l.client.ContainerService().List(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	for _, container := range containers {
		if container.SnapshotKey != "" {
			t.Errorf("%s has the snapshot %s", container.ID, container.SnapshotKey)
		}
		if strings.HasPrefix(container.ID, prefix) {
			found = append(found, "container "+container.ID)
		}
	}
	return found
}

// hostContainerd stands for the containerd of a host: the driver is only given its socket.
type hostContainerd struct {
	t      testing.TB
	dir    string
	daemon *daemon
}

func startHostContainerd(t testing.TB) *hostContainerd {
	t.Helper()
	// A test's own folder is too long a path for a socket.
	dir, err := os.MkdirTemp("", "ctd")
	if err != nil {
		t.Fatal(err)
	}
	h := &hostContainerd{t: t, dir: dir}
	t.Cleanup(func() {
		h.daemon.stop()
		_ = os.RemoveAll(dir)
	})
	h.restart()
	return h
}

func (h *hostContainerd) restart() {
	h.t.Helper()
	h.daemon.stop()
	var err error
	if h.daemon, err = startDaemon(context.Background(), h.dir); err != nil {
		h.t.Fatal(err)
	}
}

func (h *hostContainerd) link() *link {
	h.t.Helper()
	l, err := dial(context.Background(), daemonSocket(h.dir), "cordon")
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(l.close)
	return l
}

// signal is a Command's Stdout that tells when the program has written something.
type signal chan struct{}

func (s signal) Write(p []byte) (int, error) {
	select {
	case s <- struct{}{}:
	default:
	}
	return len(p), nil
}

// running starts the call, which must print something, and returns once it has.
func running(t testing.TB, s *Sandbox, call *runtime.Job) <-chan error {
	t.Helper()
	started, ended := make(signal, 1), make(chan error, 1)
	call.Stdout = started
	go func() {
		result, err := runtime.Once(t.Context(), s, call)
		if err == nil && result.ExitCode != 0 {
			err = fmt.Errorf("exit status %d: %s", result.ExitCode, result.Stderr)
		}
		ended <- err
	}()
	select {
	case <-started:
	case err := <-ended:
		t.Fatalf("the call ended early: %v", err)
	}
	return ended
}
