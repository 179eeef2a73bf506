package cell

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"golang.org/x/sys/unix"
)

// firstUID starts a range of 2^22 ids that no user database or container runtime hands out: it lies
// above systemd's range for containers, and below 2^31.
const firstUID = 0x7100_0000

type process struct {
	command *exec.Cmd
	keeper  *keeper
	console tail
	exited  chan struct{}
	err     error // set before exited closes
}

// Start runs the command that prepare returns, with no environment, and with its output captured.
//
// prepare runs on a thread that serves only this process and ends with it. So prepare may restrict
// the thread, and the process inherits that while the rest of Cordon does not. The uid that it is
// given comes from the thread's id, which no other VM on the host has while this one lives.
func (c *Cell) Start(prepare func(uid int) (*exec.Cmd, error)) error { return c.start(prepare, false) }

// StartKept is Start for a program that changes its own uid, which makes the kernel forget to kill it
// when Cordon ends. It runs in a PID namespace of its own, beside a [keeper]. That needs root.
func (c *Cell) StartKept(prepare func(uid int) (*exec.Cmd, error)) error {
	return c.start(prepare, true)
}

func (c *Cell) start(prepare func(uid int) (*exec.Cmd, error), kept bool) error {
	p := &process{exited: make(chan struct{})}
	started := make(chan error)
	onThrowawayThread(func() {
		var err error
		if p.command, err = prepare(firstUID + unix.Gettid()); err == nil && kept {
			p.keeper, err = startKeeper()
		}
		if err == nil {
			err = p.start()
		}
		if err != nil {
			p.keeper.stop()
			started <- err
			return
		}
		started <- nil
		p.err = p.command.Wait()
		p.keeper.stop()
		close(p.exited)
	})
	if err := <-started; err != nil {
		return err
	}
	c.process = p
	return nil
}

func (p *process) start() error {
	p.command.Env = []string{}
	p.command.Stdout, p.command.Stderr = &p.console, &p.console
	p.command.WaitDelay = time.Second
	if p.command.SysProcAttr == nil {
		p.command.SysProcAttr = &syscall.SysProcAttr{}
	}
	// A session of its own keeps the process off Cordon's terminal.
	p.command.SysProcAttr.Setsid = true
	if p.keeper == nil {
		// The signal comes when the starting thread ends, and so when Cordon is killed.
		p.command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	return p.command.Start()
}

// onThrowawayThread runs work in the background, on a thread that ends with it.
func onThrowawayThread(work func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			work()
			return
		}
		// The main thread cannot end. Holding it makes the next goroutine start on another.
		defer runtime.UnlockOSThread()
		moved := make(chan struct{})
		onThrowawayThread(func() { close(moved); work() })
		<-moved
	}()
}

// PID returns the process's id. The cell must have started.
func (c *Cell) PID() int { return c.process.command.Process.Pid }

// PrivateMemory returns the bytes that the process shares with no other clone, or 0 once it has ended.
func (c *Cell) PrivateMemory() int64 {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", c.PID()))
	var size, resident, shared int64
	_, _ = fmt.Sscan(string(statm), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize())
}

// Kill ends the process, if there is one, and waits until it is gone.
func (c *Cell) Kill() {
	if c.process != nil {
		_ = c.process.command.Process.Kill()
		<-c.process.exited
	}
}

// Poll repeats attempt until it succeeds, the process ends or ctx does.
func (c *Cell) Poll(ctx context.Context, attempt func() error) error {
	for pause := 200 * time.Microsecond; ; pause = min(pause+pause/4, 20*time.Millisecond) {
		err := attempt()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.process.exited:
			return err
		case <-time.After(pause):
		}
	}
}

// Explain adds to err how the process ended, if it has, and the last lines of its output. The guest
// writes to that output, so it is untrusted text.
func (c *Cell) Explain(err error) error {
	if c.process == nil {
		return err
	}
	select {
	case <-c.process.exited:
		if c.process.err != nil {
			err = fmt.Errorf("%w; the VMM ended with %w", err, c.process.err)
		}
	case <-time.After(200 * time.Millisecond): // a dying process closes its sockets first
	}
	if lines := c.process.console.String(); lines != "" {
		return fmt.Errorf("%w; its last output: %s", err, lines)
	}
	return err
}

// tail keeps the end of a stream, so that a guest cannot fill the host through its console.
type tail struct {
	mutex sync.Mutex
	data  []byte
}

const tailSize = 1500

func (t *tail) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.data = append(t.data, data[max(0, len(data)-tailSize):]...)
	t.data = t.data[:copy(t.data, t.data[max(0, len(t.data)-tailSize):])]
	return len(data), nil
}

// String returns the text on one line, without control characters.
func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(string(t.data), "?"), unicode.IsControl), " | ")
}
