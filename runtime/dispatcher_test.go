package runtime_test

import (
	"github.com/cordon/cordon/internal/cordontest"

	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/cordon/cordon/runtime"
)

// faulty is a tier that does what a test says, for the faults that real ones cannot be made to have.
type faulty struct {
	tier    runtime.Tier
	missing error
	run     func(context.Context, *runtime.Job) error
	calls   int
}

func (f *faulty) execute(ctx context.Context, call *runtime.Job) (*runtime.Result, error) {
	if f.run == nil {
		f.calls++
	} else if err := f.run(ctx, call); err != nil {
		return nil, err
	}
	return &runtime.Result{}, nil
}

func dispatcher(options runtime.Options, tiers ...*faulty) *runtime.Dispatcher {
	for _, tier := range tiers {
		options.Sandboxes = append(options.Sandboxes, &cordontest.Fake{Level: tier.tier, Missing: tier.missing, Run: tier.execute})
	}
	return runtime.NewDispatcher(options)
}

var module = &runtime.Module{Digest: "module"}

func moduleCall() *runtime.Job { return &runtime.Job{Call: runtime.Call{Tool: "tool"}, Module: module} }

func TestAFullQueueIsBusyAndOtherTiersGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		wasm := &faulty{tier: runtime.Wasm, run: func(context.Context, *runtime.Job) error { <-release; return nil }}
		d := dispatcher(runtime.Options{Quota: runtime.Quota{Concurrency: 2, Queue: 3}}, wasm, &faulty{tier: runtime.GVisor})
		waiting, cancel := context.WithCancel(t.Context())
		results := make(chan error, 6)
		start := func(ctx context.Context) {
			go func() { _, err := d.Run(ctx, moduleCall()); results <- err }()
			synctest.Wait()
		}
		for range 4 {
			start(t.Context())
		}
		start(waiting)
		if _, err := d.Run(t.Context(), moduleCall()); !errors.Is(err, runtime.ErrBusy) || !strings.Contains(err.Error(), "server.queue") {
			t.Errorf("the sixth call: %v", err)
		}
		if _, err := d.Run(t.Context(), &runtime.Job{Call: runtime.Call{Command: &runtime.Command{}}}); err != nil {
			t.Errorf("another tier: %v", err)
		}
		cancel()
		if err := <-results; !errors.Is(err, context.Canceled) {
			t.Errorf("the cancelled call: %v", err)
		}
		start(t.Context())
		close(release)
		for range 5 {
			if err := <-results; err != nil {
				t.Error(err)
			}
		}
	})
}

func TestAPanicFailsOneCallAndFreesItsSlot(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(io.Discard, nil)))
	wasm := &faulty{tier: runtime.Wasm, run: func(context.Context, *runtime.Job) error { panic("boom") }}
	d := dispatcher(runtime.Options{Quota: runtime.Quota{Concurrency: 1, Queue: -1}}, wasm)
	if _, err := d.Run(t.Context(), moduleCall()); !errors.Is(err, runtime.ErrToolFailed) {
		t.Fatal(err)
	}
	wasm.run = nil
	if _, err := d.Run(t.Context(), moduleCall()); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTwoAnswersEscalate(t *testing.T) {
	call := &runtime.Job{}
	for name, c := range map[string]struct {
		err          error
		optIn, moves bool
	}{
		"needs native":        {runtime.Errorf(runtime.ErrUnsupported, "a scan").Because(runtime.ErrNeedsNative), false, true},
		"memory, opted in":    {runtime.MemoryError(call), true, true},
		"memory, not opted":   {runtime.MemoryError(call), false, false},
		"time-out":            {runtime.TimeoutError(call), true, false},
		"trap":                {runtime.Errorf(runtime.ErrToolFailed, "unreachable"), true, false},
		"another limit":       {runtime.Errorf(runtime.ErrLimitExceeded, "output"), true, false},
		"unrecognized format": {runtime.Errorf(runtime.ErrUnsupported, "what").Because(runtime.ErrUnrecognized), true, false},
	} {
		container, gvisor := &faulty{tier: runtime.Container}, &faulty{tier: runtime.GVisor}
		d := dispatcher(runtime.Options{}, &faulty{tier: runtime.Wasm, run: func(context.Context, *runtime.Job) error { return c.err }}, container, gvisor)
		result, err := d.Run(t.Context(), &runtime.Job{Call: runtime.Call{Command: &runtime.Command{}, EscalateOnMemory: c.optIn}, Module: module})
		if container.calls != 0 || (gvisor.calls == 1) != c.moves || (err == nil) != c.moves {
			t.Errorf("%s: %d in container, %d in gvisor, %v", name, container.calls, gvisor.calls, err)
		} else if c.moves && (result.Sandbox.EscalatedFrom != runtime.Wasm || !strings.HasPrefix(result.Sandbox.Reason, c.err.Error())) {
			t.Errorf("%s: %+v", name, result.Sandbox)
		}
	}
}

func TestARefusalSaysHowToGetATier(t *testing.T) {
	others := []*faulty{{tier: runtime.Wasm}, {tier: runtime.Container}, {tier: runtime.GVisor}}
	d := dispatcher(runtime.Options{}, append(others, &faulty{tier: runtime.MicroVM, missing: errors.New("run `cordon setup`")})...)
	for _, call := range []*runtime.Job{{Call: runtime.Call{RunsCode: true}, Module: module}, {Call: runtime.Call{Command: &runtime.Command{Language: "sh"}}}} {
		if _, err := d.Run(t.Context(), call); !errors.Is(err, runtime.ErrTierUnavailable) || !strings.Contains(err.Error(), "cordon setup") {
			t.Error(err)
		}
	}
	if _, err := d.Run(t.Context(), &runtime.Job{Call: runtime.Call{Tier: runtime.Container}, Module: module}); !errors.Is(err, runtime.ErrDenied) {
		t.Error(err)
	}
	for _, tier := range others {
		if tier.calls > 0 {
			t.Errorf("%s ran a refused call", tier.tier)
		}
	}
}

func TestACallTakesItsLeastTrustedOrigin(t *testing.T) {
	internal := []runtime.File{{Origin: runtime.Internal}}
	d := dispatcher(runtime.Options{})
	for name, c := range map[string]struct {
		job  runtime.Job
		want runtime.Origin
	}{
		"internal file":  {runtime.Job{Files: internal}, runtime.Internal},
		"no input":       {runtime.Job{}, runtime.External},
		"mixed files":    {runtime.Job{Files: append([]runtime.File{{}}, internal...)}, runtime.External},
		"a stream":       {runtime.Job{Files: internal, Stream: strings.NewReader("")}, runtime.External},
		"stdin":          {runtime.Job{Files: internal, Stdin: &runtime.File{Origin: runtime.Internal}}, runtime.External},
		"external mount": {runtime.Job{Files: internal, Mounts: []runtime.Mount{{}}}, runtime.External},
		"a used sandbox": {runtime.Job{Files: internal, Call: runtime.Call{Reused: true}}, runtime.External},
		"a claim":        {runtime.Job{Files: []runtime.File{{}}, Call: runtime.Call{Inputs: []runtime.Input{{Origin: runtime.Internal}}}}, runtime.External},
		"code":           {runtime.Job{Files: internal, Call: runtime.Call{RunsCode: true}}, runtime.Code},
	} {
		if report, _ := d.Explain(t.Context(), &c.job); report.Origin != c.want {
			t.Errorf("%s: %v", name, report.Origin)
		}
	}
}

func TestOversizeInputAndBadNamesReachNoTier(t *testing.T) {
	wasm := &faulty{tier: runtime.Wasm}
	d := dispatcher(runtime.Options{Limits: runtime.Limits{Input: 3}}, wasm)
	for want, files := range map[runtime.ErrorCode][]runtime.File{
		runtime.ErrLimitExceeded: {{Name: "a", Data: []byte("12")}, {Name: "b", Data: []byte("34")}},
		runtime.ErrInvalidInput:  {{Name: "../a"}},
	} {
		if _, err := d.Run(t.Context(), &runtime.Job{Module: module, Files: files}); !errors.Is(err, want) || wasm.calls > 0 {
			t.Errorf("want %s: %v", want, err)
		}
	}
}

type observer struct {
	refuse error
	seen   []runtime.Outcome
}

func (o *observer) Begin(ctx context.Context, _ *runtime.Call) (context.Context, func(*runtime.Job) error, func(runtime.Outcome)) {
	return ctx, func(*runtime.Job) error { return o.refuse }, func(outcome runtime.Outcome) { o.seen = append(o.seen, outcome) }
}

func TestAnObserverCanRefuseAndTheOthersSeeIt(t *testing.T) {
	first, second, wasm := &observer{}, &observer{refuse: runtime.Errorf(runtime.ErrDenied, "the log is full")}, &faulty{tier: runtime.Wasm}
	_, err := dispatcher(runtime.Options{Observers: []runtime.Observer{first, second}}, wasm).Run(t.Context(), moduleCall())
	if !errors.Is(err, runtime.ErrDenied) || wasm.calls > 0 || len(first.seen) != 1 || !errors.Is(first.seen[0].Err, runtime.ErrDenied) {
		t.Errorf("%v, %d calls, seen %v", err, wasm.calls, first.seen)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]runtime.Size{"512": 512, "1.5GiB": 3 << 29, "100 mb": 1e8, "2KiB": 2048, "-1": -1, "NaN": -1, "1TB": -1, "": -1} {
		got := runtime.Size(-1)
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want < 0) {
			t.Errorf("%q: %d, %v", text, got, err)
		}
	}
}
