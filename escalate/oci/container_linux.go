package oci

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/containerd/containerd/api/services/tasks/v1"
	"github.com/containerd/containerd/v2/core/containers"
	"github.com/containerd/typeurl/v2"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/escalate/internal/guestbin"
	"github.com/cordon/cordon/escalate/internal/lease"
	"github.com/cordon/cordon/runtime"
)

// exitGrace is how long an agent gets to exit by itself once the host has hung up.
const exitGrace = 250 * time.Millisecond

// container is one sandbox, from its first folder to the deletion of its record.
type container struct {
	id, dir  string
	driver   *Driver
	instance *instance
	// link is the connection that started it. When that ends, so does its lease.
	link  *link
	stdio *stdio
	// unwatch is set once the agent has answered.
	unwatch func() bool
}

// start returns a container whose agent is waiting for a request.
func (s *Sandbox) start(ctx context.Context, k kind) (*lease.Sandbox, error) {
	in, err := s.driver.attach()
	if err != nil {
		s.usable.Store(false)
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		c := &container{id: in.containerID(s.driver.serial.Add(1)), driver: s.driver, instance: in}
		c.dir = filepath.Join(in.Dir, c.id)
		sandbox, err := s.launch(ctx, c, k)
		if err == nil {
			return sandbox, nil
		}
		if said := c.stdio.complaint(); said != "" {
			err = fmt.Errorf("%w (%s)", err, said)
		}
		// A start can fail halfway in ways that containerd does not clean up.
		s.driver.dirty.Store(true)
		s.usable.Store(false) // The host may have changed, so the next Check looks again.
		c.Destroy()
		// No input has been sent, so a start that a restart of containerd cut off can be repeated.
		if c.link == nil || c.link.up() || attempt == 2 || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (s *Sandbox) launch(caller context.Context, c *container, k kind) (*lease.Sandbox, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), cleanupPatience)
	defer cancel()
	record, inputs, err := s.describe(c, k)
	if err != nil {
		return nil, err
	}
	if c.stdio, err = openStdio(c.dir); err != nil {
		return nil, err
	}
	if c.link, err = c.instance.connect(ctx); err != nil {
		return nil, err
	}
	if _, err := c.link.client.ContainerService().Create(ctx, record); err != nil {
		return nil, err
	}
	service := c.link.client.TaskService()
	if _, err := service.Create(ctx, &tasks.CreateTaskRequest{
		ContainerID: c.id, Stdin: c.stdio.in.Name(), Stdout: c.stdio.out.Name(), Stderr: c.stdio.err.Name(),
	}); err != nil {
		return nil, err
	}
	if _, err := service.Start(ctx, &tasks.StartRequest{ContainerID: c.id}); err != nil {
		return nil, err
	}
	if err := unstageViews(c.dir); err != nil {
		return nil, err
	}
	sandbox, err := lease.Connect(ctx, c, c.stdio, inputs)
	if err != nil {
		return nil, err
	}
	// Without containerd the sandbox cannot be supervised, so it does not outlive the link.
	c.unwatch = context.AfterFunc(c.link.alive, func() { _ = c.stdio.Close() })
	// The shim holds stdin open too. Once it has let go, the agent sees the end of its input when
	// Cordon hangs up or is killed, and the sandbox stops at once.
	_, err = service.CloseIO(ctx, &tasks.CloseIORequest{ContainerID: c.id, Stdin: true})
	return sandbox, err
}

// describe makes the container's folders, and returns its record and the host's side of /in.
func (s *Sandbox) describe(c *container, k kind) (record containers.Container, inputs string, err error) {
	binary, finding := s.findRuntime()
	if finding.Status == runtime.StatusMissing {
		return record, "", errors.New(finding.Detail)
	}
	if record.Runtime, err = s.runtimeInfo(binary, c.instance); err != nil {
		return record, "", err
	}
	agents := filepath.Join(s.driver.config.DataDir, "agent")
	inputs = filepath.Join(c.dir, "in")
	for _, dir := range []string{agents, inputs} {
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o755)); err != nil {
			return record, "", err
		}
	}
	agent, err := guestbin.Install(agents)
	if err != nil {
		return record, "", err
	}
	record.ID, record.Labels = c.id, map[string]string{instanceLabel: c.instance.ID}
	record.Spec, err = typeurl.MarshalAny(blueprint{
		id: c.id, gvisor: s.tier == runtime.GVisor, root: k.image.Root, env: k.image.Env,
		agent: filepath.Base(agent), agentSource: agents, inputs: inputs, views: stageViews(k.views, c.dir),
		size: k.size, limitSwap: swapAccounted(), openFiles: openFiles(c.instance.Socket),
	}.spec())
	return record, inputs, err
}

// Alive implements [lease.Machine].
func (c *container) Alive() bool { return c.link.up() }

// WhyLost implements [lease.Machine].
func (c *container) WhyLost() error {
	if c.link.up() {
		return nil
	}
	return errors.New("containerd stopped or restarted")
}

// Destroy is safe after a partial start. What it cannot remove, the instance removes as it closes.
func (c *container) Destroy() {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupPatience)
	defer cancel()
	var grace time.Duration
	if c.unwatch != nil {
		c.unwatch()
		grace = exitGrace
	}
	c.stdio.release()
	var err error
	for attempt := 0; c.link != nil && attempt < 3; attempt++ {
		var current *link
		if current, err = c.instance.connect(ctx); err != nil {
			break
		}
		if err = current.remove(ctx, c.id, grace); err == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	gone := removeCgroups(c.id)
	if err = errors.Join(err, removeSandboxDir(c.dir)); err != nil {
		slog.Warn("cannot remove a container; Cordon tries again as it stops", "error", err)
	}
	if err != nil || !gone || !c.link.up() {
		c.driver.dirty.Store(true)
	}
}

// stdio is the host's end of the pipes that the shim joins to the agent's standard streams.
type stdio struct{ in, out, err *os.File }

func openStdio(dir string) (_ *stdio, err error) {
	open := func(name string, flag int) (file *os.File) {
		path := filepath.Join(dir, name)
		if err == nil {
			err = unix.Mkfifo(path, 0o600)
		}
		if err == nil {
			file, err = os.OpenFile(path, flag|unix.O_NONBLOCK, 0)
		}
		return file
	}
	// Opened for writing only, a pipe would wait for its reader.
	return &stdio{in: open("stdin", os.O_RDWR), out: open("stdout", os.O_RDONLY), err: open("stderr", os.O_RDONLY)}, err
}

func (s *stdio) Read(p []byte) (int, error)  { return s.out.Read(p) }
func (s *stdio) Write(p []byte) (int, error) { return s.in.Write(p) }

// Close hangs up. The agent's standard error stays open for complaint.
func (s *stdio) Close() error { return errors.Join(s.in.Close(), s.out.Close()) }

func (s *stdio) release() {
	if s != nil {
		_, _ = s.Close(), s.err.Close()
	}
}

// complaint returns the last thing that the runtime or the agent said before a start failed.
func (s *stdio) complaint() string {
	if s == nil || s.err.SetReadDeadline(time.Now().Add(100*time.Millisecond)) != nil {
		return ""
	}
	said, _ := io.ReadAll(io.LimitReader(s.err, 64<<10))
	return lastLine(said)
}
