package roots

import (
	"os"
	"syscall"
)

// The types that statfs gives the file systems of /proc and /sys.
const (
	procMagic = 0x9fa0
	sysMagic  = 0x62656572
)

// ofKernel reports whether a file only looks regular. /proc/self/environ holds Cordon's secrets, and
// a read of some others never ends.
func ofKernel(file *os.File) (bool, error) {
	var system syscall.Statfs_t
	err := syscall.Fstatfs(int(file.Fd()), &system)
	return system.Type == procMagic || system.Type == sysMagic, err
}
