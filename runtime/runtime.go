// Package runtime holds Cordon's vocabulary and its dispatcher.
//
// A [Call] describes one piece of work and where its inputs came from. The [Dispatcher] asks the
// policy for a [Tier], and hands the call to that tier's [Sandbox], which returns a [Result].
package runtime

import (
	"context"

	"github.com/cordon/cordon/runtime/policy"
)

// Tier is a kind of sandbox.
type Tier = policy.Tier

// The tiers, cheapest first.
const (
	Wasm      = policy.Wasm
	Container = policy.Container
	GVisor    = policy.GVisor
	MicroVM   = policy.MicroVM
)

// Origin says where an input came from. Its zero value is [External].
type Origin = policy.Origin

// The origins, most trusted first.
const (
	Internal = policy.Internal
	External = policy.External
	Code     = policy.Code
)

// Sandbox is one tier. Every implementation passes the suite in package sandboxtest, and is safe
// for concurrent use. Making one is cheap and starts nothing: the work begins with Check or Run.
type Sandbox interface {
	// Tier names the level of isolation.
	Tier() Tier

	// Check returns nil when this host can run the call here. Otherwise it returns an
	// [ErrTierUnavailable] that says how to get the tier, or the image that the call names.
	// It runs before every call, so a repeated success must cost microseconds.
	Check(ctx context.Context, call *Call) error

	// Run executes the call in a sandbox that has seen no other, and destroys that sandbox, perhaps
	// after returning. The call's limits are complete: none is zero.
	//
	// A command that exits non-zero or is killed at a limit is a Result. A module that fails is an
	// [*Error]. When ctx ends first, the error wraps ctx.Err().
	Run(ctx context.Context, call *Call) (*Result, error)

	// Close destroys idle sandboxes and waits for pending teardowns. It may end calls under way.
	Close() error
}

// Backend names the program behind a tier, for a Sandbox that has a method `Backend() string`.
func Backend(sandbox Sandbox) string {
	if named, ok := sandbox.(interface{ Backend() string }); ok {
		return named.Backend()
	}
	return ""
}

// Finding is one line of `cordon doctor`: something that a tier needs, and whether the host has it.
type Finding struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"`
	Fix    string `json:"fix,omitempty"`
}

// Status grades a [Finding].
type Status string

// The grades of a finding. A warning marks something that works but is weaker than it could be.
const (
	StatusOK      Status = "ok"
	StatusWarning Status = "warning"
	StatusMissing Status = "missing"
)
