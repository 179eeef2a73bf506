// Package lease lends out the containers or VMs of a tier, and executes jobs through their agents.
//
// It trusts nothing that an agent sends. Frames, names, sizes and connections are bounded, and the
// host keeps the time itself.
package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cordon/cordon/escalate/internal/pool"
	"github.com/cordon/cordon/escalate/internal/remedy"
	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/runtime"
)

// Lender is the part of a [runtime.Sandbox] that the heavier tiers share. Sandboxes of one kind K
// stand in for each other.
type Lender[K comparable] struct {
	backend string
	pool    *pool.Pool[K, *Sandbox]
	kindOf  func(context.Context, *runtime.Job) (K, error)
}

// NewLender lends from the pool.
func NewLender[K comparable](backend string, from *pool.Pool[K, *Sandbox], kindOf func(context.Context, *runtime.Job) (K, error)) Lender[K] {
	return Lender[K]{backend, from, kindOf}
}

// Acquire implements [runtime.Sandbox].
func (t *Lender[K]) Acquire(ctx context.Context, job *runtime.Job) (runtime.Lease, error) {
	began := time.Now()
	kind, err := t.kindOf(ctx, job)
	if err != nil {
		return nil, err
	}
	sandbox, discard, err := t.pool.Take(ctx, kind)
	if err != nil {
		return nil, t.startError(ctx, err)
	}
	l := &lease{
		Sandbox: sandbox, backend: t.backend, waited: time.Since(began),
		form: formOf(job), mounts: slices.Clone(job.Mounts), limits: job.Limits,
		turn: make(chan struct{}, 1), connections: make(chan struct{}, channel.MaxConnections),
	}
	l.life, l.end = context.WithCancelCause(t.pool.Context())
	l.destroy = sync.OnceFunc(func() {
		_ = l.conn.Close()
		l.turn <- struct{}{} // It is never given back.
		discard()
	})
	context.AfterFunc(l.life, l.destroy)
	return l, nil
}

// Fill turns pooling on, and waits until the pool is full for jobs like this one. Its zero limits are
// taken from the tier's configuration.
func (t *Lender[K]) Fill(ctx context.Context, job *runtime.Job) error {
	kind, err := t.kindOf(ctx, job)
	if err != nil {
		return err
	}
	if err := t.pool.Fill(ctx, kind); err != nil {
		return t.startError(ctx, err)
	}
	return nil
}

// Settle waits until the sandboxes of closed leases are gone.
func (t *Lender[K]) Settle() { t.pool.Settle() }

func (t *Lender[K]) startError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("waiting for a sandbox: %w", ctx.Err())
	}
	if _, explained := errors.AsType[*runtime.Error](err); explained {
		return err
	}
	return runtime.Errorf(runtime.ErrTierUnavailable, "%s could not start a sandbox: %w; %s", t.backend, err, remedy.For(err, "run `cordon doctor`, then `cordon setup`"))
}

// lease is a sandbox that has left its pool for good.
type lease struct {
	*Sandbox
	backend string
	// form, mounts and limits are those of the job that the sandbox was made for.
	form   string
	mounts []runtime.Mount
	limits runtime.Limits

	// life ends with the lease, for whatever cause, and destroy follows.
	life    context.Context
	end     context.CancelCauseFunc
	destroy func()
	// connections holds a token for each connection to the broker, until both sides are done with it.
	connections chan struct{}

	// turn is held during an execution, and guards the rest.
	turn   chan struct{}
	waited time.Duration
	used   bool
	// unheard says that the last execution was cancelled.
	unheard bool
}

func formOf(job *runtime.Job) string {
	if job.Module != nil || job.Command == nil {
		return "a module"
	}
	image := fmt.Sprintf("the image %q", cmp.Or(job.Command.Image, "default"))
	if job.Session != "" {
		return "a session in " + image
	}
	return image
}

// Execute implements [runtime.Lease].
func (l *lease) Execute(ctx context.Context, job *runtime.Job) (result *runtime.Result, err error) {
	cancelled := func() {
		if job.Session == "" || errors.Is(context.Cause(ctx), runtime.ErrLeaseEnded) {
			l.end(nil)
		}
	}
	defer context.AfterFunc(ctx, cancelled)()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-l.life.Done():
	case <-ctx.Done():
	}
	stopped := ctx.Err()
	if stopped == nil {
		if l.life.Err() != nil {
			return nil, runtime.Errorf(runtime.ErrToolFailed, "%s cannot run, since %w: start anew", job.Tool, runtime.ErrLeaseEnded)
		}
		if err := l.fits(job); err != nil {
			return nil, err
		}
		result, err = l.run(ctx, job)
		stopped = ctx.Err()
		l.unheard = stopped != nil
	}
	if stopped != nil {
		cancelled()
		if err = fmt.Errorf("%s was stopped: %w", job.Tool, stopped); job.Session == "" || l.life.Err() == nil {
			return nil, err
		}
	}
	if err != nil && l.life.Err() != nil {
		return nil, runtime.AsError(err).Because(runtime.ErrLeaseEnded)
	}
	return result, err
}

// fits refuses a job that needs what was fixed otherwise when the sandbox started.
func (l *lease) fits(job *runtime.Job) error {
	var why string
	switch has, wants := l.limits, job.Limits; {
	case formOf(job) != l.form:
		why = fmt.Sprintf("it needs %s, and the sandbox is for %s", formOf(job), l.form)
	case job.Module == nil && !slices.Equal(job.Mounts, l.mounts):
		why = "it needs other folders than those that are mounted"
	case wants.Memory > has.Memory || wants.Disk > has.Disk || wants.Input > has.Input || wants.Processes > has.Processes || wants.CPUs > has.CPUs:
		why = fmt.Sprintf("the sandbox has limits.memory %s, disk %s, input %s, processes %d and cpus %g, and none can grow",
			has.Memory, has.Disk, has.Input, has.Processes, has.CPUs)
	default:
		return nil
	}
	return runtime.Errorf(runtime.ErrInvalidInput, "%s does not fit its sandbox: %s: give it a new one", job.Tool, why)
}

// Close implements [runtime.Lease]. The teardown goes on in the background.
func (l *lease) Close() error {
	l.end(nil)
	l.destroy()
	return nil
}
