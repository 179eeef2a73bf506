package runtime

import (
	"errors"

	"github.com/cordon/cordon/guest/wire"
)

// The functions in this file are for tiers. They make a Module's reply, and its failures, come out
// the same wherever it ran.

// NewDecoder returns the decoder for the job's reply.
func NewDecoder(job *Job) *wire.Decoder {
	return &wire.Decoder{MaxBytes: int64(job.Limits.Output), MaxFiles: job.Limits.Files, OnProgress: job.Progress}
}

// DecodeError explains an error of the job's decoder.
func DecodeError(job *Job, err error) error {
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return Errorf(ErrLimitExceeded, "%s produced more than %s: ask for less, or raise limits.output", job.Tool, job.Limits.Output)
	case errors.Is(err, wire.ErrTooManyFiles):
		return Errorf(ErrLimitExceeded, "%s wrote more than %d files: write fewer, or raise limits.files", job.Tool, job.Limits.Files)
	case errors.Is(err, wire.ErrTooManyParts):
		return Errorf(ErrLimitExceeded, "the document holds more than %d attachments or scans: split it", wire.MaxParts)
	}
	return Errorf(ErrToolFailed, "%s sent a reply that breaks the tool ABI: %w", job.Tool, err)
}

// TimeoutError reports a call that outlasted [Limits.Timeout].
func TimeoutError(job *Job) error {
	return Errorf(ErrTimeout, "%s ran for more than %s: give it less to do, or raise limits.timeout", job.Tool, job.Limits.Timeout)
}

// MemoryError reports a call that reached [Limits.Memory].
func MemoryError(job *Job) error {
	return Errorf(ErrLimitExceeded, "%s needed more than %s of memory: give it less to do, or raise limits.memory",
		job.Tool, job.Limits.Memory).Because(ErrOutOfMemory)
}

// KillError reports the limit that ended a Command.
func KillError(job *Job, kill Kill) error {
	if kill == KilledMemory {
		return MemoryError(job)
	}
	return TimeoutError(job)
}

// Shortfall returns why a job did not do all that it tried: a person's no, or the limit at which its
// Command was killed or lost output.
func (r *Result) Shortfall(job *Job) error {
	switch {
	case r.Denied != "":
		return Errorf(ErrDenied, "%s", r.Denied)
	case r.Killed != "":
		return KillError(job, r.Killed)
	case r.Lost != "":
		return Errorf(ErrLimitExceeded, "%s", r.Lost)
	case r.Truncated:
		return DecodeError(job, wire.ErrTooLarge)
	}
	return nil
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
