// Package runtime holds Cordon's vocabulary and its dispatcher.
//
// A [Call] describes one piece of work, who asks for it and where its inputs came from. The [Dispatcher]
// asks the policy for a [Tier], waits for room there, and executes the call on a [Lease] from that
// tier's [Sandbox], which returns a [Result].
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

// Sandbox is one back end of a tier. Every implementation passes the suite in package sandboxtest, and
// is safe for concurrent use. Making one is cheap and starts nothing: the work begins with Check or Acquire.
type Sandbox interface {
	// Tier names the level of isolation, and Backend the program behind it.
	Tier() Tier
	Backend() string

	// Check returns nil when this host can run the job here. Otherwise it returns an
	// [ErrTierUnavailable] that says how to get the tier, or the image that the job names.
	// It runs before every call, so a repeated success must cost microseconds.
	Check(ctx context.Context, job *Job) error

	// Acquire leases a sandbox that has seen no input, and that suits the job's form, image, mounts and
	// limits. ctx bounds only the wait.
	Acquire(ctx context.Context, job *Job) (Lease, error)

	// Close destroys idle sandboxes and waits for pending teardowns. It may end open leases.
	Close() error
}

// Lease is one sandbox, from [Sandbox.Acquire] to Close.
type Lease interface {
	// Execute runs a job whose files are read, and whose limits are complete: none is zero. It may be
	// called again once it has returned.
	//
	// A command that exits non-zero or is killed at a limit is a Result. A module that fails is an
	// [*Error]. When ctx ends first, the error wraps ctx.Err(). Once the sandbox is gone, it wraps [ErrLeaseEnded].
	// The end of ctx destroys the sandbox, unless the job has a [Call.Session] and the cause is not ErrLeaseEnded.
	Execute(ctx context.Context, job *Job) (*Result, error)

	// Close destroys the sandbox, perhaps after returning. It may be called twice.
	Close() error
}

// Once executes a job on a lease of its own, with no policy or admission before it.
func Once(ctx context.Context, sandbox Sandbox, job *Job) (*Result, error) {
	lease, err := sandbox.Acquire(ctx, job)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lease.Close() }()
	return lease.Execute(ctx, job)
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
