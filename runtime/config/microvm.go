package config

import (
	"encoding/hex"
	"net/url"
)

// MicroVM is the [microvm] table.
type MicroVM struct {
	// VMM is "firecracker", the default, or "qemu". CORDON_VMM goes before it.
	VMM string `toml:"vmm"`
	// Pool is the number of VMs that a server keeps waiting, for each image in use. Nil is the default.
	Pool *int `toml:"pool"`

	// Kernel replaces the distribution's kernel, and KernelModules is the folder of its modules.
	Kernel        string `toml:"kernel"`
	KernelModules string `toml:"kernel_modules"`
	// Firecracker, Jailer and QEMU replace the programs in PATH.
	Firecracker string `toml:"firecracker"`
	Jailer      string `toml:"jailer"`
	QEMU        string `toml:"qemu"`
	// FirecrackerMirror and FirecrackerSHA256 say where `cordon setup` downloads Firecracker, and
	// what the archive's checksum must be.
	FirecrackerMirror string `toml:"firecracker_mirror"`
	FirecrackerSHA256 string `toml:"firecracker_sha256"`

	// NoJailer lets a user who is not root run Firecracker.
	NoJailer bool `toml:"no_jailer"`
	// ForceKVM opens /dev/kvm on a processor without the vmx or svm flag.
	ForceKVM bool `toml:"force_kvm"`
	// NoSnapshots boots every VM from its kernel.
	NoSnapshots bool `toml:"no_snapshots"`
}

const maxVMPool = 256

func (c *Config) settleMicroVM() error {
	m := &c.MicroVM
	if m.VMM != "" && m.VMM != "firecracker" && m.VMM != "qemu" {
		return c.file.Errorf("microvm.vmm", `this is "firecracker" or "qemu", not %q`, m.VMM)
	}
	if m.Pool != nil && (*m.Pool < 0 || *m.Pool > maxVMPool) {
		return c.file.Errorf("microvm.pool", "this is from 0 to %d", maxVMPool)
	}
	if m.KernelModules != "" && m.Kernel == "" {
		return c.file.Errorf("microvm.kernel_modules", "this needs microvm.kernel")
	}
	if digest, err := hex.DecodeString(m.FirecrackerSHA256); err != nil || len(digest) != 0 && len(digest) != 32 {
		return c.file.Errorf("microvm.firecracker_sha256", "this is 64 hexadecimal digits")
	}
	if m.FirecrackerMirror != "" {
		// A checksum that comes over the same unprotected connection as the archive proves nothing.
		mirror, err := url.Parse(m.FirecrackerMirror)
		if err != nil || mirror.Scheme != "https" && (mirror.Scheme != "http" || m.FirecrackerSHA256 == "") {
			return c.file.Errorf("microvm.firecracker_mirror", "this is an https address, or an http one with microvm.firecracker_sha256")
		}
	}
	for _, path := range []*string{&m.Kernel, &m.KernelModules, &m.Firecracker, &m.Jailer, &m.QEMU} {
		*path = c.absolute(*path)
	}
	return nil
}
