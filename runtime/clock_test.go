package runtime

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStoppedClockPutsOffItsDeadlines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock, late, began := new(Clock), errors.New("late"), time.Now()
		ctx, cancel := clock.WithTimeout(t.Context(), time.Minute, late)
		defer cancel()
		child, stop := context.WithCancel(ctx)
		defer stop()
		clock.At(clock.Now().Add(time.Second), func() { t.Error("a cancelled timer fired") })()

		time.Sleep(20 * time.Second)
		first, second := clock.Stop(), clock.Stop()
		time.Sleep(time.Hour)
		first()
		time.Sleep(time.Hour)
		second()
		<-child.Done()
		if took := time.Since(began); took != 2*time.Hour+time.Minute {
			t.Errorf("the deadline came after %s", took)
		}
		if !errors.Is(child.Err(), context.DeadlineExceeded) || !errors.Is(context.Cause(child), late) {
			t.Errorf("it ended with %v, for %v", child.Err(), context.Cause(child))
		}
		ctx, cancel = clock.WithTimeout(t.Context(), time.Minute, nil)
		if cancel(); !errors.Is(ctx.Err(), context.Canceled) {
			t.Errorf("a cancelled one ended with %v", ctx.Err())
		}
	})
}
