package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	goruntime "runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/cordon/cordon/runtime/policy"
)

// Options configures a [Dispatcher]. Only Sandboxes is needed.
type Options struct {
	// Sandboxes are the tiers at hand, at most one of each. The Dispatcher closes them.
	Sandboxes []Sandbox
	// Limits fills the zero fields of a call's limits, and [DefaultLimits] fills its own.
	Limits Limits
	// Floor rules out the tiers below it, for every call.
	Floor Tier
	// Concurrency is the number of calls that run at once on each tier, so that slow calls on one
	// never hold up another. The default is twice the processors, and at least 8.
	Concurrency int
	// Queue is the number of calls that may wait for each tier. The default is 128; below 0 is none.
	Queue     int
	Observers []Observer
}

// Dispatcher runs each call on the tier that the policy picks. It is safe for concurrent use.
type Dispatcher struct {
	options   Options
	sandboxes map[Tier]Sandbox
	gates     map[Tier]*gate
}

// NewDispatcher returns a Dispatcher. It starts nothing.
func NewDispatcher(options Options) *Dispatcher {
	options.Limits = options.Limits.Or(DefaultLimits())
	if options.Concurrency <= 0 {
		options.Concurrency = max(8, 2*goruntime.GOMAXPROCS(0))
	}
	options.Queue = max(cmp.Or(options.Queue, 128), 0)
	d := &Dispatcher{options: options, sandboxes: map[Tier]Sandbox{}, gates: map[Tier]*gate{}}
	for _, sandbox := range options.Sandboxes {
		tier := sandbox.Tier()
		d.sandboxes[tier] = sandbox
		d.gates[tier] = &gate{tier: tier, slots: make(chan struct{}, options.Concurrency), queue: int64(options.Queue)}
	}
	return d
}

// Limits returns the limits of a call that sets none.
func (d *Dispatcher) Limits() Limits { return d.options.Limits }

// Concurrency returns the number of calls that run at once on each tier.
func (d *Dispatcher) Concurrency() int { return d.options.Concurrency }

// Explain returns how Run would start the call, or the error with which it would refuse it.
func (d *Dispatcher) Explain(ctx context.Context, call *Call) (Report, error) {
	return d.decide(ctx, d.complete(call))
}

// Run executes the call in a fresh sandbox. Its error is an [*Error].
func (d *Dispatcher) Run(ctx context.Context, call *Call) (*Result, error) {
	call = d.complete(call)
	if call.ID == "" {
		call.ID = NewID()
	}
	noteDispatch(ctx)
	outcome := observe(ctx, call, d.options.Observers, d.execute)
	return outcome.Result, outcome.Err
}

// Close closes every tier.
func (d *Dispatcher) Close() error {
	var errs []error
	for _, sandbox := range d.options.Sandboxes {
		errs = append(errs, sandbox.Close())
	}
	return errors.Join(errs...)
}

// complete returns a copy of the call under the operator's floor and limits.
func (d *Dispatcher) complete(call *Call) *Call {
	whole := *call
	whole.Limits = call.Limits.Or(d.options.Limits)
	whole.Floor = max(call.Floor, d.options.Floor)
	return &whole
}

// observe runs the call inside each of the observers, the first outermost.
func observe(ctx context.Context, call *Call, observers []Observer, run func(context.Context, *Call) Outcome) Outcome {
	if len(observers) == 0 {
		return run(ctx, call)
	}
	ctx, end, err := observers[0].Begin(ctx, call)
	if err != nil {
		return Outcome{Report: Report{Origin: call.Origin()}, Err: AsError(err)}
	}
	outcome := observe(ctx, call, observers[1:], run)
	end(outcome)
	return outcome
}

// execute runs the call, and once more in its native form if its Module has earned that.
func (d *Dispatcher) execute(ctx context.Context, call *Call) Outcome {
	start := time.Now()
	outcome := d.attempt(ctx, call)
	if first := outcome; escalates(call, first.Err) {
		native := *call
		native.Module, native.Floor = nil, first.Report.Tier
		native.Escalation = Escalation{From: first.Report.Tier, Reason: first.Err.Error()}
		outcome = d.attempt(ctx, &native)
	}
	outcome.Report.DurationMS = Milliseconds(time.Since(start))
	if outcome.Err != nil {
		return Outcome{Report: outcome.Report, Err: AsError(outcome.Err)}
	}
	outcome.Result.Sandbox = outcome.Report
	return outcome
}

// escalates is false for a trap or a time-out: hostile input earns no second, richer sandbox.
func escalates(call *Call, err error) bool {
	return err != nil && call.Module != nil && call.Command != nil &&
		(errors.Is(err, ErrNeedsNative) || call.EscalateOnMemory && errors.Is(err, ErrOutOfMemory))
}

func (d *Dispatcher) attempt(ctx context.Context, call *Call) (outcome Outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			outcome.Result, outcome.Err = nil, PanicError(call.Tool, cause)
		}
	}()
	if outcome.Report, outcome.Err = d.decide(ctx, call); outcome.Err != nil {
		return outcome
	}
	gate := d.gates[outcome.Report.Tier]
	if outcome.Err = gate.enter(ctx); outcome.Err != nil {
		return outcome
	}
	defer gate.leave()
	if outcome.Result, outcome.Err = d.sandboxes[outcome.Report.Tier].Run(ctx, call); outcome.Err == nil {
		outcome.Report.Backend = cmp.Or(outcome.Result.Sandbox.Backend, outcome.Report.Backend)
	}
	return outcome
}

func (d *Dispatcher) decide(ctx context.Context, call *Call) (Report, error) {
	report := Report{Origin: call.Origin()}
	if err := call.check(); err != nil {
		return report, err
	}
	var fixes []string
	decision := policy.Decide(policy.Request{
		Origin: report.Origin, Acts: call.Writes || call.Network != nil, Forms: call.forms(), Floor: call.Floor, Only: call.Tier,
	}, func(tier Tier) bool {
		err := errNoSandbox
		if sandbox := d.sandboxes[tier]; sandbox != nil {
			err = sandbox.Check(ctx, call)
		}
		if err != nil {
			fixes = append(fixes, fmt.Sprintf("For %s: %s.", tier, strings.TrimSuffix(err.Error(), ".")))
		}
		return err == nil
	})
	report.Tier, report.Reason = decision.Tier, decision.Reason
	if call.Escalation.From != 0 {
		report.EscalatedFrom, report.Reason = call.Escalation.From, call.Escalation.Reason+"; "+decision.Reason
	}
	switch {
	case decision.Tier != 0:
		report.Backend = Backend(d.sandboxes[decision.Tier])
		return report, nil
	case len(decision.Missing) > 0:
		return report, Errorf(ErrTierUnavailable, "%s cannot run: %s. %s", call.Tool, report.Reason, strings.Join(fixes, " "))
	}
	return report, Errorf(ErrDenied, "%s is refused: %s. Ask for a tier that is allowed, or for none.", call.Tool, report.Reason)
}

var errNoSandbox = errors.New("this program was built without it")

// PanicError logs a recovered panic with its stack, and returns the error of the one call it fails.
func PanicError(tool string, cause any) *Error {
	slog.Error("a call panicked", "tool", tool, "panic", cause, "stack", string(debug.Stack()))
	return Errorf(ErrToolFailed, "%s hit a bug in Cordon: the server's log has the details", tool)
}

// Milliseconds returns a duration as [Report.DurationMS] holds it.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
