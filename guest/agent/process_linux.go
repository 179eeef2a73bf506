package agent

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/guest/channel"
)

// protectSelf keeps the agent alive beside a tool that may share its user and its limits.
func protectSelf(processes int) error {
	// The kernel shields process 1 only from signals that it has no handler for, and Go handles all.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE,
		unix.SIGABRT, unix.SIGILL, unix.SIGTRAP, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSYS, unix.SIGSTKFLT)
	unix.Umask(0o022)
	// This closes /proc/1/fd and /proc/1/mem, and with them the channel, to the tool.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("hiding the agent's memory: %w", err)
	}
	if os.Geteuid() == 0 {
		if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0); errno != 0 {
			return fmt.Errorf("setting no_new_privs: %w", errno)
		}
	}
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 4))
	reserveThreads(channel.AgentThreads / 2)
	if n := uint64(processes + channel.AgentThreads); processes > 0 {
		if err := unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: n, Max: n}); err != nil {
			return fmt.Errorf("limiting the processes: %w", err)
		}
	}
	return unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
}

// reserveThreads leaves the Go runtime with n idle threads. It dies when it cannot make one, as it
// cannot during a fork bomb.
func reserveThreads(n int) {
	var locked sync.WaitGroup
	locked.Add(n)
	for range n {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}

// processes starts the tool's processes, and reaps them and their orphans.
type processes struct {
	attributes syscall.SysProcAttr
	started    chan struct{}

	mu    sync.Mutex
	exits map[int]chan<- int
}

// process is a child, with the agent's ends of its standard streams.
type process struct {
	pid                   int
	stdin, stdout, stderr *os.File
	// exit receives the exit status, or 128 plus the signal.
	exit chan int
}

func newProcesses(config Config, group *cgroup) *processes {
	p := &processes{started: make(chan struct{}, 1), exits: map[int]chan<- int{}}
	p.attributes.Setsid = true
	if os.Geteuid() == 0 {
		p.attributes.Credential = &syscall.Credential{Uid: uint32(config.UID), Gid: uint32(config.GID)}
	}
	if group != nil {
		p.attributes.UseCgroupFD, p.attributes.CgroupFD = true, int(group.dir.Fd())
	}
	go p.reap()
	return p
}

func (p *processes) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, syscall.ECHILD) {
			<-p.started
		}
		if err != nil {
			continue
		}
		code := status.ExitStatus()
		if status.Signaled() {
			code = 128 + int(status.Signal())
		}
		p.mu.Lock()
		if exit, ok := p.exits[pid]; ok {
			delete(p.exits, pid)
			exit <- code
		}
		p.mu.Unlock()
	}
}

// start runs the program at path in dir. It reads stdin, or else a pipe. The extra files become descriptors 3 and up.
func (p *processes) start(dir, path string, argv, env []string, stdin *os.File, extra ...*os.File) (*process, error) {
	var ours [3]*os.File
	var theirs []uintptr
	for i := range ours {
		near, far, err := p.pipe(i == 0)
		if err != nil {
			return nil, err
		}
		defer far.Close()
		ours[i], theirs = near, append(theirs, far.Fd())
	}
	if stdin != nil {
		theirs[0] = stdin.Fd()
	}
	for _, file := range extra {
		theirs = append(theirs, file.Fd())
	}
	child := &process{stdin: ours[0], stdout: ours[1], stderr: ours[2], exit: make(chan int, 1)}

	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	child.pid, err = syscall.ForkExec(path, argv, &syscall.ProcAttr{Dir: dir, Env: env, Files: theirs, Sys: &p.attributes})
	if err != nil {
		child.close()
		return nil, err
	}
	p.exits[child.pid] = child.exit
	select {
	case p.started <- struct{}{}:
	default:
	}
	// When memory runs out, the tool goes before the agent. Not every sandbox has the file.
	_ = os.WriteFile("/proc/"+strconv.Itoa(child.pid)+"/oom_score_adj", []byte("1000"), 0)
	return child, nil
}

// pipe returns the agent's end and the tool's. The tool owns the pipe, or it could not open /dev/stdout.
func (p *processes) pipe(toTool bool) (near, far *os.File, err error) {
	if near, far, err = os.Pipe(); err != nil {
		return nil, nil, err
	}
	if toTool {
		near, far = far, near
	}
	return near, far, p.giveToTool(far)
}

func (p *processes) giveToTool(file *os.File) error {
	if user := p.attributes.Credential; user != nil {
		return file.Chown(int(user.Uid), int(user.Gid))
	}
	return nil
}

func (c *process) close() {
	_, _, _ = c.stdin.Close(), c.stdout.Close(), c.stderr.Close()
}

// killAll signals every process but the agent.
func killAll() { _ = syscall.Kill(-1, syscall.SIGKILL) }

// endProcesses kills until the tool has no process left.
func (a *Agent) endProcesses() {
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		killAll()
		if _, err := syscall.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil); errors.Is(err, syscall.ECHILD) || a.onlyDismissedRemain() {
			return
		}
		time.Sleep(pause)
	}
}
