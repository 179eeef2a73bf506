// Package progress tells an MCP client that its call goes on.
package progress

import (
	"context"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// Two notifications of one call are at least shortest apart. They are at most longest apart, since
	// clients end a call that has been silent for a minute.
	shortest = 100 * time.Millisecond
	longest  = 5 * time.Second
	// nudge is what the count grows by when there is no news. The protocol wants it to grow each time.
	nudge = 1e-6
	// maxPrinted bounds the output in one notification.
	maxPrinted = 8 << 10
)

// Reporter passes a call's reports to its client. A tool never waits for a slow client: only its
// latest report is kept.
type Reporter struct {
	mutex  sync.Mutex
	latest mcp.ProgressNotificationParams
	// A call may count several stages from zero. base is the sum of the earlier ones.
	base, done float64
	// printed is the output that no notification has had yet.
	printed string

	wake, stopping, stopped chan struct{}
}

// Notify sends one notification, as [mcp.ServerSession.NotifyProgress] does.
type Notify func(context.Context, *mcp.ProgressNotificationParams) error

// Start notifies under the client's token until [Reporter.Stop].
func Start(ctx context.Context, notify Notify, token any) *Reporter {
	r := &Reporter{wake: make(chan struct{}, 1), stopping: make(chan struct{}), stopped: make(chan struct{})}
	r.latest.Message = "started"
	go r.run(func(params mcp.ProgressNotificationParams) {
		params.ProgressToken = token
		// A session's code may print as it is interrupted, and the client has forgotten the token by then.
		if ctx.Err() == nil {
			_ = notify(ctx, &params) // The reply meets the same fault, and reports it.
		}
	})
	return r
}

func (r *Reporter) run(send func(mcp.ProgressNotificationParams)) {
	defer close(r.stopped)
	for sent := -1.0; ; {
		r.mutex.Lock()
		params := r.latest
		if r.printed != "" {
			params.Message, r.printed = r.printed, ""
		}
		select {
		case <-r.wake:
		default:
		}
		r.mutex.Unlock()
		if params.Progress = max(params.Progress, sent+nudge, math.Nextafter(sent, math.Inf(1))); params.Progress > params.Total {
			params.Total = 0
		}
		sent = params.Progress
		if send(params); !r.wait() {
			return
		}
	}
}

// wait reports whether another notification is due. A report that came before Stop is still sent.
func (r *Reporter) wait() bool {
	select {
	case <-time.After(shortest):
	case <-r.stopping:
	}
	select {
	case <-r.wake:
	case <-time.After(longest - shortest):
	case <-r.stopping:
		return len(r.wake) > 0
	}
	return true
}

// Report notes how far the call is. total is 0 when it is not known.
func (r *Reporter) Report(done, total float64, message string) {
	const most = 1 << 40
	done, total = min(max(done, 0), most), min(total, most)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if done < r.done {
		r.base, r.done = r.base+r.done, 0
	}
	if done == r.done {
		return
	}
	r.done = done
	r.latest = mcp.ProgressNotificationParams{Progress: r.base + done, Message: message}
	if total >= done {
		r.latest.Total = r.base + total
	}
	r.signal()
}

// Print adds to a program's output, which goes to the client once, and is counted in bytes. Of more
// than a notification holds, the end is kept.
func (r *Reporter) Print(text string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.latest = mcp.ProgressNotificationParams{Progress: r.latest.Progress + float64(len(text))}
	if r.printed += text; len(r.printed) > maxPrinted {
		r.printed = "[…]" + strings.ToValidUTF8(r.printed[len(r.printed)-maxPrinted:], "")
	}
	r.signal()
}

func (r *Reporter) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Stop returns once nothing more will be sent, so that no notification follows the reply.
func (r *Reporter) Stop() {
	close(r.stopping)
	<-r.stopped
}
