package vmm

import (
	"os"
	"strings"
	"testing"

	"github.com/cordon/cordon/runtime"
)

func TestKVMIsOpenedOnlyWithTheFlags(t *testing.T) {
	for _, c := range []struct {
		flags       string
		force, open bool
		err         error
		fix         string
	}{
		{flags: "fpu hypervisor svm_lock", fix: "virtualisation"},
		{flags: "fpu", force: true, open: true},
		{flags: "fpu vmx sse", open: true},
		{flags: "svm", open: true, err: os.ErrPermission, fix: "usermod"},
		{flags: "svm", open: true, err: os.ErrNotExist, fix: "kvm_amd"},
	} {
		opened := false
		cpu := parseCPU(strings.NewReader("processor\t: 0\nflags\t\t: " + c.flags + "\nvmx flags\t: ept\n\nprocessor\t: 1\n"))
		found := checkKVM(cpu, c.force, func() error { opened = true; return c.err })
		if opened != c.open || (found.Status == runtime.StatusOK) != (c.fix == "") || !strings.Contains(found.Fix, c.fix) {
			t.Errorf("%+v: opened %t, and found %+v", c, opened, found)
		}
	}
}
