package oci

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/escalate/internal/lease"
	"github.com/cordon/cordon/escalate/internal/pool"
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
	lender
	driver *Driver
	tier   runtime.Tier

	// usable caches a host that has passed its checks.
	usable atomic.Bool
	pool   *pool.Pool[kind, *lease.Sandbox]
	close  func() error
}

type lender = lease.Lender[kind]

// kind is what two calls must have in common to draw on the same pool.
type kind struct {
	image *image.Image
	size  size
	views string
}

func newSandbox(driver *Driver, tier runtime.Tier) *Sandbox {
	s := &Sandbox{driver: driver, tier: tier}
	s.pool = pool.New(pool.Config[kind, *lease.Sandbox]{
		Size: driver.config.Pool, MaxKeys: pooledKinds, IdleTimeout: pooledFor,
		Start: s.start, Destroy: (*lease.Sandbox).Destroy, Alive: (*lease.Sandbox).Alive,
	})
	s.lender = lease.NewLender(s.Backend(), s.pool, s.kindOf)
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

func (s *Sandbox) kindOf(_ context.Context, call *runtime.Job) (k kind, err error) {
	if k.image, err = s.imageFor(call); err != nil {
		return k, err
	}
	limits := call.Limits.Or(s.driver.config.Limits)
	k.size = size{memory: limits.Memory, disk: limits.Disk, processes: limits.Processes, cpus: limits.CPUs}
	if call.Module != nil {
		k.size.memory = (lease.ModuleMemory(limits) + moduleMemoryStep - 1) / moduleMemoryStep * moduleMemoryStep
		k.size.disk = moduleDisk
	} else if call.Command != nil {
		k.views, err = viewsKey(call.Mounts)
	}
	return k, err
}

// Warm is for a process that will serve many calls. It cleans up after dead ones, turns pooling on,
// and fills the pool for the built-in tools. Where the tier is not set up it starts no sandbox.
func (s *Sandbox) Warm(ctx context.Context) {
	s.pool.Stock()
	s.driver.startSweep()
	// A failure here is met again, and reported, by the first call.
	_ = s.Fill(ctx, &runtime.Job{Call: runtime.Call{Command: &runtime.Command{Image: image.Tools}}})
}

// Close implements [runtime.Sandbox]. The second tier to close also stops a private containerd.
func (s *Sandbox) Close() error { return s.close() }
