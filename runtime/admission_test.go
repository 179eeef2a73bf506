package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

// floor is a tier whose calls run until the test ends them. It is for a synctest bubble.
type floor struct {
	*runtime.Dispatcher
	mu      sync.Mutex
	running []*entrant
	all     []*entrant
}

type entrant struct {
	*runtime.Job
	cancel context.CancelFunc
	done   bool
	err    error
}

const unit = runtime.MiB

func newFloor(options runtime.Options) *floor {
	f := &floor{}
	options.Limits = runtime.Limits{Memory: unit, Input: unit}.Or(options.Limits)
	options.Sandboxes = []runtime.Sandbox{&cordontest.Fake{Level: runtime.Wasm, Run: func(ctx context.Context, job *runtime.Job) (*runtime.Result, error) {
		f.mu.Lock()
		e := f.all[slices.IndexFunc(f.all, func(e *entrant) bool { return e.ID == job.ID })]
		f.running = append(f.running, e)
		f.mu.Unlock()
		<-ctx.Done()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.running = slices.DeleteFunc(f.running, func(other *entrant) bool { return other == e })
		return &runtime.Result{}, nil
	}}}
	f.Dispatcher = runtime.NewDispatcher(options)
	return f
}

func (f *floor) start(principal string, changes ...func(*runtime.Job)) *entrant {
	e := &entrant{Job: moduleCall()}
	e.ID, e.Caller.Principal, e.Limits.Memory = runtime.NewID(), principal, unit
	for _, change := range changes {
		change(e.Job)
	}
	var ctx context.Context
	ctx, e.cancel = context.WithCancel(context.Background())
	f.all = append(f.all, e)
	go func() {
		_, e.err = f.Run(ctx, e.Job)
		e.done = true
	}()
	synctest.Wait()
	return e
}

func (f *floor) flood(principal string, count int, changes ...func(*runtime.Job)) (last *entrant) {
	for range count {
		last = f.start(principal, changes...)
	}
	return last
}

func (e *entrant) end() {
	e.cancel()
	synctest.Wait()
}

func (f *floor) endAll() {
	for _, e := range slices.Backward(f.all) {
		e.end()
	}
}

func (f *floor) expect(t *testing.T, want string) {
	t.Helper()
	var names []string
	for _, e := range f.running {
		names = append(names, e.Caller.Principal)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("%q run, want %q", got, want)
	}
}

func (e *entrant) expectBusy(t *testing.T, setting string) {
	t.Helper()
	if !errors.Is(e.err, runtime.ErrBusy) || !strings.Contains(e.err.Error(), setting) {
		t.Errorf("want busy, and %s: %v", setting, e.err)
	}
}

func onFloor(t *testing.T, options runtime.Options, test func(*testing.T, *floor)) {
	synctest.Test(t, func(t *testing.T) {
		f := newFloor(options)
		defer f.endAll()
		test(t, f)
	})
}

func needs(units runtime.Size) func(*runtime.Job) {
	return func(job *runtime.Job) { job.Limits.Memory = units * unit }
}

func follows(job *runtime.Job) { job.Follows = true }
func lasts(job *runtime.Job)   { job.Lasting = true }

func TestAFloodLeavesRoomForOthers(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 4, Queue: 5}}, func(t *testing.T, f *floor) {
		f.flood("a", 9).expectBusy(t, "server.queue")
		f.flood("b", 3)
		f.expect(t, "a a a b")
		// The two come level, and then keep a slot for a third.
		f.running[0].end()
		f.running[0].end()
		f.running[0].end()
		f.start("c")
		if a, b := f.count("a"), f.count("b"); a+b != 3 || min(a, b) != 1 || f.count("c") != 1 {
			f.expect(t, "two of a or b, one of the other, and c")
		}
	})
}

func (f *floor) count(principal string) (n int) {
	for _, e := range f.running {
		if e.Caller.Principal == principal {
			n++
		}
	}
	return n
}

func TestTheLocalPrincipalGetsEverySlot(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 3}}, func(t *testing.T, f *floor) {
		f.flood(runtime.Local, 5)
		f.expect(t, "local local local")
	})
}

func TestOneSlotGoesRoundThePrincipals(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 1}}, func(t *testing.T, f *floor) {
		f.flood("a", 9)
		f.flood("b", 2)
		for _, want := range strings.Fields("a b a b a a") {
			f.expect(t, want)
			f.running[0].end()
		}
	})
}

func TestMemoryIsCountedWithTheInputs(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 100, Memory: 16 * unit}}, func(t *testing.T, f *floor) {
		read := 0
		f.flood("a", 9, func(job *runtime.Job) {
			job.Files = []runtime.File{{Name: "f", Size: unit, Read: func() ([]byte, error) { read++; return nil, nil }}}
		})
		f.start("b", needs(4))
		if f.expect(t, "a a b"); read != 2 {
			t.Errorf("%d files were read", read)
		}
	})
}

func TestACallLargerThanTheBoundRunsAloneAndIsNotStarved(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 4, Memory: 4 * unit}}, func(t *testing.T, f *floor) {
		f.flood("a", 9)
		f.start("b", needs(100))
		for range 3 {
			f.running[0].end()
		}
		f.expect(t, "b")
	})
}

func TestALargeCallIsNotStarvedByRivalsThatTakeTurns(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 4, Memory: 4 * unit}}, func(t *testing.T, f *floor) {
		f.start("b", needs(2))
		f.start("c", needs(2))
		f.start("a", needs(3))
		for turn := 0; f.count("a") == 0; turn++ {
			if turn > 6 {
				t.Fatal("the large call still waits")
			}
			oldest := f.running[0]
			oldest.end()
			f.start(oldest.Caller.Principal, needs(2))
		}
	})
}

func TestASmallQuotaDoesNotShrinkWhatACallCountsFor(t *testing.T) {
	quotas := map[string]runtime.Quota{"a": {Memory: unit}, "b": {Memory: unit}}
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 4, Memory: 4 * unit}, Quotas: quotas}, func(t *testing.T, f *floor) {
		f.start("a", needs(3))
		f.start("b", needs(3))
		f.expect(t, "a")
	})
}

func TestWorkAtAPeersPaceLeavesRoomForOthers(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 4, Memory: 4 * unit}}, func(t *testing.T, f *floor) {
		leave, _ := f.Reserve(t.Context(), runtime.Caller{Principal: "a"}, 100*unit)
		defer leave()
		f.flood("b", 2)
		f.expect(t, "b")
	})
}

func TestAPrincipalsOwnQuota(t *testing.T) {
	quotas := map[string]runtime.Quota{"a": {Concurrency: 1, Queue: -1}, "b": {Memory: 2 * unit}}
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 8}, Quotas: quotas}, func(t *testing.T, f *floor) {
		f.flood("a", 2).expectBusy(t, "principals.a.concurrency")
		f.flood("b", 3)
		f.expect(t, "a b b")
	})
}

func TestWorkUnderWayGoesFirstAndIsNotCrowdedOut(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 1, Queue: 2}}, func(t *testing.T, f *floor) {
		f.flood("a", 4).expectBusy(t, "server.queue")
		member := f.start("a", follows)
		f.flood("a", 2, follows).expectBusy(t, "server.queue")
		if f.running[0].end(); f.running[0] != member {
			t.Error("a new call went before a document's member")
		}
	})
}

func TestWaitingCallsHoldLittleInlineContent(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 1}}, func(t *testing.T, f *floor) {
		inline := func(job *runtime.Job) { job.Files = []runtime.File{{Name: "f", Data: make([]byte, unit/2)}} }
		if third := f.flood("a", 3, inline); third.done {
			t.Error(third.err)
		}
		f.start("a", inline).expectBusy(t, "inline content")
	})
}

func TestLastingCallsTakeNoSlotAndLeaveRoom(t *testing.T) {
	onFloor(t, runtime.Options{Quota: runtime.Quota{Concurrency: 1, Memory: 8 * unit}}, func(t *testing.T, f *floor) {
		f.flood("a", 5, lasts).expectBusy(t, "server.memory")
		f.flood("b", 3, lasts).expectBusy(t, "server.memory")
		f.start("b", needs(3)).expectBusy(t, "server.memory")
		f.start("c", needs(2))
		f.expect(t, "a a a a b b c")
	})
}

// Whatever comes and goes, the bounds hold, and nothing waits for good.
func TestAdmissionKeepsItsBoundsAndServesEveryCall(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		whole := runtime.Quota{Concurrency: rapid.IntRange(1, 6).Draw(r, "slots"), Queue: 4, Memory: runtime.Size(rapid.IntRange(4, 12).Draw(r, "memory")) * unit}
		steps := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 59), 3, 3), 1, 60).Draw(r, "steps")
		var fault error
		onFloor(t, runtime.Options{Quota: whole, Quotas: map[string]runtime.Quota{"a": {Concurrency: 2}, "b": {Memory: 2 * unit}}}, func(_ *testing.T, f *floor) {
			for _, step := range steps {
				if step[0]%3 == 0 && len(f.all) > 0 {
					f.all[step[1]%len(f.all)].end()
				} else {
					f.start([]string{"a", "b", runtime.Local}[step[1]%3], needs(runtime.Size(1+step[2]%4)), func(job *runtime.Job) {
						job.Follows, job.Lasting = step[0]%5 == 0, step[2]%5 == 0
					})
				}
				slots, memory := map[string]int{}, runtime.Size(0)
				for _, e := range f.running {
					if memory += e.Limits.Memory; !e.Lasting {
						slots[""]++
						slots[e.Caller.Principal]++
					}
				}
				if slots[""] > whole.Concurrency || slots["a"] > 2 || memory > whole.Memory {
					fault = fmt.Errorf("%v slots and %s are in use", slots, memory)
				}
			}
			for at := 0; at >= 0; {
				if at = slices.IndexFunc(f.running, func(e *entrant) bool { return !e.Lasting }); at >= 0 {
					f.running[at].end()
				}
			}
			for _, e := range f.all {
				if !e.done && !slices.Contains(f.running, e) {
					fault = fmt.Errorf("a call of %s waits, and nothing will end", e.Caller.Principal)
				}
			}
		})
		if fault != nil {
			r.Fatal(fault)
		}
	})
}
