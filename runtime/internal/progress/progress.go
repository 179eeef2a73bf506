package server

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// progressEvery is the shortest time between two notifications of one call.
const progressEvery = 100 * time.Millisecond

// progress passes a call's reports to its client. A tool never waits for a slow client: only its
// latest report is kept.
type progress struct {
	mutex  sync.Mutex
	latest *mcp.ProgressNotificationParams
	// The protocol wants a count that only grows, and a call may count several stages from zero.
	base, done int64

	wake, stopping, stopped chan struct{}
}

func startProgress(ctx context.Context, session *mcp.ServerSession, token any) *progress {
	p := &progress{wake: make(chan struct{}, 1), stopping: make(chan struct{}), stopped: make(chan struct{})}
	send := func(params *mcp.ProgressNotificationParams) {
		params.ProgressToken = token
		_ = session.NotifyProgress(ctx, params) // The reply meets the same fault, and reports it.
	}
	go func() {
		defer close(p.stopped)
		send(&mcp.ProgressNotificationParams{Message: "started"})
		for last := false; !last; {
			select {
			case <-p.wake:
			case <-p.stopping:
				last = true
			}
			p.mutex.Lock()
			params := p.latest
			p.latest = nil
			p.mutex.Unlock()
			if params != nil {
				send(params)
			}
			select {
			case <-time.After(progressEvery):
			case <-p.stopping:
			}
		}
	}()
	return p
}

func (p *progress) report(done, total int64, message string) {
	const most = 1 << 40
	done, total = min(done, most), min(total, most)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if done < p.done {
		p.base, p.done = p.base+p.done, 0
	}
	if done == p.done {
		return
	}
	p.done = done
	p.latest = &mcp.ProgressNotificationParams{Progress: float64(p.base + done), Message: message}
	if total >= done {
		p.latest.Total = float64(p.base + total)
	}
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// stop returns once nothing more will be sent, so that no notification follows the reply.
func (p *progress) stop() {
	close(p.stopping)
	<-p.stopped
}
