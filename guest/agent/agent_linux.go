package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
)

const (
	inputDir  = "/in"
	outputDir = "/out"
	workDir   = "/work"
	// supportDir holds the agent's own files, apart from the tool's.
	supportDir = "/tmp/.cordon"
)

// Config describes the sandbox around an [Agent].
type Config struct {
	// Modules runs Wasm tools.
	Modules ModuleRunner
	// UID and GID are the tool's, when the agent is root. Otherwise the tool shares the agent's.
	UID, GID int
	// Env holds the image's own variables.
	Env []string
	// Cgroup, when set, is a cgroup v2 folder for the tool's processes. The agent sets its limits.
	Cgroup string
	// Processes, when set, bounds the tool's by RLIMIT_NPROC, for a sandbox with a kernel of its own and no cgroups.
	Processes int
	// Limit, when set, runs as soon as a Command's limits are known. A Module's runner keeps its own.
	Limit func(Limits) error
}

// Limits are those of a request that the agent applies, with sizes in bytes.
type Limits struct {
	Timeout                     time.Duration
	Memory, Input, Output, Disk int64
	Files, Processes            int
}

// Agent serves the executions of one lease, one at a time.
type Agent struct {
	config    Config
	processes *processes
	cgroup    *cgroup
	// plain and loaded are the Pythons that Warm left waiting.
	plain, loaded *interpreter
	// dismissed are those that the call had no use for. They have been killed.
	dismissed []*interpreter
	// connections holds a token for each stream to the broker, until both ends have closed it.
	connections chan struct{}
	// previous is the latest call that began, if any has.
	previous *call
	// session is set once the lease has become one.
	session *session
}

// New prepares the sandbox. From here on the agent reaps every child of this process.
func New(config Config) (*Agent, error) {
	// Ending a call kills every process in sight, which is only right in a PID namespace of its own.
	if os.Getpid() != 1 {
		return nil, errors.New("the agent runs only as process 1 of a sandbox")
	}
	root := os.Geteuid() == 0
	if root && (config.UID == 0 || config.GID == 0) {
		return nil, errors.New("the agent is root, and was given no other user for the tool")
	}
	if err := protectSelf(config.Processes); err != nil {
		return nil, err
	}
	for _, dir := range []string{inputDir, outputDir, workDir, supportDir} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
		if root && dir != inputDir {
			if err := os.Chown(dir, config.UID, config.GID); err != nil {
				return nil, err
			}
		}
	}
	group, err := openCgroup(config.Cgroup)
	if err != nil {
		return nil, err
	}
	return &Agent{config: config, cgroup: group, processes: newProcesses(config, group), connections: make(chan struct{}, channel.MaxConnections)}, nil
}

// call is the agent's side of one request.
type call struct {
	*channel.Request
	limits Limits
	dialer *dialer
	// stdio is set for a Command that streams.
	stdio *yamux.Stream
	// stage is set for a watched command.
	stage *stage
	// interrupted receives the host's wish to stop a cell.
	interrupted chan struct{}
	// inTime ends when the host says that the time is up.
	inTime context.Context
	timeUp context.CancelFunc

	sending sync.Mutex
	control io.Writer
	frames  []byte
	// Each write to the host is slow in an emulated guest, so small frames are held back: at first for a
	// moment while brief is set, and once finishing, until the last.
	brief, finishing bool
}

func (a *Agent) newCall(mux *yamux.Session, control io.Writer) *call {
	c := &call{Request: &channel.Request{}, control: control, interrupted: make(chan struct{}, 1)}
	c.inTime, c.timeUp = context.WithCancel(context.Background())
	c.dialer = &dialer{call: c, mux: mux, slots: a.connections}
	return c
}

// Serve answers requests on conn, and returns when the host hangs up.
func (a *Agent) Serve(conn io.ReadWriteCloser) error {
	mux, err := channel.Agent(&gather{ReadWriteCloser: conn})
	if err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() { failed <- a.serve(mux) }()
	select {
	case <-mux.CloseChan():
	case err = <-failed:
	}
	if mux.IsClosed() {
		return nil // Hanging up, at any point, is how the host ends a lease.
	}
	return err
}

func (a *Agent) serve(mux *yamux.Session) error {
	control, err := mux.AcceptStream()
	if err != nil {
		return err
	}
	if err := a.newCall(mux, control).readRequest(control); err != nil {
		return fmt.Errorf("reading the greeting: %w", err)
	}
	_, _ = json.Marshal(channel.Exit{}) // The first of a type is slow, too.
	if _, err := control.Write(wire.AppendFrame(nil, channel.Ready, []byte(channel.Version))); err != nil {
		return err
	}
	// An execution runs beside the reading of requests, so that the host can stop it.
	var running sync.WaitGroup
	for {
		c := a.newCall(mux, control)
		if err := c.readRequest(control); err != nil {
			return fmt.Errorf("reading the request: %w", err)
		}
		if c.Interrupt || c.TimeUp {
			if last := a.previous; last != nil && c.TimeUp {
				last.timeUp()
			} else if last != nil && len(last.interrupted) == 0 {
				last.interrupted <- struct{}{}
			}
			continue
		}
		running.Wait()
		if c.Command != nil && (c.Command.Stdin || c.Command.Stdout) {
			if c.stdio, err = mux.AcceptStream(); err != nil {
				return err
			}
		}
		switch err := a.receive(c, control, a.begin(c)); {
		case err != nil:
			c.finish(channel.Exit{Fault: faultOf(err)}, nil)
		case c.Module != nil:
			running.Go(func() { a.runModule(c) })
		case c.Command.Session:
			running.Go(func() { a.session.run(c) })
		default:
			running.Go(func() { a.runCommand(c) })
		}
	}
}

func (c *call) readRequest(source io.Reader) error {
	if err := channel.ReadJSON(source, math.MaxInt32, c.Request); err != nil {
		return err
	}
	return json.Unmarshal(c.Limits, &c.limits)
}

// begin readies the sandbox for a call.
func (a *Agent) begin(c *call) error {
	if c.Command != nil && c.Command.Session {
		a.previous = c
		return a.beginCell(c)
	}
	if err := a.reset(c); err != nil {
		return err
	}
	a.previous = c
	return a.limit(c)
}

func (a *Agent) limit(c *call) error {
	if a.config.Limit != nil && c.Module == nil {
		if err := a.config.Limit(c.limits); err != nil {
			return fmt.Errorf("applying the limits: %w", err)
		}
	}
	return nil
}

// receive reads what follows the request. After a failure, its own or an earlier one, it keeps nothing,
// but still reads on to where the next request starts.
func (a *Agent) receive(c *call, source io.Reader, failure error) (err error) {
	if c.Module != nil {
		for _, blob := range c.Blobs() {
			if *blob, err = channel.ReadBlob(source, math.MaxInt64); err != nil {
				return err
			}
		}
		return failure
	}
	for _, file := range c.Files {
		blob, err := channel.OpenBlob(source, math.MaxInt64)
		if err != nil {
			return err
		}
		if failure == nil && a.session != nil {
			failure = a.session.makeRoom(file.Name, blob.N)
		}
		if failure == nil {
			failure = storeInput(file.Name, blob)
		}
		if _, err := io.Copy(io.Discard, blob); err != nil {
			return err
		}
	}
	return failure
}

func storeInput(name string, blob *io.LimitedReader) error {
	path := filepath.Join(inputDir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// Root's file is read-only to the tool in any case, and then a copy that the tool makes is not.
	mode := os.FileMode(0o444)
	if os.Geteuid() == 0 {
		mode = 0o644
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, blob, blob.N)
	return errors.Join(err, file.Close())
}

// send writes one frame. An error means that the host is gone, and then Serve returns.
func (c *call) send(kind wire.Kind, payload []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.brief = c.brief && kind != channel.Connect
	c.frames = wire.AppendFrame(c.frames, kind, payload)
	if c.finishing = c.finishing || kind == channel.Exited; (c.brief || c.finishing) && kind != channel.Done && len(c.frames) < pieceSize {
		return nil
	}
	return c.flush()
}

// lingers ends the moment in which a cell's frames are held back.
func (c *call) lingers() {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.brief = false
	_ = c.flush()
}

func (c *call) flush() error {
	_, err := c.control.Write(c.frames)
	c.frames = c.frames[:0]
	return err
}

// pieceSize is a small part of a stream's window, so that the agent sends one piece while the host reads another.
const pieceSize = 128 << 10

// frameWriter sends what is written to it as frames of one kind.
type frameWriter struct {
	call *call
	kind wire.Kind
}

func (w frameWriter) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, pieceSize) {
		if err := w.call.send(w.kind, piece); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// finish reports the exit, lets rest send what goes with it, and ends the call.
func (c *call) finish(exit channel.Exit, rest func()) {
	c.dialer.stop()
	report, _ := json.Marshal(exit)
	_ = c.send(channel.Exited, report)
	if rest != nil {
		rest()
	}
	if c.stdio != nil {
		_ = c.stdio.Close()
	}
	_ = c.send(channel.Done, nil)
}

func (c *call) warn(format string, args ...any) {
	_ = c.send(wire.Warning, fmt.Appendf(nil, format, args...))
}

func faultOf(err error) *channel.Fault {
	if fault, ok := errors.AsType[*channel.Fault](err); ok {
		return fault
	}
	return &channel.Fault{Code: wire.CodeToolFailed, Message: "the sandbox could not start the tool: " + err.Error()}
}
