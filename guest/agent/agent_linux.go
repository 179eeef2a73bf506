package agent

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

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
	// LimitProcesses bounds processes by RLIMIT_NPROC, for a sandbox with a kernel of its own and no cgroups.
	LimitProcesses bool
	// Limit, when set, runs as soon as a Command's limits are known. A Module's runner keeps its own.
	Limit func(channel.Limits) error
}

// Agent serves one call.
type Agent struct {
	config    Config
	processes *processes
	cgroup    *cgroup
	// plain and loaded are the Pythons that Warm left waiting.
	plain, loaded *python
	// dismissed are those that the call had no use for. They have been killed.
	dismissed []*python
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
	if err := protectSelf(); err != nil {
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
	return &Agent{config: config, cgroup: group, processes: newProcesses(config, group)}, nil
}

// call is the agent's side of one request.
type call struct {
	*channel.Request
	mux                   *channel.Mux
	dialer                *dialer
	stdin, stdout, stderr *channel.Stream
	// stage is set for a watched command.
	stage *stage
}

func newCall(conn io.Writer) *call {
	mux := channel.NewMux(conn)
	c := &call{Request: &channel.Request{}, mux: mux, dialer: newDialer(mux)}
	c.stdin, c.stdout, c.stderr = mux.Standard()
	return c
}

// Serve answers one request on conn, and returns when the host hangs up.
func (a *Agent) Serve(conn io.ReadWriter) error {
	c := newCall(conn)
	mux, source := c.mux, bufio.NewReaderSize(conn, 128<<10)
	if err := mux.Send(channel.Ready, []byte(channel.Version)); err != nil {
		return err
	}
	if err := channel.ReadJSON(source, math.MaxInt32, c.Request); err != nil {
		if errors.Is(err, io.EOF) {
			return nil
		}
		return fmt.Errorf("reading the request: %w", err)
	}
	if err := a.receive(c, source); err != nil {
		c.finish(channel.Exit{Fault: faultOf(err)}, nil)
		_, err = io.Copy(io.Discard, source)
		return err
	}
	if c.Module != nil {
		go a.runModule(c)
	} else {
		go a.runCommand(c)
	}
	defer mux.Shutdown()
	for frames := wire.NewReader(source); ; {
		kind, payload, err := frames.Next()
		if err != nil {
			return nil // Hanging up, at any point, is how the host ends a call.
		}
		if err := mux.Deliver(kind, payload); err != nil {
			return err
		}
	}
}

// receive applies the limits and reads what follows the request.
func (a *Agent) receive(c *call, source io.Reader) (err error) {
	if a.config.Limit != nil && c.Module == nil {
		if err := a.config.Limit(c.Limits); err != nil {
			return fmt.Errorf("applying the limits: %w", err)
		}
	}
	for _, blob := range c.Module.Blobs() {
		if *blob, err = channel.ReadBlob(source, math.MaxInt64); err != nil {
			return err
		}
	}
	for i := range c.Files {
		if file := &c.Files[i]; c.Module != nil {
			file.Data, err = channel.ReadBlob(source, math.MaxInt64)
		} else {
			err = storeInput(file.Name, source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func storeInput(name string, source io.Reader) error {
	blob, err := channel.OpenBlob(source, math.MaxInt64)
	if err != nil {
		return err
	}
	path := filepath.Join(inputDir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, blob.R, blob.N)
	return errors.Join(err, file.Close())
}

// finish reports the exit, lets rest send what goes with it, and ends the call. Like all that sends
// to the host it drops errors: they mean that the host is gone, and then Serve returns.
func (c *call) finish(exit channel.Exit, rest func()) {
	report, _ := json.Marshal(exit)
	_ = c.mux.Send(channel.Exited, report)
	if rest != nil {
		rest()
	}
	_ = c.mux.Send(channel.Done)
}

func (c *call) warn(format string, args ...any) {
	_ = c.mux.Send(wire.Warning, fmt.Appendf(nil, format, args...))
}

func faultOf(err error) *channel.Fault {
	if fault, ok := errors.AsType[*channel.Fault](err); ok {
		return fault
	}
	return &channel.Fault{Code: wire.CodeToolFailed, Message: "the sandbox could not start the tool: " + err.Error()}
}
