package runtime

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"
)

// Clock keeps a tool's own time, which stands still while a person is asked. A nil Clock never stops.
type Clock struct {
	mu sync.Mutex
	// stops counts those who hold the Clock, since that moment. behind is the sum of the earlier stops.
	stops  int
	since  time.Time
	behind time.Duration
}

// Stop holds the Clock until resume is called, once.
func (c *Clock) Stop() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stops++; c.stops == 1 {
		c.since = time.Now()
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.stops--; c.stops == 0 {
			c.behind += time.Since(c.since)
		}
	}
}

// Now returns the time that the Clock shows.
func (c *Clock) Now() time.Time {
	if c == nil {
		return time.Now()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stops > 0 {
		return c.since.Add(-c.behind)
	}
	return time.Now().Add(-c.behind)
}

// At runs f in a goroutine once the Clock shows that moment, unless cancel comes first.
func (c *Clock) At(moment time.Time, f func()) (cancel func()) {
	// soonest keeps a Clock that stops just short of the moment from being watched without rest.
	const soonest = 10 * time.Millisecond
	var mu sync.Mutex
	var timer *time.Timer
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(moment.Sub(c.Now()), func() {
		mu.Lock()
		defer mu.Unlock()
		switch left := moment.Sub(c.Now()); {
		case timer == nil:
		case left > 0:
			timer.Reset(max(left, soonest))
		default:
			go f()
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if timer != nil {
			timer.Stop()
			timer = nil
		}
	}
}

// WithTimeout is [context.WithTimeoutCause] by this Clock.
func (c *Clock) WithTimeout(ctx context.Context, timeout time.Duration, cause error) (context.Context, context.CancelFunc) {
	if c == nil {
		return context.WithTimeoutCause(ctx, timeout, cause)
	}
	inner, end := context.WithCancelCause(ctx)
	t := &timed{Context: inner, cause: cmp.Or(cause, context.DeadlineExceeded), done: make(chan struct{})}
	context.AfterFunc(inner, func() { close(t.done) })
	cancel := c.At(c.Now().Add(timeout), func() { end(t.cause) })
	return t, func() {
		cancel()
		end(nil)
	}
}

// timed reports its own cancellation as a deadline. With a channel of its own, its children do too.
type timed struct {
	context.Context
	cause error
	done  chan struct{}
}

func (t *timed) Done() <-chan struct{} { return t.done }

func (t *timed) Err() error {
	err := t.Context.Err()
	if err == nil {
		return nil
	}
	if <-t.done; errors.Is(context.Cause(t.Context), t.cause) {
		return context.DeadlineExceeded
	}
	return err
}
