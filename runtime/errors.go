package runtime

import (
	"context"
	"errors"
	"fmt"
)

// ErrorCode classes a failure. Each is also an error, to test for with [errors.Is].
type ErrorCode string

// The error codes.
const (
	ErrInvalidInput    ErrorCode = "invalid_input"
	ErrUnsupported     ErrorCode = "unsupported"
	ErrDenied          ErrorCode = "denied"
	ErrTierUnavailable ErrorCode = "tier_unavailable"
	ErrLimitExceeded   ErrorCode = "limit_exceeded"
	ErrTimeout         ErrorCode = "timeout"
	ErrBusy            ErrorCode = "busy"
	ErrToolFailed      ErrorCode = "tool_failed"
)

func (c ErrorCode) Error() string { return string(c) }

// Causes that an [Error] may wrap, and on which a caller may try another way.
var (
	// ErrOutOfMemory means that a Module reached [Limits.Memory].
	ErrOutOfMemory = errors.New("out of memory")
	// ErrNeedsNative means that a Module asked for its tool's native form.
	ErrNeedsNative = errors.New("needs a native form")
	// ErrUnrecognized means that a parser does not read this kind of file, and another might.
	ErrUnrecognized = errors.New("unrecognized format")
	// ErrCrashed means that a Module trapped.
	ErrCrashed = errors.New("crashed")
	// ErrLeaseEnded means that a lease's sandbox is gone.
	ErrLeaseEnded = errors.New("the sandbox has been destroyed")
)

// Error is a failed call. Its message names the cause and the next step, and for a limit its value
// and its setting.
type Error struct {
	Code    ErrorCode `json:"code"`
	Message string    `json:"message"`
	cause   error
}

// Errorf returns an [*Error]. As with [fmt.Errorf], %w wraps a cause.
func Errorf(code ErrorCode, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: cause.Error(), cause: cause}
}

// Because returns a copy of e that also wraps cause, with the same message.
func (e *Error) Because(cause error) *Error {
	return &Error{Code: e.Code, Message: e.Message, cause: errors.Join(e.cause, cause)}
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is e's code.
func (e *Error) Is(target error) bool { return target == e.Code }

func (e *Error) Unwrap() error { return e.cause }

// AsError gives any error a code. The message is the whole of err's, with the context around it.
func AsError(err error) *Error {
	code := ErrToolFailed
	if known, ok := errors.AsType[*Error](err); ok {
		code = known.Code
	} else if bare, ok := errors.AsType[ErrorCode](err); ok {
		code = bare
	} else if errors.Is(err, context.DeadlineExceeded) {
		code = ErrTimeout
	}
	return &Error{Code: code, Message: err.Error(), cause: err}
}
