package session

import (
	"context"
	"io"
	"sync"

	"github.com/cordon/cordon/runtime"
)

// feed copies the standard input. A source that fails counts as one that ends.
func feed(to io.WriteCloser, job *runtime.Job) {
	if job.Stdin != nil {
		_, _ = to.Write(job.Stdin.Data)
	} else {
		_, _ = io.Copy(to, job.Stream)
	}
	_ = to.Close()
}

// output receives stdout or stderr.
type output struct {
	done chan struct{}

	mu    sync.Mutex
	data  []byte
	limit int64
	cut   bool
}

// collect copies from a stream to sink, or with no sink keeps its first limit bytes.
func collect(from io.Reader, sink io.Writer, limit runtime.Size, stop context.CancelCauseFunc) *output {
	o := &output{done: make(chan struct{}), limit: int64(limit)}
	if sink == nil {
		sink = o
	}
	go func() {
		defer close(o.done)
		if _, err := io.Copy(sink, from); err != nil {
			stop(runtime.Errorf(runtime.ErrToolFailed, "passing on the output: %w", err))
		}
	}()
	return o
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	room := o.limit - int64(len(o.data))
	o.cut = o.cut || int64(len(p)) > room
	o.data = append(o.data, p[:min(int64(len(p)), room)]...)
	return len(p), nil
}

// wait returns when the stream is drained. Past the end of ctx it waits only briefly, since a
// caller's sink may be blocked for good.
func (o *output) wait(ctx context.Context) {
	select {
	case <-o.done:
	case <-ctx.Done():
		brief, cancel := context.WithTimeout(context.Background(), grace/15)
		defer cancel()
		select {
		case <-o.done:
		case <-brief.Done():
		}
	}
}

func (o *output) take() (data []byte, cut bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data, o.cut
}
