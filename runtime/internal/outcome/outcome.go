// Package outcome words the end of a call for logs, metrics and traces, which must hold no content.
package outcome

import "github.com/cordon/cordon/runtime"

// Name returns "ok" or the error's code. The error's message may quote a document.
func Name(o runtime.Outcome) string {
	if o.Err == nil {
		return "ok"
	}
	return string(runtime.AsError(o.Err).Code)
}

// Reason explains the call's tier. An escalated call's own reason quotes the tool, so it is replaced.
func Reason(o runtime.Outcome) string {
	if from := o.Report.EscalatedFrom; from != 0 {
		return "the tool needed its native form, which " + from.String() + " does not run"
	}
	return o.Report.Reason
}
