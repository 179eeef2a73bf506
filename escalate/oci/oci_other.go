//go:build !linux

package oci

import (
	"context"
	"io"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/runtime"
)

// Driver has nothing to drive on this system.
type Driver struct{ container, gvisor *Sandbox }

// Sandbox is a tier that is never available on this system.
type Sandbox struct{ tier runtime.Tier }

// New returns a driver whose tiers refuse every call.
func New(Config, *image.Store) *Driver {
	return &Driver{container: &Sandbox{runtime.Container}, gvisor: &Sandbox{runtime.GVisor}}
}

// Check returns [runtime.ErrTierUnavailable].
func (s *Sandbox) Check(context.Context, *runtime.Job) error {
	return runtime.Errorf(runtime.ErrTierUnavailable, "the %s tier needs Linux: run Cordon on a Linux host or in a Linux VM", s.tier)
}

// Acquire returns [runtime.ErrTierUnavailable].
func (s *Sandbox) Acquire(ctx context.Context, call *runtime.Job) (runtime.Lease, error) {
	return nil, s.Check(ctx, call)
}

// Fill returns [runtime.ErrTierUnavailable].
func (s *Sandbox) Fill(ctx context.Context, call *runtime.Job) error { return s.Check(ctx, call) }

// Setup returns [runtime.ErrTierUnavailable].
func (s *Sandbox) Setup(ctx context.Context, _ io.Writer) error { return s.Check(ctx, nil) }

// Warm does nothing.
func (s *Sandbox) Warm(context.Context) {}

// Doctor says that the tier needs Linux.
func (s *Sandbox) Doctor(context.Context) []runtime.Finding {
	return []runtime.Finding{{
		Name: "Linux", Status: runtime.StatusMissing, Detail: "containers need a Linux host", Fix: "run Cordon on a Linux host or in a Linux VM",
	}}
}

// Close does nothing.
func (s *Sandbox) Close() error { return nil }
