package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
)

// sessionDir holds the agent's files for a session. It belongs to root, since the tool's processes run
// while the agent writes there. It is a file system of its own, so that code can start when the disk is full.
const (
	sessionDir   = "/run/cordon"
	sessionStdin = sessionDir + "/stdin"
)

// session is a lease whose Commands, its cells, find the interpreters, processes and files of those before.
type session struct {
	*Agent
	// env is settled by the first cell, since the interpreters keep their own from then on.
	env    environment
	limits Limits
	cells  int
	// kept holds the interpreters that live on between cells, by language.
	kept map[string]*interpreter
	// news holds warnings until a result that the caller waits for.
	news []string

	stdin          *os.File
	stdinUsed      bool
	stdout, stderr *spool
	// dialer is that of the cell under way, if it has a network. The host serves no other in any case.
	dialer    atomic.Pointer[dialer]
	authority []byte
	inputs    map[string]int64
	out       *os.Root
	outputs   versions
	// unsay takes back the last result's news and files.
	unsay func()
}

// beginCell readies the sandbox for a cell, and makes it a session first if it is none yet.
func (a *Agent) beginCell(c *call) (err error) {
	if a.session == nil {
		if a.session, err = a.newSession(c); err != nil {
			return err
		}
	}
	if s := a.session; c.Network != nil && !bytes.Equal(c.Network.CACert, s.authority) {
		if err := os.WriteFile(filepath.Join(sessionDir, authorityFile), c.Network.CACert, 0o644); err != nil {
			return err
		}
		s.authority = c.Network.CACert
	}
	limits := c.limits
	if limits.Timeout = 0; limits != a.session.limits {
		if err := errors.Join(a.limit(c), a.cgroup.limit(limits)); err != nil {
			return err
		}
		a.session.limits = limits
	}
	return nil
}

func (a *Agent) newSession(c *call) (_ *session, err error) {
	if a.cgroup == nil || os.Geteuid() != 0 {
		return nil, &channel.Fault{Code: wire.CodeUnsupported, Message: "only a microVM can hold a session"}
	}
	s := &session{Agent: a, env: a.baseEnvironment(), kept: map[string]*interpreter{}, stdout: newSpool(), stderr: newSpool(), inputs: map[string]int64{}}
	const roomForCode = 32 << 20
	err = errors.Join(os.MkdirAll(sessionDir, 0o755),
		unix.Mount("session", sessionDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprintf("mode=755,size=%d", c.limits.Input+roomForCode)))
	if err != nil {
		return nil, err
	}
	if s.stdin, err = os.OpenFile(sessionStdin, os.O_RDONLY|os.O_CREATE, 0o644); err != nil {
		return nil, err
	}
	if s.out, err = os.OpenRoot(outputDir); err != nil {
		return nil, err
	}
	if c.Network != nil {
		if _, err := startProxy(sessionDir, c.Network, s.env, s.dialer.Load); err != nil {
			return nil, err
		}
	}
	s.env.add(channel.Strings(c.Env)...)
	if c.limits.Memory < roomForPreload {
		a.dismiss(c, &a.loaded)
	}
	return s, nil
}

// makeRoom lets an input take the place of an earlier one with its name.
func (s *session) makeRoom(name string, size int64) error {
	total := size - s.inputs[name]
	for _, other := range s.inputs {
		total += other
	}
	if total > s.limits.Input {
		return &channel.Fault{Code: wire.CodeLimitExceeded, Message: fmt.Sprintf(
			"with %q, the session's files in %s would be larger than %d MiB: start another session, or raise limits.input", name, inputDir, s.limits.Input>>20)}
	}
	s.inputs[name] = size
	return os.RemoveAll(filepath.Join(inputDir, name))
}

// takeStdin puts the cell's whole input into the file that the interpreters read.
func (s *session) takeStdin(c *call) error {
	if !c.Command.Stdin && !s.stdinUsed {
		return nil
	}
	s.stdinUsed = true
	file, err := os.Create(sessionStdin)
	if err != nil {
		return err
	}
	defer file.Close()
	if c.Command.Stdin {
		if _, err := io.Copy(file, c.stdio); err != nil {
			return err
		}
	}
	_, err = s.stdin.Seek(0, io.SeekStart)
	return err
}

// run executes one cell.
func (s *session) run(c *call) {
	s.cells++
	c.brief = true
	if c.Command.Unheard && s.unsay != nil {
		s.unsay()
	}
	s.unsay = nil
	if s.cgroup.outOfMemory() {
		s.tell("between calls, a process was killed because memory ran out: use less, or raise limits.memory")
	}
	s.buryAll()
	older, _ := s.cgroup.members()
	if c.Network != nil {
		s.dialer.Store(c.dialer)
	}
	stdout, stderr := c.outlets()
	if dropped := s.stdout.open(stdout) + s.stderr.open(stderr); dropped > 0 {
		s.tell("%d bytes that background processes printed between calls are lost: send their output to a file", dropped)
	}
	var ended outcome
	work, err := s.start(c)
	if err == nil {
		_ = c.send(channel.Started, nil)
		ended = s.await(c, work, older)
	}
	s.dialer.Store(nil)
	s.stdout.close()
	s.stderr.close()
	if err != nil {
		c.finish(channel.Exit{Fault: faultOf(err)}, nil)
		return
	}
	s.buryAll()
	if ended.timedOut && !ended.died {
		s.tell("the code was interrupted, and the session goes on with all that it had")
	}
	starved := s.cgroup.outOfMemory()
	exit := channel.Exit{Took: ended.took, Code: ended.status, TimedOut: ended.timedOut, OutOfMemory: starved && ended.status != 0 && !ended.timedOut}
	c.finish(exit, func() {
		// Nobody reads the result of a cancelled call, so its files and the news go with the next.
		if ended.cancelled {
			return
		}
		c.explain(exit, starved, stderr, s.env)
		for _, news := range s.news {
			c.warn("%s", news)
		}
		news, outputs := s.news, s.outputs
		s.news, s.unsay = nil, func() { s.news, s.outputs = news, outputs }
		c.sendValue(ended.value)
		s.outputs = c.sendFolder(s.out, s.outputs)
		s.outputs.outwait()
	})
}

func (s *session) tell(format string, args ...any) {
	s.news = append(s.news, fmt.Sprintf(format, args...))
}

// outwait returns once any further write would give a file a new time. That clock moves in ticks of
// some milliseconds, and a whole call may take less.
func (v versions) outwait() {
	var now unix.Timespec
	for _, file := range v {
		for file.changed.Nano() >= now.Nano() {
			if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil {
				return
			}
			if file.changed.Nano() >= now.Nano() {
				time.Sleep(time.Millisecond)
			}
		}
	}
}
