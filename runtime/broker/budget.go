package broker

import (
	"io"
	"sync/atomic"

	"github.com/cordon/cordon/runtime"
)

// budget is what one session has used of one grant.
type budget struct {
	label           string
	maxRequests     int
	maxBytes        runtime.Size
	requests, bytes atomic.Int64
}

func newBudget(g Grant) *budget {
	b := &budget{label: g.label()}
	b.maxRequests, b.maxBytes = g.limits()
	return b
}

// take counts a request that announces a body of size bytes.
func (b *budget) take(size int64) error {
	if !b.fits(max(size, 1)) {
		return b.tooManyBytes()
	}
	if b.requests.Add(1) > int64(b.maxRequests) {
		return refusef(runtime.ErrLimitExceeded, "the grant %q allows %d requests a call: make fewer, or raise its max_requests", b.label, b.maxRequests)
	}
	return nil
}

func (b *budget) left() int64 { return int64(b.maxBytes) - b.bytes.Load() }

func (b *budget) fits(size int64) bool { return size <= b.left() }

func (b *budget) tooManyBytes() error {
	return refusef(runtime.ErrLimitExceeded, "the grant %q allows %s a call: transfer less, or raise its max_bytes", b.label, b.maxBytes)
}

// metered charges a body to a budget, and fails without passing on a byte beyond it.
type metered struct {
	source io.Reader
	budget *budget
	count  *atomic.Int64
}

func (m metered) Read(into []byte) (int, error) {
	n, err := m.source.Read(into)
	if over := m.budget.bytes.Add(int64(n)) - int64(m.budget.maxBytes); over > 0 && n > 0 {
		n, err = int(max(0, int64(n)-over)), m.budget.tooManyBytes()
	}
	m.count.Add(int64(n))
	return n, err
}
