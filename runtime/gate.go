package runtime

import (
	"context"
	"sync/atomic"
)

// gate admits a bounded number of calls to one tier, and lets a bounded number wait.
type gate struct {
	tier    Tier
	slots   chan struct{}
	queue   int64
	waiting atomic.Int64
}

// enter takes a slot, which leave gives back.
func (g *gate) enter(ctx context.Context) error {
	select {
	case g.slots <- struct{}{}:
		return nil
	default:
	}
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > g.queue {
		return Errorf(ErrBusy, "the %s tier has %d calls running and %d waiting: try again shortly, or raise server.concurrency or server.queue",
			g.tier, cap(g.slots), g.queue)
	}
	select {
	case g.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gate) leave() { <-g.slots }
