// Package fault carries errors across a sandbox's channel, with their codes and causes.
package fault

import (
	"errors"
	"strings"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

var causes = []error{runtime.ErrOutOfMemory, runtime.ErrNeedsNative, runtime.ErrUnrecognized, runtime.ErrCrashed}

// From describes err. It returns nil for nil.
func From(err error) *channel.Fault {
	if err == nil {
		return nil
	}
	fault := &channel.Fault{Code: string(runtime.AsError(err).Code), Message: err.Error()}
	for _, cause := range causes {
		if errors.Is(err, cause) {
			fault.Cause = cause.Error()
		}
	}
	return fault
}

// Error undoes [From]. A code that is not among those allowed becomes [runtime.ErrToolFailed].
func Error(fault *channel.Fault, allowed ...runtime.ErrorCode) error {
	code := runtime.ErrToolFailed
	for _, known := range allowed {
		if fault.Code == string(known) {
			code = known
		}
	}
	message := strings.ToValidUTF8(fault.Message[:min(len(fault.Message), 4*wire.MaxField)], "\uFFFD")
	err := runtime.Errorf(code, "%s", message)
	for _, cause := range causes {
		if fault.Cause == cause.Error() {
			return err.Because(cause)
		}
	}
	return err
}
