//go:build unix

package codecache

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// makePrivate checks that no other user can have written in dir, or can swap it for another.
func makePrivate(dir string) error {
	for path := dir; ; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		owner, mode := int(info.Sys().(*syscall.Stat_t).Uid), info.Mode()
		switch {
		case owner != os.Geteuid() && (path == dir || owner != 0):
			return fmt.Errorf("%s belongs to another user", path)
		case path == dir && mode&0o022 != 0, mode&0o002 != 0 && mode&fs.ModeSticky == 0:
			return fmt.Errorf("other users can write to %s", path)
		case path == dir && mode&0o055 != 0:
			if err := os.Chmod(dir, 0o700); err != nil {
				return err
			}
		}
		if path == filepath.Dir(path) {
			return nil
		}
	}
}
