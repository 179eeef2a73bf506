package wasm

import (
	"context"

	"github.com/cordon/cordon/runtime"
)

// lease holds nothing between executions, since no instance outlives one.
type lease struct {
	sandbox *Sandbox
	closed  context.Context
	close   context.CancelFunc
}

func (l *lease) Execute(ctx context.Context, job *runtime.Job) (*runtime.Result, error) {
	if l.closed.Err() != nil {
		return nil, runtime.Errorf(runtime.ErrToolFailed, "%w", runtime.ErrLeaseEnded)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.closed, cancel)()
	result, err := l.sandbox.run(ctx, job, nil)
	if ctx.Err() != nil {
		l.close()
	}
	return result, err
}

func (l *lease) Close() error {
	l.close()
	return nil
}
