package vmm

import (
	"bufio"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/runtime"
)

// KVMDevice is the path of the kernel's virtualisation interface.
const KVMDevice = "/dev/kvm"

// CPU is the first processor's entry in /proc/cpuinfo.
type CPU map[string]string

// HostCPU describes this host's processor.
var HostCPU = sync.OnceValue(func() CPU {
	file, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	return parseCPU(file)
})

func parseCPU(info io.Reader) CPU {
	cpu := CPU{}
	for lines := bufio.NewScanner(info); lines.Scan() && lines.Text() != ""; {
		name, value, _ := strings.Cut(lines.Text(), ":")
		cpu[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return cpu
}

func (c CPU) virtualises() bool {
	flags := strings.Fields(c["flags"])
	return slices.Contains(flags, "vmx") || slices.Contains(flags, "svm")
}

// HostIdentity covers all about the host that a snapshot depends on.
func HostIdentity() string {
	var system unix.Utsname
	_ = unix.Uname(&system)
	parts := []string{unix.ByteSliceToString(system.Release[:]), unix.ByteSliceToString(system.Version[:])}
	for _, name := range []string{"vendor_id", "cpu family", "model", "model name", "stepping", "microcode", "flags"} {
		parts = append(parts, HostCPU()[name])
	}
	return strings.Join(parts, "\n")
}

// CheckKVM says whether this process can use KVM. Some hosts have the device on a processor that
// cannot virtualise, where using it is unsafe: it stays unopened there, unless force is set.
func CheckKVM(force bool) runtime.Finding {
	return checkKVM(HostCPU(), force, func() error {
		device, err := os.OpenFile(KVMDevice, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		return device.Close()
	})
}

func checkKVM(cpu CPU, force bool, open func() error) runtime.Finding {
	missing := func(detail, fix string) runtime.Finding {
		return runtime.Finding{Name: "KVM", Status: runtime.StatusMissing, Detail: detail, Fix: fix}
	}
	if !force && !cpu.virtualises() {
		return missing("the processor has neither the vmx nor the svm flag",
			"turn on virtualisation in the firmware, or nested virtualisation for this machine")
	}
	switch err := open(); {
	case err == nil:
		return runtime.Finding{Name: "KVM", Status: runtime.StatusOK, Detail: KVMDevice}
	case errors.Is(err, os.ErrPermission):
		return missing(err.Error(), "join the device's group (`sudo usermod -aG kvm $USER`) and log in again")
	default:
		return missing(err.Error(), "load the kvm_intel or kvm_amd module; in a container, pass "+KVMDevice+" in")
	}
}
