// Package outcome words the end of a call for logs, metrics and traces, which must hold no content.
package outcome

import "github.com/cordon/cordon/runtime"

// Name returns "ok" or the error code that the caller sees. A message may quote a document.
func Name(o runtime.Outcome) string {
	switch {
	case o.Err != nil:
		return string(runtime.AsError(o.Err).Code)
	case o.Result.Killed == runtime.KilledTimeout:
		return string(runtime.ErrTimeout)
	case o.Result.Killed != "":
		return string(runtime.ErrLimitExceeded)
	}
	return "ok"
}

// Reason explains the call's tier. An escalated call's own reason quotes the tool, so it is replaced.
func Reason(o runtime.Outcome) string {
	if from := o.Report.EscalatedFrom; from != 0 {
		return "the tool needed its native form, which " + from.String() + " does not run"
	}
	return o.Report.Reason
}
