// Package outcome words the end of a call for logs, metrics and traces, which must hold no content.
package outcome

import (
	"context"
	"errors"

	"github.com/cordon/cordon/runtime"
)

// The outcomes beside the error codes.
const (
	OK = "ok"
	// Cancelled is that of a call whose client gave up or went away.
	Cancelled = "cancelled"
	// PassedOn is that of a parser that left a file to the next.
	PassedOn = "passed_on"
)

// Name returns one of those, or the error code that the caller sees. A message may quote a document.
func Name(call *runtime.Call, o runtime.Outcome) string {
	switch {
	case errors.Is(o.Err, context.Canceled):
		return Cancelled
	case call.Tentative && errors.Is(o.Err, runtime.ErrUnrecognized):
		return PassedOn
	case o.Err != nil:
		return string(runtime.AsError(o.Err).Code)
	case o.Result.Denied != "":
		return string(runtime.ErrDenied)
	case o.Result.Killed == runtime.KilledTimeout:
		return string(runtime.ErrTimeout)
	case o.Result.Killed != "" || o.Result.Lost != "" || o.Result.Truncated:
		return string(runtime.ErrLimitExceeded)
	}
	return OK
}

// Reason explains the call's tier. An escalated call's own reason quotes the tool, so it is replaced.
func Reason(o runtime.Outcome) string {
	if from := o.Report.EscalatedFrom; from != 0 {
		return "the tool needed its native form, which " + from.String() + " does not run"
	}
	return o.Report.Reason
}
