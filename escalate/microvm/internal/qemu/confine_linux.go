package qemu

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cordon/cordon/escalate/microvm/internal/cell"
	"github.com/cordon/cordon/escalate/microvm/internal/vmm"
	"github.com/cordon/cordon/runtime"
)

// nobody is QEMU's uid in a user namespace that is too small for one uid per VM.
const nobody = 65534

// confinement is what holds QEMU in, beside its own -sandbox. It never runs as root and can never
// open a socket. The rest depends on the host, and doctor says what is absent.
type confinement struct {
	root, ownUID bool
	// groups lets an unprivileged QEMU open /dev/kvm.
	groups []uint32
	// cgroups is nil where Cordon cannot make any.
	cgroups *cell.Cgroups
}

func findConfinement() confinement {
	c := confinement{root: os.Geteuid() == 0}
	c.ownUID = c.root && cell.HasOwnUIDs()
	if cgroups, err := cell.HostCgroups(); err == nil && cgroups.Writable() == nil {
		c.cgroups = cgroups
	}
	return c
}

// shareKVM checks that QEMU can still open the device once it has given up root.
func (f *confinement) shareKVM(found runtime.Finding) runtime.Finding {
	var device syscall.Stat_t
	switch err := syscall.Stat(vmm.KVMDevice, &device); {
	case !f.root, err == nil && device.Mode&0o006 == 0o006:
	case err == nil && device.Mode&0o060 == 0o060 && device.Gid != 0:
		f.groups = []uint32{device.Gid}
	default:
		found.Status, found.Detail = runtime.StatusMissing, "only root may open "+vmm.KVMDevice
		found.Fix = "give the device a group: `chgrp kvm /dev/kvm && chmod 660 /dev/kvm`"
	}
	return found
}

func (f *confinement) finding() runtime.Finding {
	var gaps, fixes []string
	if !f.ownUID {
		gaps = append(gaps, "all VMs share one uid")
	}
	if f.cgroups == nil {
		gaps = append(gaps, "no cgroup limits QEMU's own memory")
	}
	if len(gaps) > 0 {
		fixes = append(fixes, "run Cordon as root, with writable cgroups")
	}
	if !cell.CanHideFiles() {
		gaps = append(gaps, "QEMU can open every file that its uid can")
		fixes = append(fixes, "use a kernel with Landlock (5.13 or later)")
	}
	found := runtime.Finding{Name: "QEMU's confinement", Status: runtime.StatusOK, Detail: "unprivileged, seccomp, no network"}
	if len(gaps) == 0 {
		found.Detail += ", Landlock, and a uid and a cgroup for each VM"
		return found
	}
	found.Status, found.Fix = runtime.StatusWarning, strings.Join(fixes, "; ")
	found.Detail += "; but " + strings.Join(gaps, ", and ")
	return found
}

// run starts the command in the cell. Beyond the system's files it can open only those that it is
// handed, to read.
func (f *confinement) run(c *cell.Cell, command *exec.Cmd, spec vmm.Spec, kvm bool) error {
	bin := filepath.Dir(command.Path)
	readable := []string{command.Path, bin + "/../lib", bin + "/../lib64", bin + "/../share/qemu", "/proc/sys/vm/overcommit_memory"}
	for _, file := range command.ExtraFiles[diskFD-monitorFD:] {
		readable = append(readable, file.Name())
	}
	var writable []string
	if kvm {
		writable = []string{vmm.KVMDevice}
	}
	err := c.Start(func(uid int) (*exec.Cmd, error) {
		if !f.ownUID {
			uid = nobody
		}
		if f.root {
			command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid), Groups: f.groups}}
		}
		command.Dir = "/"
		if err := cell.HideFiles(readable, writable); err != nil {
			return nil, err
		}
		return command, cell.ForbidSockets()
	})
	if err != nil || f.cgroups == nil {
		return err
	}
	return c.Limit(f.cgroups, spec.Quota())
}
