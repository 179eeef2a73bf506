// Package oci is the container and gvisor tiers: one driver that runs runc or runsc through containerd.
//
// What a sandbox may do is decided in spec_linux.go and seccomp_linux.go. Its first process is the
// guest agent, which waits in a pool until it is leased.
package oci

import (
	"cmp"
	"path/filepath"

	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
)

// The values of [Config.Containerd] that are not the path of a socket.
const (
	// Auto uses the host's containerd where it runs, and otherwise a private one.
	Auto = "auto"
	// Private starts a containerd for this process alone, and stops it in [Driver.Close].
	Private = "private"
)

// Config sets up a [Driver]. Its zero value is ready to use. No field weakens a sandbox.
type Config struct {
	// Containerd is [Auto] (the default), [Private], or the path of containerd's socket.
	Containerd string
	// Namespace is Cordon's namespace in containerd. The default is "cordon".
	Namespace string
	// Runc and Runsc are the runtimes' paths. The defaults come from PATH.
	Runc, Runsc string
	// Pool is how many sandboxes wait for each kind of call, once [Sandbox.Warm] or [Sandbox.Fill]
	// has turned pooling on. The default is 2, and a negative number means none.
	Pool int
	// Limits are those of the sandboxes that [Sandbox.Warm] starts.
	Limits runtime.Limits
	// DataDir holds what setup prepares, and StateDir the running sandboxes. The defaults follow XDG.
	DataDir, StateDir string
}

// formatVersion names the top folder in DataDir and StateDir.
const formatVersion = "v1"

func (c Config) withDefaults() Config {
	c.Containerd = cmp.Or(c.Containerd, Auto)
	c.Namespace = cmp.Or(c.Namespace, "cordon")
	c.Pool = max(cmp.Or(c.Pool, 2), 0)
	c.Limits = c.Limits.Or(runtime.DefaultLimits())
	c.DataDir = versioned(cmp.Or(c.DataDir, filepath.Join(xdg.Data(), "containers")))
	c.StateDir = versioned(cmp.Or(c.StateDir, filepath.Join(xdg.State(), "containers")))
	return c
}

// versioned also makes dir absolute, since containerd has a working folder of its own.
func versioned(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return filepath.Join(dir, formatVersion)
}

var _ runtime.Sandbox = (*Sandbox)(nil)

// Tier implements [runtime.Sandbox].
func (s *Sandbox) Tier() runtime.Tier { return s.tier }

// Backend names the OCI runtime.
func (s *Sandbox) Backend() string {
	if s.tier == runtime.GVisor {
		return "runsc"
	}
	return "runc"
}

// Container returns the tier that runs under runc.
func (d *Driver) Container() *Sandbox { return d.container }

// GVisor returns the tier that runs under runsc.
func (d *Driver) GVisor() *Sandbox { return d.gvisor }
