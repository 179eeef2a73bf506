package wasm

import (
	"context"
	"errors"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/guard"
	"github.com/cordon/cordon/wasm/internal/pprof"
)

const samplePeriod = time.Millisecond

// Profile runs a call as a lease does, and writes where its time went, for `go tool pprof`.
// It writes the profile of a call that fails too. The module is compiled a second time, with more
// checks, and runs somewhat slower. A stack shows its innermost 30 functions.
func (s *Sandbox) Profile(ctx context.Context, call *runtime.Job, out io.Writer) (*runtime.Result, error) {
	profile := &profiler{}
	result, err := s.run(ctx, call, profile)
	if writeErr := pprof.Write(out, profile.samples); writeErr != nil {
		return nil, errors.Join(err, writeErr)
	}
	return result, err
}

// profiler samples one execution. A timer raises a flag in each instance, and the next check, which
// is in the function that was running, calls the host.
type profiler struct {
	// mu guards the flags against the timer. The module reads them without it.
	mu      sync.Mutex
	flags   []api.MutableGlobal
	last    time.Time
	samples []pprof.Sample
}

// watch starts sampling, unless p is nil, and returns the function that stops it.
func (p *profiler) watch(e *execution) (stop func()) {
	if p == nil {
		return func() {}
	}
	e.profile, p.last = p, time.Now()
	for _, instance := range e.instances {
		p.flags = append(p.flags, instance.ExportedGlobal(guard.Sample).(api.MutableGlobal))
	}
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(samplePeriod):
				p.setFlags(math.MaxUint32)
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}

func (p *profiler) sample(stack experimental.StackIterator) {
	elapsed := time.Since(p.last)
	// With one core the timer runs late or not at all, and the ordinary ticks stand in.
	if !p.takeFlags() && elapsed < 4*samplePeriod {
		return
	}
	sample := pprof.Sample{Time: elapsed}
	for stack.Next() {
		name := strings.TrimPrefix(stack.Function().Definition().DebugName(), ".")
		if !strings.HasPrefix(name, guard.Module) && name != guard.Dispatch {
			sample.Stack = append(sample.Stack, name)
		}
	}
	p.samples, p.last = append(p.samples, sample), time.Now()
}

func (p *profiler) setFlags(value uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, flag := range p.flags {
		flag.Set(value)
	}
}

// takeFlags lowers the flags, and reports whether they were up.
func (p *profiler) takeFlags() bool {
	p.mu.Lock()
	raised := p.flags[0].Get() != 0
	p.mu.Unlock()
	if raised {
		p.setFlags(0)
	}
	return raised
}

// withSampling has wazero show the stack to the profiler at each call of a host module's functions.
func withSampling(ctx context.Context) context.Context {
	listener := experimental.FunctionListenerFunc(func(ctx context.Context, _ api.Module, _ api.FunctionDefinition, _ []uint64, stack experimental.StackIterator) {
		if p := executionOf(ctx).profile; p != nil {
			p.sample(stack)
		}
	})
	return experimental.WithFunctionListenerFactory(ctx, experimental.FunctionListenerFactoryFunc(
		func(api.FunctionDefinition) experimental.FunctionListener { return listener }))
}
