package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"strings"

	"github.com/cordon/cordon/runtime/policy"
)

// Options configures a [Dispatcher]. Only Sandboxes is needed.
type Options struct {
	// Sandboxes are the back ends at hand. Those of one tier are tried in order. The Dispatcher closes them.
	Sandboxes []Sandbox
	// Limits fills the zero fields of a call's limits, and [DefaultLimits] fills its own.
	Limits Limits
	// Floor rules out the tiers below it, for every call.
	Floor Tier
	// Quota holds for each tier, so that slow calls on one never hold up another. By default Concurrency
	// is twice the processors and at least 8, and Queue is 128. Memory has room for that many calls at
	// Limits.Memory, and for twice Limits.Input.
	Quota Quota
	// Quotas are those of single principals.
	Quotas    map[string]Quota
	Observers []Observer
}

// Dispatcher is the one way to a sandbox. It takes each call through the policy, admission and a lease,
// in sight of the observers. It is safe for concurrent use.
type Dispatcher struct {
	options Options
	gates   map[Tier]*gate
	// conversation is that of the callers who name none.
	conversation string
}

// Processors is the number that the program was given. A server may raise GOMAXPROCS above it.
var Processors = goruntime.GOMAXPROCS(0)

// NewDispatcher returns a Dispatcher. It starts nothing.
func NewDispatcher(options Options) *Dispatcher {
	options.Limits = options.Limits.Or(DefaultLimits())
	whole := &options.Quota
	whole.Concurrency, whole.Queue = cmp.Or(max(whole.Concurrency, 0), max(8, 2*Processors)), cmp.Or(whole.Queue, 128)
	whole.Memory = cmp.Or(whole.Memory, Size(min(float64(whole.Concurrency)*float64(options.Limits.Memory), 1<<56))+2*options.Limits.Input)
	d := &Dispatcher{options: options, gates: map[Tier]*gate{}, conversation: NewID()[:16]}
	for _, tier := range policy.Tiers() {
		d.gates[tier] = &gate{tier: tier, whole: *whole, quotas: options.Quotas, inline: options.Limits.Input, principals: map[string]*principal{}}
	}
	return d
}

// Limits returns the limits of a call that sets none.
func (d *Dispatcher) Limits() Limits { return d.options.Limits }

// Quota returns what each tier admits.
func (d *Dispatcher) Quota() Quota { return d.options.Quota }

// Identify completes a caller. By default it is the local principal, in one conversation for the Dispatcher's life.
func (d *Dispatcher) Identify(caller Caller) Caller {
	return Caller{cmp.Or(caller.Principal, Local), cmp.Or(caller.Conversation, d.conversation)}
}

// Explain returns how Run would start the job, or the error with which it would refuse it.
func (d *Dispatcher) Explain(ctx context.Context, job *Job) (Report, error) {
	job = d.complete(job)
	report, _, err := d.decide(ctx, job)
	if err == nil && job.Gateway != nil {
		var end func(*Result, error) (*Result, error)
		if end, err = job.Gateway(job); err == nil {
			_, err = end(&Result{}, nil)
		}
	}
	return report, err
}

// Run executes the job in a fresh sandbox, and once more in its native form if its Module has earned
// that. Its error is an [*Error].
func (d *Dispatcher) Run(ctx context.Context, job *Job) (*Result, error) {
	return d.observe(ctx, job, func(ctx context.Context, p *passage) (*Result, error) {
		result, err := d.once(ctx, p)
		// A trap or a time-out does not escalate: hostile input earns no second, richer sandbox.
		if job := p.job; job.Module != nil && job.Command != nil && (errors.Is(err, ErrNeedsNative) || job.EscalateOnMemory && errors.Is(err, ErrOutOfMemory)) {
			native := *job
			native.Module, native.Floor, native.Follows = nil, p.report.Tier, true
			native.Escalation = Escalation{From: p.report.Tier, Reason: err.Error()}
			p.job = d.complete(&native)
			return d.once(ctx, p)
		}
		return result, err
	})
}

// inputCopies is how often an input counts: for itself, for a reply of its size and the text of that reply,
// and for the garbage that these leave until the collector runs.
const inputCopies = 5

// once is a lease with one execution.
func (d *Dispatcher) once(ctx context.Context, p *passage) (*Result, error) {
	var size Size
	for _, input := range p.job.Inputs {
		size += input.Size
	}
	hold, err := d.admit(ctx, p.job, inputCopies*size)
	if p.report = hold.report; err != nil {
		return nil, err
	}
	defer hold.Close()
	return hold.execute(ctx, p)
}

// Close closes every tier.
func (d *Dispatcher) Close() error {
	var errs []error
	for _, sandbox := range d.options.Sandboxes {
		errs = append(errs, sandbox.Close())
	}
	return errors.Join(errs...)
}

// complete returns a copy of the job under the operator's floor and limits, with a whole Call.
func (d *Dispatcher) complete(job *Job) *Job {
	whole := *job
	if whole.ID == "" {
		whole.ID = NewID()
	}
	whole.Caller = d.Identify(job.Caller)
	whole.Limits, whole.Floor = job.Limits.Or(d.options.Limits), max(job.Floor, d.options.Floor)
	whole.describe()
	return &whole
}

// decide asks the policy for a tier. It returns that tier's back ends that can run the job, in order.
func (d *Dispatcher) decide(ctx context.Context, job *Job) (report Report, backends []Sandbox, _ error) {
	call := &job.Call
	report.Origin = call.Origin()
	if err := call.check(); err != nil {
		return report, nil, err
	}
	var fixes []string
	decision := policy.Decide(policy.Request{
		Origin: report.Origin, Acts: call.Writes || call.Networked, Forms: call.forms(), Floor: call.Floor, Only: call.Tier,
	}, func(tier Tier) bool {
		var lacks []string
		for _, sandbox := range d.options.Sandboxes {
			if sandbox.Tier() != tier {
				continue
			}
			if err := sandbox.Check(ctx, job); err != nil {
				lacks = append(lacks, strings.TrimSuffix(err.Error(), "."))
			} else {
				backends = append(backends, sandbox)
			}
		}
		if backends == nil {
			fixes = append(fixes, fmt.Sprintf("For %s: %s.", tier, cmp.Or(strings.Join(lacks, "; or "), "this program was built without it")))
		}
		return backends != nil
	})
	report.Tier, report.Reason = decision.Tier, decision.Reason
	for _, before := range []string{call.WhyCode, call.Escalation.Reason} {
		if before != "" {
			report.Reason = before + "; " + report.Reason
		}
	}
	switch report.EscalatedFrom = call.Escalation.From; {
	case decision.Tier != 0:
		report.Backend = backends[0].Backend()
		return report, backends, nil
	case len(decision.Missing) > 0:
		return report, nil, Errorf(ErrTierUnavailable, "%s cannot run: %s. %s", call.Tool, report.Reason, strings.Join(fixes, " "))
	}
	return report, nil, Errorf(ErrDenied, "%s is refused: %s. Ask for a tier that is allowed, or for none.", call.Tool, report.Reason)
}
