package runtime

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"
)

// Observer sees every call, refused ones too. The audit log, the metrics and the traces are observers.
type Observer interface {
	// Begin runs before the policy decides, and the call goes on under the returned context. start, which
	// may be nil, runs once the call is admitted and its files are read; its error refuses the call. end
	// runs when the call is over.
	Begin(ctx context.Context, call *Call) (next context.Context, start func(*Job) error, end func(Outcome))
}

// Outcome is how a call ended. Exactly one of Result and Err is set.
type Outcome struct {
	// Report has no Tier when the call was refused before it reached one.
	Report Report
	Result *Result
	Err    error
}

// ErrObserved is a cause of each error that the observers have seen.
var ErrObserved = errors.New("observed")

// Refuse lets the observers hear of a call that failed with err outside any job, such as one for
// a path outside the roots. It does nothing if they have seen that error. It returns it as an [*Error].
func (d *Dispatcher) Refuse(ctx context.Context, call Call, err error) error {
	if errors.Is(err, ErrObserved) {
		return AsError(err)
	}
	_, err = d.observe(ctx, &Job{Call: call}, func(_ context.Context, p *passage) (*Result, error) {
		p.report.Reason = "refused by Cordon, not by a sandbox"
		return nil, err
	})
	return err
}

// passage is one job on its way through the dispatcher.
type passage struct {
	job    *Job
	report Report
	// starts are the observers', and disconnect is the end of the job's Gateway.
	starts     []func(*Job) error
	started    bool
	disconnect func(*Result, error) (*Result, error)
}

// observe takes a job through its steps, inside each of the observers, the first outermost.
func (d *Dispatcher) observe(ctx context.Context, job *Job, steps func(context.Context, *passage) (*Result, error)) (*Result, error) {
	began, p := time.Now(), &passage{job: d.complete(job)}
	p.report.Origin = p.job.Origin()
	ends := make([]func(Outcome), len(d.options.Observers))
	p.starts = make([]func(*Job) error, len(ends))
	for i, observer := range d.options.Observers {
		ctx, p.starts[i], ends[i] = observer.Begin(ctx, &p.job.Call)
	}
	result, err := Recovering(job.Tool, func() (*Result, error) { return steps(ctx, p) })
	if p.report.DurationMS = Milliseconds(time.Since(began)); err == nil {
		result.Sandbox = p.report
	}
	if p.disconnect != nil {
		result, err = p.disconnect(result, err)
	}
	if err != nil {
		result, err = nil, AsError(err).Because(ErrObserved)
	}
	for _, end := range slices.Backward(ends) {
		end(Outcome{p.report, result, err})
	}
	return result, err
}

// start readies an admitted job: it reads the files, tells the observers and opens the network.
func (p *passage) start() (err error) {
	if p.started {
		return nil
	}
	p.started = true
	if err := p.job.load(); err != nil {
		return err
	}
	for _, start := range p.starts {
		if start != nil {
			if err := start(p.job); err != nil {
				return err
			}
		}
	}
	if p.job.Gateway != nil {
		p.disconnect, err = p.job.Gateway(p.job)
	}
	return err
}

// Recovering keeps a panic in work to the one call that it fails, and logs its stack.
func Recovering[T any](what string, work func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a call panicked", "tool", what, "panic", cause, "stack", string(debug.Stack()))
			err = Errorf(ErrToolFailed, "%s hit a bug in Cordon: the server's log has the details", what)
		}
	}()
	return work()
}

// Milliseconds returns a duration as [Report.DurationMS] holds it.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
