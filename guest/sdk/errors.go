package sdk

import (
	"errors"
	"fmt"

	"github.com/cordon/cordon/guest/wire"
)

// Error is a failure with one of the wire.Code constants. Any other error is "tool_failed".
type Error struct{ Code, Message string }

func (e *Error) Error() string { return e.Message }

// InvalidInput reports input that is damaged or makes no sense. Name the cause and the next step.
func InvalidInput(format string, args ...any) error {
	return &Error{wire.CodeInvalidInput, fmt.Sprintf(format, args...)}
}

// Unsupported reports sound input of a kind that the tool does not handle.
func Unsupported(format string, args ...any) error {
	return &Error{wire.CodeUnsupported, fmt.Sprintf(format, args...)}
}

// LimitExceeded reports input beyond one of the tool's own limits. Name the limit's value.
func LimitExceeded(format string, args ...any) error {
	return &Error{wire.CodeLimitExceeded, fmt.Sprintf(format, args...)}
}

// NeedsNative asks for the tool's native form, on a higher tier, and says why.
func NeedsNative(format string, args ...any) error {
	return &Error{wire.CodeNeedsNative, fmt.Sprintf(format, args...)}
}

// Unrecognized passes a file on to the next parser. If there is none, the caller sees the message.
func Unrecognized(format string, args ...any) error {
	return &Error{wire.CodeUnrecognized, fmt.Sprintf(format, args...)}
}

// Run calls handler, and ends the reply with its error if it has one.
func Run(call *Call, handler Handler) {
	err := handler(call)
	if err == nil {
		return
	}
	code := wire.CodeToolFailed
	if known, ok := errors.AsType[*Error](err); ok {
		code = known.Code
	}
	call.emitFields(wire.Failure, code, err.Error())
}
