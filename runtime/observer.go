package runtime

import "context"

// Observer sees every call that reaches the dispatcher, refused ones too. The audit log, the metrics
// and the traces are observers.
type Observer interface {
	// Begin runs before the policy decides. The call goes on under the returned context, and end
	// runs once when it is over. An error refuses the call.
	Begin(ctx context.Context, call *Call) (next context.Context, end func(Outcome), err error)
}

// Outcome is how a call ended. Exactly one of Result and Err is set.
type Outcome struct {
	// Report has no Tier when the call was refused before it reached one.
	Report Report
	Result *Result
	Err    error
}
