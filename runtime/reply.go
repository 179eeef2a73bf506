package runtime

import (
	"errors"

	"github.com/cordon/cordon/guest/wire"
)

// The functions in this file are for tiers. They make a Module's reply, and its failures, come out
// the same wherever it ran.

// NewDecoder returns the decoder for the call's reply.
func NewDecoder(call *Call) *wire.Decoder {
	return &wire.Decoder{MaxBytes: int64(call.Limits.Output), MaxFiles: call.Limits.Files, OnProgress: call.Progress}
}

// DecodeError explains an error of the call's decoder.
func DecodeError(call *Call, err error) error {
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return Errorf(ErrLimitExceeded, "%s produced more than %s: ask for less, or raise limits.output", call.Tool, call.Limits.Output)
	case errors.Is(err, wire.ErrTooManyFiles):
		return Errorf(ErrLimitExceeded, "%s wrote more than %d files: write fewer, or raise limits.files", call.Tool, call.Limits.Files)
	case errors.Is(err, wire.ErrTooManyParts):
		return Errorf(ErrLimitExceeded, "the document holds more than %d attachments or scans: split it", wire.MaxParts)
	}
	return Errorf(ErrToolFailed, "%s sent a reply that breaks the tool ABI: %w", call.Tool, err)
}

// TimeoutError reports a call that outlasted [Limits.Timeout].
func TimeoutError(call *Call) error {
	return Errorf(ErrTimeout, "%s ran for more than %s: give it less to do, or raise limits.timeout", call.Tool, call.Limits.Timeout)
}

// MemoryError reports a call that reached [Limits.Memory].
func MemoryError(call *Call) error {
	return Errorf(ErrLimitExceeded, "%s needed more than %s of memory: give it less to do, or raise limits.memory",
		call.Tool, call.Limits.Memory).Because(ErrOutOfMemory)
}

// KillError reports the limit that ended a Command.
func KillError(call *Call, kill Kill) error {
	if kill == KilledMemory {
		return MemoryError(call)
	}
	return TimeoutError(call)
}

// ReplyResult turns a Module's whole reply into its Result, or into the error that it reports.
func ReplyResult(reply *wire.Reply) (*Result, error) {
	if fault := reply.Failure; fault != nil {
		switch fault.Code {
		case wire.CodeInvalidInput, wire.CodeUnsupported, wire.CodeLimitExceeded:
			return nil, Errorf(ErrorCode(fault.Code), "%s", fault.Message)
		case wire.CodeNeedsNative:
			return nil, Errorf(ErrUnsupported, "%s", fault.Message).Because(ErrNeedsNative)
		case wire.CodeUnrecognized:
			return nil, Errorf(ErrUnsupported, "%s", fault.Message).Because(ErrUnrecognized)
		}
		return nil, Errorf(ErrToolFailed, "%s", fault.Message)
	}
	result := &Result{Reply: reply, Warnings: reply.Warnings}
	for _, part := range reply.Parts {
		if part.Kind == wire.File {
			result.Files = append(result.Files, File{Name: part.Name, Origin: External, Data: part.Data})
		}
	}
	return result, nil
}
