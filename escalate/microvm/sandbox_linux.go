package microvm

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/escalate/internal/lease"
	"github.com/cordon/cordon/escalate/internal/pool"
	"github.com/cordon/cordon/escalate/microvm/internal/cell"
	"github.com/cordon/cordon/escalate/microvm/internal/snapshot"
	"github.com/cordon/cordon/runtime"
)

// Sandbox is the microVM tier. It starts each VM on demand until [Sandbox.Warm] or [Sandbox.Fill]
// turns its pool on, so a process that makes one call starts one VM.
type Sandbox struct {
	lender
	config    Config
	images    *image.Store
	snapshots *snapshot.Store

	// host is set once the host has been found fit.
	host  atomic.Pointer[host]
	sweep func()

	pool *pool.Pool[kind, *lease.Sandbox]
}

type lender = lease.Lender[kind]

// New returns the tier. It starts nothing and touches no file.
func New(config Config, images *image.Store) *Sandbox {
	config = config.withDefaults()
	s := &Sandbox{config: config, images: images, snapshots: snapshot.NewStore(filepath.Join(config.CacheDir, "snapshots"))}
	s.sweep = sync.OnceFunc(func() {
		if err := cell.Sweep(s.cellsDir()); err != nil {
			slog.Warn("cannot remove the VMs of an earlier run", "error", err)
		}
	})
	s.pool = pool.New(pool.Config[kind, *lease.Sandbox]{
		Size: config.Pool, MaxKeys: 4, IdleTimeout: 10 * time.Minute, Alive: (*lease.Sandbox).Alive, Destroy: (*lease.Sandbox).Destroy,
		Start: func(ctx context.Context, k kind) (*lease.Sandbox, error) { return s.start(ctx, k, s.pool.Stocked()) },
	})
	s.lender = lease.NewLender(s.Backend(), s.pool, s.kindOf)
	return s
}

func (s *Sandbox) cellsDir() string { return filepath.Join(s.config.StateDir, "vms") }

// kind is what VMs must have in common to stand in for each other. The other limits are set in the
// guest, when the call arrives.
type kind struct {
	root            *image.Image
	memoryMiB, cpus int
	// share is the call's part of the cpus, where that is not all of them.
	share float64
}

// guestOverhead is the memory of the guest's kernel, its agent and its idle interpreters. The kernel
// also keeps 1/64 of all memory to describe the rest.
const guestOverhead = 192 * runtime.MiB

// kindOf returns the kind of VM for a call, or why this host has none.
func (s *Sandbox) kindOf(ctx context.Context, call *runtime.Job) (kind, error) {
	host, err := s.findHost(ctx)
	if err != nil {
		return kind{}, err
	}
	usual := s.config.Limits
	limits := call.Limits.Or(usual)
	// Memory that a guest never touches costs nothing, so a smaller call takes the usual size.
	sized := runtime.Limits{Memory: max(limits.Memory, usual.Memory), Input: max(limits.Input, usual.Input)}
	name, memory := image.Empty, lease.ModuleMemory(sized)
	if call.Module == nil {
		if call.Command == nil {
			return kind{}, runtime.Errorf(runtime.ErrInvalidInput, "%s has neither a module nor a command", call.Tool)
		}
		if len(call.Mounts) > 0 {
			return kind{}, runtime.Errorf(runtime.ErrTierUnavailable, "a microVM cannot be shown host folders, which %s needs: use gvisor", call.Tool)
		}
		name, memory = call.Command.Image, sized.Memory+sized.Input
	}
	root, err := s.images.Get(name)
	if err != nil {
		return kind{}, err
	}
	const step = 128 * runtime.MiB
	k := kind{
		root:      root,
		memoryMiB: int((memory + memory/64 + guestOverhead + step - 1) / step * step / runtime.MiB),
		cpus:      min(int(math.Ceil(max(limits.CPUs, usual.CPUs))), host.backend.MaxCPUs()),
	}
	if limits.CPUs < float64(k.cpus) {
		k.share = limits.CPUs
	}
	return k, nil
}

// Check implements [runtime.Sandbox].
func (s *Sandbox) Check(ctx context.Context, call *runtime.Job) error {
	_, err := s.kindOf(ctx, call)
	return err
}

// Warm is for a server's start. It removes what a killed Cordon left, turns the pool on, and fills it
// for the default image. Where the tier is not set up it does the first two.
func (s *Sandbox) Warm(ctx context.Context) {
	s.sweep()
	s.pool.Stock()
	call := commandIn(image.Default)
	if s.Check(ctx, call) != nil {
		return
	}
	if err := s.Fill(ctx, call); err != nil && ctx.Err() == nil && !errors.Is(err, pool.ErrClosed) {
		slog.Warn("cannot fill the pool of microVMs", "error", err)
	}
}

func commandIn(name string) *runtime.Job {
	return &runtime.Job{Call: runtime.Call{Command: &runtime.Command{Image: name}}}
}

// Close implements [runtime.Sandbox].
func (s *Sandbox) Close() error {
	s.pool.Close()
	return nil
}
