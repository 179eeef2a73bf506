package microvm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/escalate/internal/remedy"
	"github.com/cordon/cordon/escalate/microvm/internal/firecracker"
	"github.com/cordon/cordon/escalate/microvm/internal/kernel"
	"github.com/cordon/cordon/escalate/microvm/internal/qemu"
	"github.com/cordon/cordon/escalate/microvm/internal/vmm"
	"github.com/cordon/cordon/runtime"
)

// host is what this machine offers the tier.
type host struct {
	backend vmm.Backend
	kernel  *kernel.Kernel
}

func (c Config) kernelsDir() string { return filepath.Join(c.DataDir, "kernels") }

func (c Config) kernelSource() kernel.Source {
	return kernel.Source{File: c.Kernel, Modules: c.KernelModules}
}

func (c Config) firecrackerOptions() firecracker.Options {
	return firecracker.Options{
		Program: c.Firecracker, Jailer: c.Jailer, Downloads: filepath.Join(c.DataDir, "firecracker"),
		NoJailer: c.NoJailer, ForceKVM: c.ForceKVM,
	}
}

// findBackend examines the configured VMM, and never another.
func (c Config) findBackend(ctx context.Context) (vmm.Backend, []runtime.Finding) {
	if goruntime.GOARCH != "amd64" {
		return nil, []runtime.Finding{{Name: "host", Status: runtime.StatusMissing,
			Detail: "microVMs need an x86-64 host", Fix: "run Cordon on one"}}
	}
	if err := c.Validate(); err != nil {
		return nil, []runtime.Finding{{Name: "VMM", Status: runtime.StatusMissing, Detail: "unknown", Fix: err.Error()}}
	}
	if c.VMM == QEMU {
		return qemu.Find(qemu.Options{Program: c.QEMU, ForceKVM: c.ForceKVM})
	}
	backend, findings := firecracker.Find(ctx, c.firecrackerOptions())
	if kvm := &findings[0]; isMissing(*kvm) {
		kvm.Fix += "; or opt in to QEMU, which can emulate, with CORDON_VMM=qemu and `cordon setup`"
	}
	return backend, findings
}

func isMissing(f runtime.Finding) bool { return f.Status == runtime.StatusMissing }

// unavailable turns the first missing need into an error.
func unavailable(findings []runtime.Finding) error {
	i := slices.IndexFunc(findings, isMissing)
	if i < 0 {
		return nil
	}
	return runtime.Errorf(runtime.ErrTierUnavailable, "%s is missing (%s): %s", findings[i].Name, findings[i].Detail, findings[i].Fix)
}

// findHost remembers only success, so that a running server notices `cordon setup`.
func (s *Sandbox) findHost(ctx context.Context) (*host, error) {
	if found := s.host.Load(); found != nil {
		return found, nil
	}
	backend, findings := s.config.findBackend(ctx)
	if err := unavailable(findings); err != nil {
		return nil, err
	}
	guest, err := kernel.Get(s.config.kernelsDir(), s.config.kernelSource())
	if err != nil {
		return nil, err
	}
	found := &host{backend, guest}
	s.host.Store(found)
	return found, nil
}

// Doctor checks each need of the tier. It starts the VMM, but no guest.
func (s *Sandbox) Doctor(ctx context.Context) []runtime.Finding {
	s.sweep()
	_, findings := s.config.findBackend(ctx)
	if guest, err := kernel.Verify(s.config.kernelsDir(), s.config.kernelSource()); err != nil {
		findings = append(findings, missing("guest kernel", err))
	} else {
		findings = append(findings, runtime.Finding{Name: "guest kernel", Status: runtime.StatusOK, Detail: guest.Release})
	}
	root := s.images.Doctor(image.Default)[0]
	root.Name = "root image"
	findings = append(findings, root)
	if unavailable(findings) != nil {
		return findings
	}
	p, err := s.planOf(ctx, commandIn(image.Default))
	if err != nil {
		return append(findings, missing("VMM", err))
	}
	return append(findings, s.checkVMM(ctx, p), s.checkSnapshot(p))
}

func (s *Sandbox) checkVMM(ctx context.Context, p *plan) runtime.Finding {
	if err := p.try(ctx); err != nil {
		return runtime.Finding{Name: "VMM", Status: runtime.StatusMissing, Detail: s.Backend() + " did not start: " + err.Error(),
			Fix: remedy.For(err, "check that Cordon can write to its state folder, and make namespaces and cgroups here")}
	}
	return runtime.Finding{Name: "VMM", Status: runtime.StatusOK, Detail: s.Backend() + " starts"}
}

func missing(name string, err error) runtime.Finding {
	detail, _, _ := strings.Cut(err.Error(), ": run `cordon setup")
	return runtime.Finding{Name: name, Status: runtime.StatusMissing, Detail: detail, Fix: "run `cordon setup`"}
}

func (s *Sandbox) checkSnapshot(p *plan) runtime.Finding {
	found := runtime.Finding{Name: "snapshot", Status: runtime.StatusWarning}
	if s.config.NoSnapshots {
		found.Detail, found.Fix = "off, so every VM boots from its kernel", "unset microvm.no_snapshots"
		return found
	}
	key, err := p.snapshotKey()
	if err != nil {
		return missing(found.Name, err)
	}
	if !s.snapshots.Has(key) {
		found.Detail, found.Fix = "absent, stale or damaged, so the next call waits for a new one", "run `cordon setup`"
		return found
	}
	found.Status, found.Detail = runtime.StatusOK, "up to date"
	return found
}

func (s *Sandbox) planOf(ctx context.Context, call *runtime.Job) (*plan, error) {
	k, err := s.kindOf(ctx, call)
	if err != nil {
		return nil, err
	}
	return s.plan(ctx, k)
}

// Setup makes the tier work for the named images. It gets the VMM and the kernel, takes each image's
// snapshot and starts a clone. It builds the default image, which is of little use without this tier,
// and the caller prepares any other. It skips what is already done, and is safe to interrupt.
func (s *Sandbox) Setup(ctx context.Context, progress io.Writer, images ...string) error {
	s.sweep()
	s.host.Store(nil)
	if err := s.setUpBackend(ctx, progress); err != nil {
		return err
	}
	guest, err := kernel.Prepare(ctx, s.config.kernelsDir(), s.config.kernelSource(), progress)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(progress, "Guest kernel %s is ready\n", guest.Release)
	for _, name := range images {
		err = errors.Join(err, s.tryImage(ctx, name, progress))
	}
	return err
}

func (s *Sandbox) setUpBackend(ctx context.Context, progress io.Writer) error {
	_, findings := s.config.findBackend(ctx)
	// Without KVM a download would be in vain. It does nothing where the programs are at hand.
	if s.config.VMM == Firecracker && findings[0].Status == runtime.StatusOK {
		mirror := firecracker.Mirror{URL: s.config.FirecrackerMirror, SHA256: s.config.FirecrackerSHA256}
		if err := firecracker.Download(ctx, s.config.firecrackerOptions(), mirror, progress); err != nil {
			return err
		}
		_, findings = s.config.findBackend(ctx)
	}
	return unavailable(findings)
}

func (s *Sandbox) tryImage(ctx context.Context, name string, progress io.Writer) error {
	if name == image.Default {
		if _, err := s.images.Prepare(ctx, name, progress); err != nil {
			return err
		}
	}
	p, err := s.planOf(ctx, commandIn(name))
	if err != nil {
		return err
	}
	if s.checkSnapshot(p).Status != runtime.StatusOK && !s.config.NoSnapshots {
		_, _ = fmt.Fprintf(progress, "Booting %s under %s, to take its snapshot\n", name, s.Backend())
	}
	machine, err := s.start(ctx, p.kind, false)
	if err != nil {
		return fmt.Errorf("the microVM did not start from %s: %w", name, err)
	}
	machine.Destroy()
	_, _ = fmt.Fprintf(progress, "A microVM starts from %s\n", name)
	return nil
}
