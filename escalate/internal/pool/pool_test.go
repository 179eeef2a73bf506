package pool

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type sandbox struct {
	key             string
	used, destroyed atomic.Bool
	dead            atomic.Bool
}

// tier takes a second to start a sandbox, and as long to destroy one.
type tier struct {
	*Pool[string, *sandbox]
	live, starts atomic.Int32
	broken       atomic.Bool
}

var errBroken = errors.New("broken")

// inBubble runs test under a fake clock, and checks that Close leaves no sandbox.
func inBubble(t *testing.T, size int, test func(*testing.T, *tier)) {
	synctest.Test(t, func(t *testing.T) {
		p := &tier{}
		p.Pool = New(Config[string, *sandbox]{
			Size: size, MaxKeys: 2, IdleTimeout: time.Hour,
			Start: func(_ context.Context, key string) (*sandbox, error) {
				p.starts.Add(1)
				time.Sleep(time.Second)
				if p.broken.Load() {
					return nil, errBroken
				}
				p.live.Add(1)
				return &sandbox{key: key}, nil
			},
			Destroy: func(s *sandbox) {
				if s.destroyed.Swap(true) {
					t.Error("a sandbox was destroyed twice")
				}
				time.Sleep(time.Second)
				p.live.Add(-1)
			},
			Alive: func(s *sandbox) bool { return !s.dead.Load() },
		})
		test(t, p)
		p.Close()
		p.expectLive(t, 0)
		if _, _, err := p.Take(t.Context(), "a"); !errors.Is(err, ErrClosed) {
			t.Errorf("Take after Close: %v", err)
		}
	})
}

// call uses one sandbox, and returns how long that took.
func (p *tier) call(t *testing.T, key string) time.Duration {
	start := time.Now()
	s, discard, err := p.Take(t.Context(), key)
	if err != nil {
		t.Errorf("Take: %v", err)
		return 0
	}
	if s.key != key || s.used.Swap(true) || s.destroyed.Load() || s.dead.Load() {
		t.Errorf("a call for %q got a sandbox that is used, dead or for %q", key, s.key)
	}
	discard()
	return time.Since(start)
}

func (p *tier) expectLive(t *testing.T, want int32) {
	t.Helper()
	if got := p.live.Load(); got != want {
		t.Errorf("%d sandboxes exist, want %d", got, want)
	}
}

func TestStartAndTeardownAreOffTheCallsPath(t *testing.T) {
	inBubble(t, 2, func(t *testing.T, p *tier) {
		if err := p.Fill(t.Context(), "a"); err != nil {
			t.Fatal(err)
		}
		for range 5 {
			if took := p.call(t, "a"); took != 0 {
				t.Errorf("a pooled call waited for %v", took)
			}
			time.Sleep(2 * time.Second)
		}
		p.expectLive(t, 2)
	})
}

func TestEachSandboxServesOneCall(t *testing.T) {
	for _, size := range []int{0, 2} {
		inBubble(t, size, func(t *testing.T, p *tier) {
			p.Stock()
			var calls sync.WaitGroup
			for i := range 200 {
				time.Sleep(time.Duration(i%7) * 50 * time.Millisecond)
				calls.Go(func() { p.call(t, string(rune('a'+i%5))) })
			}
			calls.Wait()
			time.Sleep(time.Minute)
			if live := p.live.Load(); live > int32(2*size) {
				t.Errorf("%d sandboxes stay, for 2 keys of %d", live, size)
			}
		})
	}
}

func TestDeadAndUnwantedSandboxesGo(t *testing.T) {
	inBubble(t, 1, func(t *testing.T, p *tier) {
		if err := errors.Join(p.Fill(t.Context(), "a"), p.Fill(t.Context(), "b")); err != nil {
			t.Fatal(err)
		}
		p.shelves["b"].idle[0].dead.Store(true)
		p.call(t, "b")
		time.Sleep(2 * time.Hour)
		p.expectLive(t, 1)
		if took := p.call(t, "b"); took != 0 {
			t.Error("the key used last was dropped")
		}
	})
}

func TestAFailedStartIsReportedAndNotRetried(t *testing.T) {
	inBubble(t, 2, func(t *testing.T, p *tier) {
		p.broken.Store(true)
		if _, _, err := p.Take(t.Context(), "a"); !errors.Is(err, errBroken) {
			t.Errorf("Take: %v", err)
		}
		time.Sleep(time.Minute)
		if starts := p.starts.Load(); starts != 1 {
			t.Errorf("%d starts, want 1", starts)
		}
		if err := p.Fill(t.Context(), "a"); !errors.Is(err, errBroken) {
			t.Errorf("Fill: %v", err)
		}
		p.broken.Store(false)
		p.call(t, "a")
	})
}

func TestACancelledWaitLeaksNothing(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, p *tier) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, _, err := p.Take(ctx, "a"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Take: %v", err)
		}
		time.Sleep(time.Minute)
		p.expectLive(t, 0)
	})
}

func TestNothingWaitsUntilThePoolIsStocked(t *testing.T) {
	inBubble(t, 2, func(t *testing.T, p *tier) {
		p.call(t, "a")
		time.Sleep(time.Minute)
		p.expectLive(t, 0)
	})
}

func TestCloseEndsACallAndWaitsForItsTeardown(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, p *tier) {
		_, discard, err := p.Take(t.Context(), "a")
		if err != nil {
			t.Fatal(err)
		}
		context.AfterFunc(p.Context(), func() {
			time.Sleep(time.Second)
			discard()
		})
		time.Sleep(time.Minute)
		p.expectLive(t, 1)
	})
}
