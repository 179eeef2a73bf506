//go:build !linux

package microvm

import (
	"context"
	"io"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/runtime"
)

// Sandbox is the microVM tier, which this system cannot offer.
type Sandbox struct{ config Config }

const lack, fix = "microVMs need Linux on x86-64", "run Cordon on such a host, or in a Linux VM (WSL 2 on Windows)"

// New returns a tier that refuses every call.
func New(config Config, _ *image.Store) *Sandbox { return &Sandbox{config.withDefaults()} }

// Check implements [runtime.Sandbox].
func (s *Sandbox) Check(context.Context, *runtime.Job) error {
	return runtime.Errorf(runtime.ErrTierUnavailable, "%s: %s", lack, fix)
}

// Acquire implements [runtime.Sandbox].
func (s *Sandbox) Acquire(ctx context.Context, call *runtime.Job) (runtime.Lease, error) {
	return nil, s.Check(ctx, call)
}

// Warm does nothing.
func (s *Sandbox) Warm(context.Context) {}

// Fill fails as Check does.
func (s *Sandbox) Fill(ctx context.Context, call *runtime.Job) error { return s.Check(ctx, call) }

// Setup fails as Check does.
func (s *Sandbox) Setup(ctx context.Context, _ io.Writer, _ ...string) error {
	return s.Check(ctx, nil)
}

// Doctor says why the tier is absent.
func (s *Sandbox) Doctor(context.Context) []runtime.Finding {
	return []runtime.Finding{{Name: "host", Status: runtime.StatusMissing, Detail: lack, Fix: fix}}
}

// Close implements [runtime.Sandbox].
func (s *Sandbox) Close() error { return nil }
