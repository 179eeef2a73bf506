package oci

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/cordon/cordon/runtime"
)

func TestNoViewShowsTheHostsProcesses(t *testing.T) {
	plain := t.TempDir()
	link := filepath.Join(plain, "link")
	if err := os.Symlink("/proc", link); err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]error{"/": runtime.ErrDenied, "/proc/self": runtime.ErrDenied, "/sys": runtime.ErrDenied, link: runtime.ErrDenied, plain: nil} {
		if _, err := viewsKey([]runtime.Mount{{Source: source, Target: "/mnt/0"}}); !errors.Is(err, want) {
			t.Errorf("%s: the error is %v, want %v", source, err, want)
		}
	}
}
