package runtime_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

func succeed(context.Context, *runtime.Job) (*runtime.Result, error) { return &runtime.Result{}, nil }

func TestATiersBackEndsAreTriedInOrder(t *testing.T) {
	absent := runtime.Errorf(runtime.ErrTierUnavailable, "install it")
	for want, first := range map[string]cordontest.Fake{
		"first":      {Run: succeed},
		"second":     {Missing: absent},
		"second too": {Broken: absent},
		// What may have acted is never repeated.
		"": {Run: func(context.Context, *runtime.Job) (*runtime.Result, error) { return nil, absent }},
	} {
		first.Level, first.Name = runtime.Wasm, "first"
		d := runtime.NewDispatcher(runtime.Options{Sandboxes: []runtime.Sandbox{&first, &cordontest.Fake{Level: runtime.Wasm, Name: "second", Run: succeed}}})
		result, err := d.Run(t.Context(), moduleCall())
		if (err != nil) != (want == "") || err == nil && result.Sandbox.Backend != strings.TrimSuffix(want, " too") {
			t.Errorf("want %q: %+v, %v", want, result, err)
		}
	}
}

func TestAHoldServesOnePrincipalUnderThePolicy(t *testing.T) {
	seen := &observer{}
	d := dispatcher(runtime.Options{Observers: []runtime.Observer{seen}}, &faulty{tier: runtime.Container}, &faulty{tier: runtime.GVisor})
	job := func(principal string, origin runtime.Origin) *runtime.Job {
		return &runtime.Job{Call: runtime.Call{Caller: runtime.Caller{Principal: principal}, Command: &runtime.Command{}}, Files: []runtime.File{{Name: "f", Origin: origin}}}
	}
	for origin, second := range map[runtime.Origin]error{runtime.Internal: runtime.ErrDenied, runtime.External: nil} {
		hold, err := d.Acquire(t.Context(), job("a", origin))
		if err != nil {
			t.Fatal(err)
		}
		code := job("a", origin)
		code.RunsCode = true
		for i, c := range []struct {
			job  *runtime.Job
			want error
		}{
			{job("b", origin), runtime.ErrDenied},
			{code, runtime.ErrDenied},
			{job("a", origin), nil},
			// What the first execution left is external, which no container may read.
			{job("a", runtime.Internal), second},
		} {
			if _, err := hold.Execute(t.Context(), c.job); !errors.Is(err, c.want) {
				t.Errorf("%s, execution %d: %v", origin, i, err)
			}
		}
		hold.Close()
		if _, err := hold.Execute(t.Context(), job("a", origin)); !errors.Is(err, runtime.ErrLeaseEnded) {
			t.Errorf("after Close: %v", err)
		}
	}
	if len(seen.seen) != 10 {
		t.Errorf("%d executions were observed", len(seen.seen))
	}
}

func TestALastingHoldsCallsTakeASlotEach(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 1, Queue: -1, Memory: 8 * unit}}, func(t *testing.T, f *floor) {
		job := moduleCall()
		job.Lasting = true
		hold, err := f.Acquire(t.Context(), job)
		if err != nil {
			t.Fatal(err)
		}
		defer hold.Close()
		plain := f.start(runtime.Local)
		f.expect(t, "local")
		exchange := func(context.Context) error { return nil }
		if err := hold.Relay(t.Context(), runtime.Call{}, exchange); !errors.Is(err, runtime.ErrBusy) {
			t.Errorf("beside a running call: %v", err)
		}
		if plain.end(); hold.Relay(t.Context(), runtime.Call{}, exchange) != nil {
			t.Error("the slot did not come back")
		}
	})
}

func TestClosingAHoldEndsItsExecution(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := dispatcher(runtime.Options{}, &faulty{tier: runtime.Wasm, run: func(ctx context.Context, _ *runtime.Job) error { <-ctx.Done(); return ctx.Err() }})
		hold, _ := d.Acquire(t.Context(), moduleCall())
		var err error
		go func() { _, err = hold.Execute(t.Context(), moduleCall()) }()
		synctest.Wait()
		hold.Close()
		hold.Close()
		if synctest.Wait(); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
}

func TestAFileThatGrewPastTheLimitReachesNoTier(t *testing.T) {
	wasm, job := &faulty{tier: runtime.Wasm}, moduleCall()
	job.Files = []runtime.File{{Name: "log", Size: 1, Read: func() ([]byte, error) { return []byte("1234"), nil }}}
	if _, err := dispatcher(runtime.Options{Limits: runtime.Limits{Input: 3}}, wasm).Run(t.Context(), job); !errors.Is(err, runtime.ErrLimitExceeded) || wasm.calls > 0 {
		t.Error(err)
	}
}

func TestACallIsPlainDataWithNothingOfTheHosts(t *testing.T) {
	var plain func(reflect.Type)
	plain = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Func, reflect.Interface, reflect.Chan:
			t.Errorf("a Call holds a %s", of)
		case reflect.Pointer, reflect.Slice, reflect.Map:
			plain(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				plain(field.Type)
			}
		}
	}
	plain(reflect.TypeFor[runtime.Call]())

	var sent runtime.Call
	tier := &faulty{tier: runtime.Wasm, run: func(_ context.Context, job *runtime.Job) error { sent = job.Call; return nil }}
	_, err := dispatcher(runtime.Options{}, tier).Run(t.Context(), &runtime.Job{
		Call:   runtime.Call{Tool: "tool", Args: []byte("{}"), Floor: runtime.Wasm, Command: &runtime.Command{Argv: []string{"cat"}}},
		Module: module, Stdin: &runtime.File{Data: []byte("private")}, Mounts: []runtime.Mount{{Source: "/private", Target: "/mnt"}},
		Files: []runtime.File{{Key: "k", Name: "f", Origin: runtime.Internal, Data: []byte("private")}},
	})
	encoded, _ := json.Marshal(sent)
	var received runtime.Call
	if err = errors.Join(err, json.Unmarshal(encoded, &received)); err != nil || !reflect.DeepEqual(received, sent) || len(sent.Inputs) != 3 || strings.Contains(string(encoded), "private") {
		t.Errorf("%s comes back as %+v: %v", encoded, received, err)
	}
}
