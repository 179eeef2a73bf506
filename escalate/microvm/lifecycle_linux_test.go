package microvm

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/runtime"
)

const serverVariable = "CORDON_TEST_SERVER"

// TestMain doubles as the server that a test kills.
func TestMain(m *testing.M) {
	encoded := os.Getenv(serverVariable)
	if encoded == "" {
		os.Exit(m.Run())
	}
	var settings struct{ VMM, StateDir string }
	if err := json.Unmarshal([]byte(encoded), &settings); err != nil {
		log.Fatal(err)
	}
	s := New(Config{VMM: settings.VMM, StateDir: settings.StateDir}, image.NewStore(image.DefaultDir(), nil))
	held, err := hold(context.Background(), s)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("holding")
	_, _ = os.Stdin.Read(make([]byte, 1)) // ends with the test, at the latest
	log.Fatal(held.release(), s.Close())
}

func TestCancellationLeavesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, config Config) {
		s := newSandbox(t, config)
		ctx, cancel := context.WithCancel(t.Context())
		held := mustHold(ctx, t, s)
		id, pid := cells(config)[0], onlyVMMOf(t, os.Getpid())
		cancel()
		if err := <-held.done; !errors.Is(err, context.Canceled) {
			t.Errorf("the error is %v", err)
		}
		expectGone(t, config, id, pid)

		// The same again, while the VM is still starting.
		ctx, cancel = context.WithCancel(t.Context())
		done := make(chan error)
		go func() { _, err := runtime.Once(ctx, s, shell("sleep 3600")); done <- err }()
		eventually(t, "a VMM starts", func() bool { return len(vmmsOf(os.Getpid())) > 0 })
		id, pid = cells(config)[0], onlyVMMOf(t, os.Getpid())
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("the error is %v", err)
		}
		expectGone(t, config, id, pid)
	})
}

func TestKilledVMMLeavesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, config Config) {
		s := newSandbox(t, config)
		held := mustHold(t.Context(), t, s)
		id, pid := cells(config)[0], onlyVMMOf(t, os.Getpid())
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		if err := <-held.done; !errors.Is(err, runtime.ErrToolFailed) {
			t.Errorf("the error is %v", err)
		}
		expectGone(t, config, id, pid)
		output(t, s, shell(":"))
	})
}

func TestRestartSweepsOnlyTheDead(t *testing.T) {
	onEachBackend(t, func(t *testing.T, config Config) {
		survivor := mustHold(t.Context(), t, newSandbox(t, config))
		survivorID := cells(config)[0]

		encoded, _ := json.Marshal(map[string]string{"VMM": config.VMM, "StateDir": config.StateDir})
		server := exec.CommandContext(t.Context(), os.Args[0])
		server.Env, server.Stderr = append(os.Environ(), serverVariable+"="+string(encoded)), os.Stderr
		_, _ = server.StdinPipe()
		lines, _ := server.StdoutPipe()
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		if _, err := bufio.NewReader(lines).ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		id := slices.DeleteFunc(cells(config), func(id string) bool { return id == survivorID })[0]
		pid := onlyVMMOf(t, server.Process.Pid)
		// A guest that sees its channel close shuts down. A hostile one would not, and a stopped one cannot.
		if err := errors.Join(syscall.Kill(pid, syscall.SIGSTOP), server.Process.Kill()); err != nil {
			t.Fatal(err)
		}
		_ = server.Wait()
		eventually(t, "the VMM ends with its Cordon", func() bool { return !running(pid) })
		if len(cells(config)) != 2 {
			t.Fatalf("before the restart there are the VMs %v", cells(config))
		}

		config.Pool = -1
		newSandbox(t, config).Warm(t.Context())
		if left := cells(config); !slices.Equal(left, []string{survivorID}) {
			t.Errorf("after the restart there are the VMs %v, want only %s", left, survivorID)
		}
		expectGone(t, config, id, pid)
		if err := survivor.release(); err != nil {
			t.Errorf("the other Cordon's call failed: %v", err)
		}
	})
}

func TestPool(t *testing.T) {
	onEachBackend(t, func(t *testing.T, config Config) {
		config.Pool = 1
		s := newSandbox(t, config)
		output(t, s, shell(":"))
		eventually(t, "a one-off call leaves no VM", func() bool { return len(cells(config)) == 0 })

		s.Warm(t.Context())
		id, pid := cells(config)[0], onlyVMMOf(t, os.Getpid())
		call := shell("echo pooled")
		call.Limits = runtime.DefaultLimits()
		output(t, s, call)
		expectGone(t, config, id, pid) // so it was that VM which served the call
		eventually(t, "the pool refills by itself", func() bool { return len(cells(config)) == 1 })

		if err := s.Fill(t.Context(), call); err != nil {
			t.Fatal(err)
		}
		id, pid = cells(config)[0], onlyVMMOf(t, os.Getpid())
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the idle VMM is reaped", func() bool { return status(pid, "State") == "" })
		if got := output(t, s, call); got != "pooled\n" {
			t.Errorf("after an idle VM died, stdout = %q", got)
		}
		expectGone(t, config, id, pid)

		if err := s.Close(); err != nil || len(cells(config)) > 0 || len(childrenOf(os.Getpid())) > 0 {
			t.Errorf("Close gave %v, and left %v", err, cells(config))
		}
	})
}
