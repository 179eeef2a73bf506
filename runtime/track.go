package runtime

import (
	"context"
	"sync/atomic"
)

type dispatchedKey struct{}

// Track lets the observers hear of a request that fails before it has a call to run, such as one for
// a path outside the roots. Do the request's work under the returned context. If that fails, pass
// the error to refuse, which does nothing when a call has reached [Dispatcher.Run].
func (d *Dispatcher) Track(ctx context.Context) (_ context.Context, refuse func(*Call, error)) {
	dispatched := new(atomic.Bool)
	return context.WithValue(ctx, dispatchedKey{}, dispatched), func(call *Call, err error) {
		if !dispatched.Load() {
			outcome := Outcome{Report: Report{Origin: call.Origin(), Reason: "refused before a tier was chosen"}, Err: AsError(err)}
			observe(ctx, call, d.options.Observers, func(context.Context, *Call) Outcome { return outcome })
		}
	}
}

func noteDispatch(ctx context.Context) {
	if dispatched, ok := ctx.Value(dispatchedKey{}).(*atomic.Bool); ok {
		dispatched.Store(true)
	}
}
