package oci

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cordon/cordon/escalate/internal/claim"
	"github.com/cordon/cordon/runtime"
)

var churnCalls = flag.Int("calls", 40, "the number of calls in TestChurnLeavesNothing, for each tier")

// eachContainerd runs the test with a private containerd, where host is nil, and with a host's.
func eachContainerd(t *testing.T, test func(t *testing.T, config Config, host *hostContainerd)) {
	t.Run("private", func(t *testing.T) { test(t, testConfig(t), nil) })
	t.Run("host", func(t *testing.T) {
		config := testConfig(t)
		host := startHostContainerd(t)
		config.Containerd = daemonSocket(host.dir)
		test(t, config, host)
	})
}

// sandboxTraces lists what the driver's sandboxes have on the host and in containerd.
func sandboxTraces(t *testing.T, d *Driver) []string {
	l, err := d.instance.connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return append(traces(d.instance.ID+"-", d.config.StateDir), records(t, l, d.instance.ID)...)
}

func TestOneCallLeavesNoPool(t *testing.T) {
	eachTier(t, func(t *testing.T, s *Sandbox) {
		before := s.driver.serial.Load()
		output(t, s, shell("true"))
		eventually(t, "the sandbox is destroyed", func() []string { return sandboxTraces(t, s.driver) })
		if started := s.driver.serial.Load() - before; started != 1 {
			t.Errorf("one call started %d sandboxes", started)
		}
	})
}

func TestRunscTellsTheFirstSandboxFromTheTenth(t *testing.T) {
	d := newDriver(t, testConfig(t))
	for _, serial := range []int64{1, 10} {
		d.serial.Store(serial - 1)
		running(t, d.GVisor(), shell("echo started; exec sleep 600"))
	}
	runsc, _ := d.GVisor().findRuntime()
	root := filepath.Join(d.instance.runDir(), "runsc", d.config.Namespace)
	for _, serial := range []int64{1, 10} {
		id := d.instance.containerID(serial)
		if state, err := exec.Command(runsc, "--root", root, "state", id).CombinedOutput(); err != nil || !strings.Contains(string(state), `"`+id+`"`) {
			t.Errorf("%s: %v: %s", id, err, state)
		}
	}
}

func TestWarmFillsThePool(t *testing.T) {
	d := newDriver(t, testConfig(t))
	d.Container().Warm(t.Context())
	if waiting := records(t, d.instance.link, ""); len(waiting) != 2 {
		t.Fatalf("waiting: %v, want 2", waiting)
	}
	// With runc out of reach, only a sandbox that was already there can answer.
	d.config.Runc = "/nonexistent"
	if got := output(t, d.Container(), shell("echo pooled")); got != "pooled\n" {
		t.Errorf("got %q", got)
	}
}

func TestContainerdRestartsMidCall(t *testing.T) {
	eachContainerd(t, func(t *testing.T, config Config, host *hostContainerd) {
		d := newDriver(t, config)
		for _, s := range []*Sandbox{d.Container(), d.GVisor()} {
			ended := running(t, s, shell("echo started; exec sleep 600"))
			if host != nil {
				host.restart()
			} else {
				d.instance.mu.Lock()
				_ = d.instance.daemon.process.Kill()
				d.instance.mu.Unlock()
			}
			if err := <-ended; !errors.Is(err, runtime.ErrToolFailed) || !strings.Contains(err.Error(), "containerd stopped or restarted") {
				t.Fatalf("%s: got %v", s.Tier(), err)
			}
			if got := output(t, s, shell("echo next")); got != "next\n" {
				t.Errorf("%s: the next call printed %q", s.Tier(), got)
			}
			eventually(t, "both sandboxes are destroyed", func() []string { return sandboxTraces(t, d) })
		}
	})
}

func TestChurnLeavesNothing(t *testing.T) {
	config := testConfig(t)
	host := startHostContainerd(t)
	config.Containerd = daemonSocket(host.dir)
	d := newDriver(t, config)
	folder := t.TempDir()
	for _, s := range []*Sandbox{d.Container(), d.GVisor()} {
		jobs := make(chan int, *churnCalls)
		for i := range *churnCalls {
			jobs <- i
		}
		close(jobs)
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() {
				for i := range jobs {
					// The first half starts its own sandboxes, and the second draws on the pool.
					if i == *churnCalls/2 {
						s.pool.Stock()
					}
					if err := churn(t.Context(), s, i, folder); err != nil {
						t.Errorf("%s, call %d: %v", s.Tier(), i, err)
					}
				}
			})
		}
		workers.Wait()
		s.pool.Close()
	}
	// Closing the driver would sweep up after a teardown that failed, so this comes first.
	eventually(t, "every sandbox is destroyed", func() []string { return sandboxTraces(t, d) })
	if d.dirty.Load() {
		t.Error("a start or a teardown failed")
	}
}

// churn makes one call, which finishes, fails, times out, or is cancelled at a random moment.
func churn(ctx context.Context, s *Sandbox, i int, folder string) error {
	call, status := shell("sleep 600 & exec sleep 600"), 0
	switch i % 5 {
	case 0:
		call = shell("cd /mnt/0")
		call.Mounts = []runtime.Mount{{Source: folder, Target: "/mnt/0"}}
	case 1:
		call, status = shell("sleep 600 & exit 3"), 3
	case 2:
		call.Limits.Timeout, status = 30*time.Millisecond, 137
	default:
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		time.AfterFunc(time.Duration(rand.New(rand.NewPCG(uint64(i), 0)).IntN(700))*time.Millisecond, cancel)
		if _, err := runtime.Once(ctx, s, call); !errors.Is(err, context.Canceled) {
			return fmt.Errorf("want a cancellation, got: %w", err)
		}
		return nil
	}
	result, err := runtime.Once(ctx, s, call)
	if err == nil && result.ExitCode != status {
		err = fmt.Errorf("exit status %d, want %d: %s", result.ExitCode, status, result.Stderr)
	}
	return err
}

const victimVariable = "CORDON_TEST_VICTIM"

// TestVictim is the process that TestRestartAfterKill kills, with full pools and calls under way.
func TestVictim(t *testing.T) {
	var config Config
	if json.Unmarshal([]byte(os.Getenv(victimVariable)), &config) != nil {
		t.Skip("runs only as a child of TestRestartAfterKill")
	}
	d := newDriver(t, config)
	for _, s := range []*Sandbox{d.Container(), d.GVisor()} {
		s.Warm(t.Context())
		call := shell("echo started; exec sleep 600")
		call.Mounts = []runtime.Mount{{Source: config.DataDir, Target: "/mnt/0"}}
		running(t, s, call)
	}
	// The pools are refilling now, so the kill also lands in the middle of a start.
	fmt.Println(d.instance.ID)
	time.Sleep(patience)
}

func TestRestartAfterKill(t *testing.T) {
	eachContainerd(t, func(t *testing.T, config Config, host *hostContainerd) {
		config.Pool = 1
		neighbour := newDriver(t, config)
		release, open := io.Pipe()
		call := shell("echo started; cat")
		call.Stream = release
		neighbourEnded := running(t, neighbour.Container(), call)

		encoded, _ := json.Marshal(config)
		victim := exec.Command(os.Args[0], "-test.run=^TestVictim$")
		victim.Env = append(os.Environ(), victimVariable+"="+string(encoded))
		stdout, _ := victim.StdoutPipe()
		if err := victim.Start(); err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(stdout).ReadString('\n')
		time.Sleep(50 * time.Millisecond)
		_, _ = victim.Process.Kill(), victim.Wait()
		name := strings.TrimSpace(line)
		if !strings.HasPrefix(name, instances.Prefix) {
			t.Fatalf("the victim said %q", line)
		}
		dead := &instance{Claim: claim.Claim{ID: name}, Socket: neighbour.instance.Socket, Namespace: neighbour.instance.Namespace}
		sockets := func() (found []string) {
			for serial := range int64(20) {
				if path := dead.shimSocket(dead.containerID(serial)); exists(path) {
					found = append(found, path)
				}
			}
			return found
		}
		left := func() []string { return append(traces(name, neighbour.config.StateDir), sockets()...) }
		if len(sockets()) == 0 {
			t.Fatal("the victim left no shim to clean up")
		}
		eventually(t, "the tools stop without a restart", func() []string {
			return slices.DeleteFunc(left(), func(trace string) bool { return !strings.Contains(trace, "sleep") })
		})

		newDriver(t, config).Container().Warm(t.Context())
		eventually(t, "nothing of the victim is left", left)
		if host != nil {
			eventually(t, "containerd has nothing of the victim", func() []string { return records(t, host.link(), name) })
		}
		_ = open.Close()
		if err := <-neighbourEnded; err != nil {
			t.Errorf("the other Cordon's call: %v", err)
		}
	})
}
