package bench

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon/cordon/runtime"
)

// pooled is a tier that starts sandboxes ahead of their calls, and destroys them after the reply.
type pooled interface {
	Fill(context.Context, *runtime.Job) error
	Settle()
}

// subject is one piece of work on one tier. Tier 0 is no sandbox.
type subject struct {
	work  Work
	tier  runtime.Tier
	open  func(runtime.Observer) (*Host, error)
	pace  pace
	check func(Output)

	host *Host
	pool pooled
	// call is the work's first call to the dispatcher, which the pool is filled for.
	call atomic.Pointer[runtime.Job]
}

// sample is one call. A document's members and scans add their own sandboxes' time to it.
type sample struct {
	total time.Duration

	mu    sync.Mutex
	usage runtime.Usage
	// after is the teardown that followed the reply.
	after time.Duration
}

type sampleKey struct{}

// Begin implements [runtime.Observer].
func (s *subject) Begin(ctx context.Context, _ *runtime.Call) (context.Context, func(*runtime.Job) error, func(runtime.Outcome)) {
	into, timed := ctx.Value(sampleKey{}).(*sample)
	if !timed {
		return ctx, nil, func(runtime.Outcome) {}
	}
	start := func(job *runtime.Job) error {
		s.call.CompareAndSwap(nil, job)
		return nil
	}
	return ctx, start, func(outcome runtime.Outcome) {
		if outcome.Result == nil {
			return
		}
		into.mu.Lock()
		defer into.mu.Unlock()
		usage := outcome.Result.Usage
		into.usage.Run += usage.Run
		into.usage.Teardown += usage.Teardown
		into.usage.PeakMemory = max(into.usage.PeakMemory, usage.PeakMemory)
	}
}

// measure fills in as much of the row as it can.
func (s *subject) measure(ctx context.Context, row *Row) (err error) {
	defer s.close()
	if s.tier != 0 {
		if err := s.reopen(ctx); err != nil {
			return err
		}
	}
	// What is done once for good, such as compiling a module or taking a VM's snapshot, is not measured.
	if _, err := s.once(ctx); err != nil {
		return err
	}
	if !s.pace.quick {
		second, err := s.once(ctx)
		if err != nil {
			return err
		}
		s.pace = s.pace.forCallsOf(second.total + second.after)
	}
	cold, warm := func(context.Context) error { return nil }, func(context.Context) error { return nil }
	if s.pool != nil {
		warm = func(ctx context.Context) error { return s.pool.Fill(ctx, s.call.Load()) }
	} else {
		cold = s.reopen
	}
	if s.tier != 0 {
		if row.Cold, err = s.latency(ctx, cold); err != nil {
			return err
		}
	}
	if row.Pooled, err = s.latency(ctx, warm); err != nil {
		return err
	}
	for _, concurrency := range s.pace.concurrencies {
		rate, err := s.sustain(ctx, concurrency)
		if err != nil {
			return err
		}
		row.Sustained = append(row.Sustained, Rate{concurrency, rate})
	}
	return nil
}

func (s *subject) reopen(context.Context) (err error) {
	s.close()
	if s.host, err = s.open(s); err != nil {
		return err
	}
	for _, sandbox := range s.host.Sandboxes {
		if sandbox.Tier() == s.tier {
			s.pool, _ = sandbox.(pooled)
		}
	}
	return nil
}

func (s *subject) close() {
	if s.host != nil {
		s.host.Close()
	}
}

func (s *subject) do(ctx context.Context) (Output, error) {
	if s.tier == 0 {
		return s.work.Bare()
	}
	return s.work.Do(ctx, s.host, s.tier)
}

func (s *subject) once(ctx context.Context) (*sample, error) {
	taken := new(sample)
	ctx = context.WithValue(ctx, sampleKey{}, taken)
	began := time.Now()
	output, err := s.do(ctx)
	if taken.total = time.Since(began); err != nil {
		return nil, err
	}
	if s.tier == 0 {
		taken.usage.Run = taken.total
	} else if s.pool != nil {
		s.pool.Settle()
		taken.after = time.Since(began) - taken.total
	}
	s.check(output)
	return taken, nil
}

// latency times calls one after another, each once prepare has returned.
func (s *subject) latency(ctx context.Context, prepare func(context.Context) error) (*Latency, error) {
	const most = 100_000
	var samples []*sample
	for began := time.Now(); len(samples) < s.pace.calls || time.Since(began) < s.pace.phase && len(samples) < most; {
		if err := prepare(ctx); err != nil {
			return nil, err
		}
		taken, err := s.once(ctx)
		if err != nil {
			return nil, err
		}
		samples = append(samples, taken)
	}
	rank := func(percent int, of func(*sample) time.Duration) float64 {
		values := make([]time.Duration, len(samples))
		for i, taken := range samples {
			values[i] = of(taken)
		}
		return float64(percentile(values, percent)) / float64(time.Millisecond)
	}
	total := func(s *sample) time.Duration { return s.total }
	latency := &Latency{
		Calls: len(samples), P50: rank(50, total), P95: rank(95, total), P99: rank(99, total),
		Acquire:  rank(50, func(s *sample) time.Duration { return max(s.total-s.usage.Run-s.usage.Teardown, 0) }),
		Run:      rank(50, func(s *sample) time.Duration { return s.usage.Run }),
		Teardown: rank(50, func(s *sample) time.Duration { return s.usage.Teardown + s.after }),
	}
	for _, taken := range samples {
		latency.Memory = max(latency.Memory, taken.usage.PeakMemory)
	}
	return latency, nil
}

// percentile returns the value of the nearest rank. It sorts values.
func percentile(values []time.Duration, percent int) time.Duration {
	slices.Sort(values)
	return values[(len(values)*percent+99)/100-1]
}

// sustain returns the calls a second that some callers keep up. The clock starts once they have used
// what the pool had in stock.
func (s *subject) sustain(caller context.Context, callers int) (float64, error) {
	const stock = 3
	ctx, fail := context.WithCancelCause(caller)
	defer fail(nil)
	var done atomic.Int64
	var stop atomic.Bool
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for !stop.Load() && ctx.Err() == nil {
				if _, err := s.do(ctx); err != nil {
					fail(err)
				}
				done.Add(1)
			}
		})
	}
	// reach returns just after a call has ended, so that a slow one is never counted in part.
	reach := func(calls int64) (int64, time.Time) {
		for done.Load() < calls && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		return done.Load(), time.Now()
	}
	before, began := reach(int64(stock + callers))
	select {
	case <-time.After(s.pace.phase):
	case <-ctx.Done():
	}
	after, ended := reach(max(done.Load()+1, before+int64(max(s.pace.calls, 2*callers))))
	stop.Store(true)
	group.Wait()
	return float64(after-before) / ended.Sub(began).Seconds(), context.Cause(ctx)
}
