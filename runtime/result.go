package runtime

import (
	"time"

	"github.com/cordon/cordon/guest/wire"
)

// Result is what a sandbox sent back, within the call's limits. All of it is untrusted.
type Result struct {
	// Reply is a Module's answer. For a Command it is nil.
	Reply *wire.Reply

	// Stdout and Stderr hold the first [Limits.Output] bytes of a Command's or WASI command's
	// streams. Truncated says that one of them went on.
	Stdout, Stderr []byte
	Truncated      bool
	// ExitCode is the exit status, or 128 plus the signal.
	ExitCode int
	// Killed says which limit ended the Command, if one did.
	Killed Kill
	// Destroyed says that the sandbox went with it.
	Destroyed bool
	// Value is the text of the last expression of a Command with a Language.
	Value []byte

	// Files are the call's output files, all of origin [External].
	Files []File
	// Lost says why some of the regular files in [OutputDir] are not among Files.
	Lost string
	// Denied names the requests that were not sent, for want of a person's yes.
	Denied string
	// Warnings name what was left out, such as an output file that was a link.
	Warnings []string

	// Sandbox says how the call ran. The tier sets Backend, and the dispatcher the rest.
	Sandbox Report
	// Usage is what the call cost, as measured by the tier.
	Usage Usage
}

// Kill names the limit that ended a Command.
type Kill string

// The reasons for killing a Command.
const (
	KilledTimeout Kill = "timeout"
	KilledMemory  Kill = "memory"
)

// Report is the `sandbox` object of every result.
type Report struct {
	Tier          Tier    `json:"tier"`
	Backend       string  `json:"backend,omitempty"`
	Origin        Origin  `json:"origin"`
	EscalatedFrom Tier    `json:"escalated_from,omitempty"`
	Reason        string  `json:"reason"`
	DurationMS    float64 `json:"duration_ms,omitempty"`
}

// Usage splits a call's time, and gives its memory.
type Usage struct {
	// Acquire is the wait for a ready sandbox, Run the tool's own time, and Teardown the part of
	// the clean-up that precedes the reply.
	Acquire, Run, Teardown time.Duration
	// PeakMemory is in bytes, or 0 where the tier cannot tell.
	PeakMemory int64
}
