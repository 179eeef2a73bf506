package runtime

import (
	"cmp"
	"context"
	"errors"
)

// Hold is one principal's lease, and the room that admission has given it. The sandbox is acquired for
// the first execution. A Hold is safe for concurrent use, and its executions run one at a time.
type Hold struct {
	dispatcher *Dispatcher
	call       Call
	report     Report
	backends   []Sandbox
	leave      func()

	// turn is held during an execution, and guards lease.
	turn  chan struct{}
	lease Lease
	// closed ends with Close.
	closed context.Context
	close  context.CancelFunc
}

// Acquire admits a lease for jobs like this one, which it does not execute. The Hold keeps a slot until
// it is closed. For a [Call.Lasting] job it keeps only memory, and the calls that use it take a slot each.
func (d *Dispatcher) Acquire(ctx context.Context, job *Job) (*Hold, error) {
	job = d.complete(job)
	hold, err := d.admit(ctx, job, job.Limits.Input)
	if err != nil {
		return nil, err
	}
	return hold, nil
}

// Reserve admits work that this process does for a call, such as a download, as it would a call on the
// Wasm tier with that much memory. leave gives the room back. A peer sets the pace of such work, so it
// never counts for the quarter that is kept for others.
func (d *Dispatcher) Reserve(ctx context.Context, caller Caller, memory Size) (leave func(), err error) {
	return d.gates[Wasm].enter(ctx, d.Identify(caller).Principal, ticket{load: load{slots: 1, memory: min(memory, share(d.options.Quota.Memory))}})
}

// admit counts the job's memory, and inputs beside it. The Hold has a report even after an error.
func (d *Dispatcher) admit(ctx context.Context, job *Job, inputs Size) (h *Hold, err error) {
	h = &Hold{dispatcher: d, call: job.Call, turn: make(chan struct{}, 1)}
	if h.report, h.backends, err = d.decide(ctx, job); err != nil {
		return h, err
	}
	t := ticket{load: load{slots: 1, memory: job.Limits.Memory + inputs}, follows: job.Follows, held: job.inMemory()}
	if job.Lasting {
		t.slots, t.lasting = 0, t.memory
	}
	if h.leave, err = d.gates[h.report.Tier].enter(ctx, job.Caller.Principal, t); err == nil {
		h.closed, h.close = context.WithCancel(context.Background())
	}
	return h, err
}

// ErrFinished is the cause with which to cancel an execution that has done its work, and does not end by itself.
var ErrFinished = errors.New("finished")

// Report says where the Hold is.
func (h *Hold) Report() Report { return h.report }

// Execute runs a job in the held sandbox, if the policy allows that tier for it. Its error is an [*Error].
func (h *Hold) Execute(ctx context.Context, job *Job) (*Result, error) {
	return h.dispatcher.observe(ctx, job, func(ctx context.Context, p *passage) (_ *Result, err error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(h.closed, func() { cancel(ErrLeaseEnded) })()
		select {
		case h.turn <- struct{}{}:
			defer func() { <-h.turn }()
		case <-ctx.Done():
		}
		if h.closed.Err() != nil || ctx.Err() != nil {
			return nil, h.ended(ctx)
		}
		job := p.job
		job.Tier, job.Reused, job.RunsCode = h.report.Tier, h.lease != nil, job.RunsCode || h.report.Origin == Code
		job.Limits.Memory, job.Limits.Input = min(job.Limits.Memory, h.call.Limits.Memory), min(job.Limits.Input, h.call.Limits.Input)
		if p.report, _, err = h.dispatcher.decide(ctx, job); err != nil {
			return nil, err
		}
		result, err := h.within(ctx, job, func() (*Result, error) { return h.execute(ctx, p) })
		if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), ErrFinished) {
			return &Result{}, nil
		}
		if err != nil && job.Session != "" && h.closed.Err() != nil {
			return nil, h.ended(ctx)
		}
		return result, err
	})
}

func (h *Hold) ended(ctx context.Context) error {
	if h.closed.Err() == nil {
		return ctx.Err()
	}
	return Errorf(ErrToolFailed, "%w", ErrLeaseEnded)
}

// Relay makes a call of one exchange with a program that an execution has under way in the held sandbox.
func (h *Hold) Relay(ctx context.Context, call Call, exchange func(context.Context) error) error {
	call.RunsCode = h.report.Origin == Code
	_, err := h.dispatcher.observe(ctx, &Job{Call: call}, func(ctx context.Context, p *passage) (*Result, error) {
		p.report = h.report
		return h.within(ctx, p.job, func() (*Result, error) {
			if err := p.start(); err != nil {
				return nil, err
			}
			return &Result{}, exchange(ctx)
		})
	})
	return err
}

// within does a job's work for the Hold's own principal, in a slot.
func (h *Hold) within(ctx context.Context, job *Job, work func() (*Result, error)) (*Result, error) {
	if job.Caller.Principal != h.call.Caller.Principal {
		return nil, Errorf(ErrDenied, "the sandbox is leased to another principal")
	}
	if h.call.Lasting && !job.Lasting {
		leave, err := h.dispatcher.gates[h.report.Tier].enter(ctx, job.Caller.Principal, ticket{load: load{slots: 1}, held: job.inMemory()})
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	return work()
}

// execute takes an admitted job to the sandbox. A back end that cannot start one has run nothing, so the next is tried.
func (h *Hold) execute(ctx context.Context, p *passage) (*Result, error) {
	if err := p.start(); err != nil {
		return nil, err
	}
	for h.lease == nil {
		lease, err := h.backends[0].Acquire(ctx, p.job)
		switch {
		case err == nil:
			h.lease = lease
		case len(h.backends) == 1 || !errors.Is(err, ErrTierUnavailable):
			return nil, err
		default:
			h.backends = h.backends[1:]
		}
	}
	p.report.Backend = h.backends[0].Backend()
	result, err := h.lease.Execute(ctx, p.job)
	if err == nil {
		p.report.Backend = cmp.Or(result.Sandbox.Backend, p.report.Backend)
	}
	return result, err
}

// Close ends the execution under way, destroys the sandbox and gives back its room. It may be called twice.
func (h *Hold) Close() {
	h.close()
	h.turn <- struct{}{}
	defer func() { <-h.turn }()
	defer h.leave()
	if h.lease != nil {
		_ = h.lease.Close() // The tier logs what it cannot remove.
	}
}
