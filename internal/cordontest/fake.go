package cordontest

import (
	"context"

	"github.com/cordon/cordon/runtime"
)

// Fake is a back end that does what a test says, for the faults that real ones cannot be made to have.
type Fake struct {
	Level runtime.Tier
	Name  string
	// Missing fails each Check, and Broken each Acquire.
	Missing, Broken error
	Run             func(context.Context, *runtime.Job) (*runtime.Result, error)
}

// Tier implements [runtime.Sandbox].
func (f *Fake) Tier() runtime.Tier { return f.Level }

// Backend implements [runtime.Sandbox].
func (f *Fake) Backend() string { return f.Name }

// Check implements [runtime.Sandbox].
func (f *Fake) Check(context.Context, *runtime.Job) error { return f.Missing }

// Acquire implements [runtime.Sandbox]. The Fake is its own lease.
func (f *Fake) Acquire(context.Context, *runtime.Job) (runtime.Lease, error) { return f, f.Broken }

// Execute implements [runtime.Lease].
func (f *Fake) Execute(ctx context.Context, job *runtime.Job) (*runtime.Result, error) {
	return f.Run(ctx, job)
}

// Close does nothing.
func (f *Fake) Close() error { return nil }
