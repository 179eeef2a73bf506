// Package microvm is the tier with a kernel of its own. It boots a guest once, saves it, and runs
// each lease in a clone that is destroyed afterwards.
package microvm

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
)

// The back ends.
const (
	Firecracker = "firecracker"
	QEMU        = "qemu"
)

// DefaultPool is the number of VMs that wait for a call, for each image in use.
const DefaultPool = 2

// Config holds the operator's settings. Its zero value is Firecracker under its jailer.
type Config struct {
	// VMM is [Firecracker] or [QEMU]. QEMU runs only when it is named here.
	VMM string

	// Kernel is a vmlinux, a bzImage or a kernel's .deb package, and KernelModules the folder of
	// its modules. Empty means the distribution's package.
	Kernel, KernelModules string
	// Firecracker, Jailer and QEMU are the programs' paths. Empty means PATH.
	Firecracker, Jailer, QEMU string
	// FirecrackerMirror replaces the address of the makers' releases, and FirecrackerSHA256 the
	// checksum that is published beside the archive.
	FirecrackerMirror, FirecrackerSHA256 string

	// NoJailer runs Firecracker as the user who runs Cordon, without a jail, a uid or a cgroup.
	NoJailer bool
	// ForceKVM opens /dev/kvm even though the processor's flags show no virtualisation.
	ForceKVM bool
	// NoSnapshots boots each VM from its kernel.
	NoSnapshots bool
	// Pool replaces [DefaultPool]. A negative number means none.
	Pool int

	// Limits are those of a usual call. They size the guest, so that every call within them can
	// share one snapshot and one pool.
	Limits runtime.Limits

	// DataDir holds kernels and downloads, CacheDir snapshots, and StateDir the folders of running
	// VMs. They default to Cordon's XDG folders.
	DataDir, CacheDir, StateDir string
}

// Validate reports a setting that no host could satisfy.
func (c Config) Validate() error {
	if c.VMM != "" && c.VMM != Firecracker && c.VMM != QEMU {
		return fmt.Errorf("microvm.vmm (or CORDON_VMM) is %q: set it to %q or %q", c.VMM, Firecracker, QEMU)
	}
	return nil
}

func (c Config) withDefaults() Config {
	c.VMM = cmp.Or(c.VMM, Firecracker)
	c.Pool = max(cmp.Or(c.Pool, DefaultPool), 0)
	c.Limits = c.Limits.Or(runtime.DefaultLimits())
	c.DataDir, c.CacheDir, c.StateDir = cmp.Or(c.DataDir, xdg.Data()), cmp.Or(c.CacheDir, xdg.Cache()), cmp.Or(c.StateDir, xdg.State())
	// VMMs run in other working folders.
	for _, path := range []*string{&c.Kernel, &c.KernelModules, &c.DataDir, &c.CacheDir, &c.StateDir} {
		if absolute, err := filepath.Abs(*path); err == nil && *path != "" {
			*path = absolute
		}
	}
	return c
}

var _ runtime.Sandbox = (*Sandbox)(nil)

// Tier implements [runtime.Sandbox].
func (s *Sandbox) Tier() runtime.Tier { return runtime.MicroVM }

// Backend names the VMM, as results do.
func (s *Sandbox) Backend() string { return s.config.VMM }
