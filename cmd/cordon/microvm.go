package main

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/escalate/microvm"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/config"
)

func wireMicroVM(h *host) error {
	settings := microVMConfig(h.config)
	if err := settings.Validate(); err != nil {
		return runtime.Errorf(runtime.ErrInvalidInput, "%w", err)
	}
	sandbox, name := microvm.New(settings, h.images), runtime.MicroVM.String()
	h.dispatch.Sandboxes = append(h.dispatch.Sandboxes, sandbox)
	h.checks = append(h.checks, check{name, sandbox.Doctor})
	h.steps = append(h.steps, step{name, []runtime.Tier{runtime.MicroVM}, func(ctx context.Context, progress io.Writer) error {
		// The default image is last, since only the newest snapshots are kept.
		return sandbox.Setup(ctx, progress, append(h.codeImages(), image.Default)...)
	}})
	return nil
}

func microVMConfig(file *config.Config) microvm.Config {
	m := file.MicroVM
	settings := microvm.Config{
		VMM: cmp.Or(os.Getenv("CORDON_VMM"), m.VMM), Limits: file.Limits.Runtime(),
		Kernel: m.Kernel, KernelModules: m.KernelModules, Firecracker: m.Firecracker, Jailer: m.Jailer, QEMU: m.QEMU,
		FirecrackerMirror: m.FirecrackerMirror, FirecrackerSHA256: m.FirecrackerSHA256,
		NoJailer: m.NoJailer, ForceKVM: m.ForceKVM, NoSnapshots: m.NoSnapshots,
	}
	if m.Pool != nil {
		settings.Pool = cmp.Or(*m.Pool, -1)
	}
	return settings
}
