package lease

import (
	"context"
	"sync"
	"time"

	"github.com/cordon/cordon/guest/channel"
)

// The agent kills the tool at its deadline. These bound an agent that does not, and are wide enough
// for an emulated guest on a busy host.
var (
	// grace is the time to report a tool's end.
	grace = 15 * time.Second
	// startTime is the time to start a tool.
	startTime = time.Minute
)

const (
	// transferTime is added for each byte of a file, and compileTime for each byte of a module.
	transferTime = time.Second / (1 << 20)
	compileTime  = 2 * time.Minute / (1 << 20)
)

// untilTimeUp is the agent's time limit for a job whose clock can stop. The host then says when the time is up.
const untilTimeUp = 100 * 365 * 24 * time.Hour

// timing is the part of a run that ends it in time, by the job's clock.
type timing struct {
	// At the deadline the host destroys the sandbox, unless callOff comes first.
	deadline time.Time
	callOff  func()

	// ordering is held while the agent gets an order.
	ordering sync.Mutex
	// endClock is set once the clock runs. When it has returned, timeUp says whether the agent was told so.
	endClock func()
	timeUp   bool
}

func startAllowance(request *channel.Request) time.Duration {
	allowance := startTime
	for _, blob := range request.Blobs() {
		allowance += time.Duration(len(*blob)) * transferTime
	}
	for _, blob := range request.Module.Blobs() {
		allowance += time.Duration(len(*blob)) * compileTime
	}
	return min(allowance, 30*time.Minute)
}

func (r *run) setDeadline(deadline time.Time) {
	if r.callOff != nil {
		r.callOff()
	}
	r.deadline, r.callOff = deadline, r.call.Clock.At(deadline, func() { r.end(errDeadline) })
}

// startClock begins the tool's own time.
func (r *run) startClock() {
	clock := r.call.Clock
	limit := clock.Now().Add(r.call.Limits.Timeout)
	if r.setDeadline(limit.Add(grace)); clock == nil {
		return
	}
	var once sync.Once
	cancel := clock.At(limit, func() {
		once.Do(func() {
			r.timeUp = true
			r.order(channel.Request{TimeUp: true})
		})
	})
	r.endClock = func() {
		cancel()
		once.Do(func() {})
	}
}

// stopClock returns once nothing more is written, so that no order reaches a later execution.
func (r *run) stopClock() {
	if r.endClock != nil {
		r.endClock()
	}
}

func (r *run) order(order channel.Request) {
	r.ordering.Lock()
	defer r.ordering.Unlock()
	order.Limits = []byte("{}")
	_ = channel.WriteJSON(r.control, order) // The reader reports a sandbox that is gone.
}

// interruptAt asks the agent to stop a session's code when ctx ends, which has closed the network already.
// After stop, nothing more is written.
func (r *run) interruptAt(ctx context.Context) (stop func()) {
	asked := make(chan *time.Timer, 1)
	unneeded := context.AfterFunc(ctx, func() {
		late := time.AfterFunc(startTime, func() { r.end(errDeadline) })
		r.order(channel.Request{Interrupt: true})
		asked <- late
	})
	return func() {
		if !unneeded() {
			(<-asked).Stop()
		}
	}
}
