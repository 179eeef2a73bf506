package roots

import (
	"errors"
	"testing"

	"github.com/cordon/cordon/runtime"
)

func TestTheKernelsFilesAreNotRead(t *testing.T) {
	top := tree(t, "a", "link -> /proc/self/environ")
	r := open(t, Root{Path: "/", Origin: runtime.External})
	for _, path := range []string{"/proc/self/environ", "/proc/self/cmdline", top + "/link", "/sys/devices/system/cpu/online"} {
		if _, err := read(r, path); !errors.Is(err, runtime.ErrDenied) {
			t.Errorf("%s: %v", path, err)
		}
	}
	if got, err := read(r, top+"/a"); got != "a external" {
		t.Errorf("%q, %v", got, err)
	}
}
