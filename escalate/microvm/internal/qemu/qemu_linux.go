package qemu

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strconv"
	"strings"

	"github.com/cordon/cordon/escalate/microvm/internal/cell"
	"github.com/cordon/cordon/escalate/microvm/internal/vmm"
	"github.com/cordon/cordon/guest/agent/vm/handshake"
	"github.com/cordon/cordon/runtime"
)

// Options are the operator's settings.
type Options struct {
	// Program is QEMU's path. Empty means qemu-system-x86_64, from PATH.
	Program string
	// ForceKVM opens /dev/kvm on a processor without the flags for it.
	ForceKVM bool
}

// Backend starts QEMU's microvm machine.
type Backend struct {
	program string
	kvm     bool
	confinement
}

// Find examines the host. The Backend is usable if no finding is missing.
func Find(options Options) (*Backend, []runtime.Finding) {
	program, err := exec.LookPath(cmp.Or(options.Program, "qemu-system-x86_64"))
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	if err != nil {
		return nil, []runtime.Finding{{Name: "QEMU", Status: runtime.StatusMissing, Detail: err.Error(),
			Fix: "install QEMU (`apt-get install qemu-system-x86`), or set microvm.qemu to its path"}}
	}
	b := &Backend{program: program, confinement: findConfinement()}
	kvm := vmm.CheckKVM(options.ForceKVM)
	if kvm.Status == runtime.StatusOK {
		kvm = b.shareKVM(kvm)
	}
	if b.kvm = kvm.Status == runtime.StatusOK; !b.kvm {
		kvm.Status = runtime.StatusWarning
		kvm.Detail += ", so QEMU emulates: that is slower, and weaker than hardware isolation"
	}
	return b, []runtime.Finding{{Name: "QEMU", Status: runtime.StatusOK, Detail: program}, kvm, b.finding()}
}

// Identity implements [vmm.Backend].
func (b *Backend) Identity() (string, error) {
	stamp, err := vmm.ProgramStamp(b.program)
	return strings.Join(append(b.arguments(vmm.Spec{}), stamp, b.kernelArgs()), " "), err
}

// Channel implements [vmm.Backend]. QEMU's vsock needs a host driver, and its serial port does not.
func (b *Backend) Channel() handshake.Channel { return handshake.Serial }

// MaxCPUs implements [vmm.Backend]. A second emulated processor makes both slower.
func (b *Backend) MaxCPUs() int {
	if b.kvm {
		return goruntime.NumCPU()
	}
	return 1
}

// QEMU is handed every file and socket as a descriptor, since it may open no path of Cordon's.
const (
	monitorFD = 3 + iota
	channelFD
	diskFD
	firstExtraFD
)

func pathOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// arguments are the whole of the machine that a guest sees.
func (b *Backend) arguments(spec vmm.Spec) []string {
	// The emulator's string instructions and five-level paging are slow, so the guest is not told of them.
	accelerator, cpu := "tcg,tb-size=192", "max,la57=off,erms=off,fsrm=off"
	if b.kvm {
		accelerator, cpu = "kvm", "host"
	}
	return []string{
		"-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
		"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none",
		"-machine", "microvm,acpi=on,pcie=off,usb=off,rtc=on,memory-backend=ram",
		"-accel", accelerator, "-cpu", cpu, "-smp", strconv.Itoa(spec.CPUs),
		"-m", fmt.Sprintf("%dM", spec.MemoryMiB),
		"-object", fmt.Sprintf("memory-backend-ram,id=ram,size=%dM,merge=off,dump=off,reserve=off", spec.MemoryMiB),
		"-serial", "stdio",
		"-chardev", fmt.Sprintf("socket,id=monitor,fd=%d", monitorFD), "-mon", "monitor,mode=control",
		"-chardev", fmt.Sprintf("socket,id=channel,fd=%d", channelFD),
		"-device", "virtio-serial-device,max_ports=2", "-device", "virtserialport,chardev=channel",
		"-drive", "id=root,if=none,format=raw,readonly=on,file.locking=off,file.filename=" + pathOf(diskFD),
		"-device", "virtio-blk-device,drive=root",
	}
}

func (b *Backend) kernelArgs() string {
	args := vmm.KernelArgs + " reboot=t"
	if b.kvm {
		return args
	}
	// An emulated guest reads the host's time-stamp counter, and hangs while measuring its rate.
	// Linux reports twice that rate, in MHz, as bogomips. An emulator does not speculate.
	kHz := 2_500_000.0
	if bogomips, err := strconv.ParseFloat(vmm.HostCPU()["bogomips"], 64); err == nil && bogomips > 200 {
		kHz = math.Round(bogomips*5) * 100
	}
	return fmt.Sprintf("%s tsc_early_khz=%.0f mitigations=off", args, kHz)
}

const stateName = "state"

// Try implements [vmm.Backend].
func (b *Backend) Try(ctx context.Context, c *cell.Cell, spec vmm.Spec) error {
	_, err := b.start(ctx, c, spec, nil)
	return err
}

// Boot implements [vmm.Backend].
func (b *Backend) Boot(ctx context.Context, c *cell.Cell, spec vmm.Spec, initramfs, saveTo string) (vmm.Machine, error) {
	m, err := b.start(ctx, c, spec, []string{spec.Kernel.Bootable(), initramfs},
		"-kernel", pathOf(firstExtraFD), "-initrd", pathOf(firstExtraFD+1), "-append", b.kernelArgs())
	if err != nil {
		return nil, err
	}
	m.statePath = filepath.Join(saveTo, stateName)
	return m, m.monitor.call(ctx, "cont", nil, nil)
}

// Restore implements [vmm.Backend]. The clone reads the guest's memory from a stream. Mapping it
// would be quicker, but QEMU before 8.2 maps only a file that it can write, and a VMM that could
// write the snapshot could reach into every later call.
func (b *Backend) Restore(ctx context.Context, c *cell.Cell, spec vmm.Spec, from string) (vmm.Machine, error) {
	m, err := b.start(ctx, c, spec, []string{filepath.Join(from, stateName)}, "-incoming", "defer")
	if err != nil {
		return nil, err
	}
	if err := m.monitor.migrate(ctx, "migrate-incoming", fmt.Sprintf("fd:%d", firstExtraFD)); err != nil {
		return nil, err
	}
	return m, m.monitor.call(ctx, "cont", nil, nil)
}

// start leaves QEMU confined and paused, with the files at firstExtraFD and up.
func (b *Backend) start(ctx context.Context, c *cell.Cell, spec vmm.Spec, paths []string, args ...string) (*machine, error) {
	command := exec.Command(b.program, append(append(b.arguments(spec), "-S"), args...)...)
	defer func() {
		for _, file := range command.ExtraFiles {
			_ = file.Close()
		}
	}()
	monitorConn, err := socketPair(c, command)
	if err != nil {
		return nil, err
	}
	channel, err := socketPair(c, command)
	if err != nil {
		return nil, err
	}
	for _, path := range append([]string{spec.Disk}, paths...) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		command.ExtraFiles = append(command.ExtraFiles, file)
	}
	if err := b.run(c, command, spec, b.kvm); err != nil {
		return nil, err
	}
	_ = command.ExtraFiles[0].Close() // so that QEMU's exit ends the wait for its monitor
	monitor, err := openMonitor(ctx, monitorConn)
	return &machine{monitor: monitor, channel: channel}, err
}
