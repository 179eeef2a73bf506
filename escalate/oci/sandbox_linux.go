package oci

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/escalate/internal/pool"
	"github.com/cordon/cordon/escalate/internal/session"
	"github.com/cordon/cordon/runtime"
)

const (
	// pooledKinds bounds the kinds of call for which sandboxes wait, and pooledFor how long.
	pooledKinds = 6
	pooledFor   = 15 * time.Minute
	// moduleMemoryStep rounds up a Module's sandbox, so that inputs of like size share a pool.
	moduleMemoryStep = 256 * runtime.MiB
	// moduleDisk holds a Module's native code. Its own files are in the agent's memory.
	moduleDisk = 256 * runtime.MiB
)

// Sandbox is one of the two tiers.
type Sandbox struct {
	driver *Driver
	tier   runtime.Tier

	// usable caches a host that has passed its checks.
	usable atomic.Bool
	pool   *pool.Pool[kind, *container]
	close  func() error
}

// kind is what two calls must have in common to draw on the same pool.
type kind struct {
	image *image.Image
	size  size
	views string
}

func newSandbox(driver *Driver, tier runtime.Tier) *Sandbox {
	s := &Sandbox{driver: driver, tier: tier}
	s.pool = pool.New(pool.Config[kind, *container]{
		Size: driver.config.Pool, MaxKeys: pooledKinds, IdleTimeout: pooledFor,
		Start: s.start, Destroy: (*container).destroy, Alive: (*container).alive,
	})
	s.close = sync.OnceValue(func() error {
		s.pool.Close()
		return driver.release()
	})
	return s
}

// Check implements [runtime.Sandbox]. It starts nothing, not even a private containerd.
func (s *Sandbox) Check(_ context.Context, call *runtime.Job) error {
	_, err := s.imageFor(call)
	return err
}

func (s *Sandbox) imageFor(call *runtime.Job) (*image.Image, error) {
	if !s.usable.Load() {
		for _, finding := range s.needs() {
			if finding.Status == runtime.StatusMissing {
				return nil, runtime.Errorf(runtime.ErrTierUnavailable, "%s: %s", finding.Detail, finding.Fix)
			}
		}
		s.usable.Store(true)
	}
	if call == nil || call.Module != nil || call.Command == nil {
		return s.driver.store.Get(image.Empty)
	}
	return s.driver.store.Get(call.Command.Image)
}

// needs lists what the tier needs of the host, in the order in which to provide it.
func (s *Sandbox) needs() []runtime.Finding {
	_, backend := s.findRuntime()
	socket, daemon := s.driver.config.findContainerd()
	return append([]runtime.Finding{backend, checkCgroups(), daemon}, s.checkOpenFiles(socket)...)
}

func (s *Sandbox) kindOf(call *runtime.Job) (k kind, err error) {
	if k.image, err = s.imageFor(call); err != nil {
		return k, err
	}
	limits := call.Limits
	k.size = size{memory: limits.Memory, disk: limits.Disk, processes: limits.Processes, cpus: limits.CPUs}
	if call.Module != nil {
		k.size.memory = (session.ModuleMemory(call) + moduleMemoryStep - 1) / moduleMemoryStep * moduleMemoryStep
		k.size.disk = moduleDisk
	} else if call.Command != nil {
		k.views, err = viewsKey(call.Mounts)
	}
	return k, err
}

// Acquire implements [runtime.Sandbox].
func (s *Sandbox) Acquire(context.Context, *runtime.Job) (runtime.Lease, error) {
	return &lease{sandbox: s}, nil
}

// lease is good for one execution.
type lease struct {
	sandbox *Sandbox
	used    atomic.Bool
}

func (l *lease) Execute(ctx context.Context, job *runtime.Job) (*runtime.Result, error) {
	if l.used.Swap(true) {
		return nil, runtime.Errorf(runtime.ErrToolFailed, "%w", runtime.ErrLeaseEnded)
	}
	return l.sandbox.run(ctx, job)
}

func (l *lease) Close() error {
	l.used.Store(true)
	return nil
}

func (s *Sandbox) run(ctx context.Context, call *runtime.Job) (*runtime.Result, error) {
	began := time.Now()
	k, err := s.kindOf(call)
	if err != nil {
		return nil, err
	}
	var result *runtime.Result
	if failure := s.pool.Use(ctx, k, func(ctx context.Context, c *container) {
		acquire := time.Since(began)
		if result, err = c.run(ctx, call); err == nil {
			result.Sandbox.Backend, result.Usage.Acquire = s.Backend(), acquire
		}
	}); failure != nil {
		return nil, s.startError(ctx, failure)
	}
	return result, err
}

func (c *container) run(ctx context.Context, call *runtime.Job) (*runtime.Result, error) {
	// Without containerd the sandbox cannot be supervised, so the call does not outlive the link.
	supervised, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.link.alive, cancel)()
	result, err := c.session.Run(supervised, call)
	if err != nil {
		if ctx.Err() == nil && !c.link.up() && (errors.Is(err, context.Canceled) || errors.Is(err, session.ErrLost)) {
			return nil, runtime.Errorf(runtime.ErrToolFailed, "containerd stopped or restarted while %s ran, so its sandbox was destroyed: call it again", call.Tool)
		}
		return nil, err
	}
	result.Usage.PeakMemory = max(result.Usage.PeakMemory, peakMemory(c.id))
	return result, nil
}

func (s *Sandbox) startError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return runtime.AsError(ctx.Err())
	}
	// The host has changed, so the next Check looks again.
	s.usable.Store(false)
	return runtime.Errorf(runtime.ErrTierUnavailable, "%s could not start a sandbox: %s: run `cordon doctor`", s.Backend(), err.Error())
}

// Fill turns pooling on, and waits until the pool is full for calls with the same image, limits and
// mounts as this one. Its zero limits are taken from [Config.Limits].
func (s *Sandbox) Fill(ctx context.Context, call *runtime.Job) error {
	sample := *call
	sample.Limits = call.Limits.Or(s.driver.config.Limits)
	k, err := s.kindOf(&sample)
	if err != nil {
		return err
	}
	if err := s.pool.Fill(ctx, k); err != nil {
		return s.startError(ctx, err)
	}
	return nil
}

// Warm is for a process that will serve many calls. It cleans up after dead ones, turns pooling on,
// and fills the pool for the built-in tools. Where the tier is not set up it starts no sandbox.
func (s *Sandbox) Warm(ctx context.Context) {
	s.pool.Stock()
	s.driver.mu.Lock()
	if exists(s.driver.config.StateDir) {
		s.driver.startSweep()
	}
	s.driver.mu.Unlock()
	// A failure here is met again, and reported, by the first call.
	_ = s.Fill(ctx, &runtime.Job{Call: runtime.Call{Command: &runtime.Command{Image: image.Tools}}})
}

// Settle waits until the sandboxes of finished calls are gone.
func (s *Sandbox) Settle() { s.pool.Settle() }

// Close implements [runtime.Sandbox]. The second tier to close also stops a private containerd.
func (s *Sandbox) Close() error { return s.close() }
