package cell

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/escalate/internal/cgroup"
)

// controllers are those that limit a VM. A cell's cgroup is at the top of each one's hierarchy, so
// that no parent is left behind.
var controllers = []string{"memory", "pids", "cpu"}

// Cgroups is the host's arrangement of cgroups.
type Cgroups struct {
	// Version is 1 or 2.
	Version int
	mounts  map[string]string // by controller
}

// HostCgroups returns the hierarchies that have the controllers, or why there are none.
var HostCgroups = sync.OnceValues(func() (*Cgroups, error) {
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return nil, err
	}
	return findCgroups(string(mounts), func(dir string) string {
		list, _ := os.ReadFile(filepath.Join(dir, "cgroup.controllers"))
		return string(list)
	})
})

func findCgroups(mounts string, unifiedControllers func(dir string) string) (*Cgroups, error) {
	v1, v2 := &Cgroups{1, map[string]string{}}, &Cgroups{2, map[string]string{}}
	for line := range strings.Lines(mounts) {
		switch fields := strings.Fields(line); {
		case len(fields) < 4:
		case fields[2] == "cgroup":
			v1.add(fields[1], strings.Split(fields[3], ","))
		case fields[2] == "cgroup2":
			v2.add(fields[1], strings.Fields(unifiedControllers(fields[1])))
		}
	}
	for _, found := range []*Cgroups{v2, v1} {
		if len(found.mounts) == len(controllers) {
			return found, nil
		}
	}
	return nil, errors.New("neither cgroup version is mounted with the memory, pids and cpu controllers")
}

func (g *Cgroups) add(dir string, offered []string) {
	for _, controller := range controllers {
		if g.mounts[controller] == "" && slices.Contains(offered, controller) {
			g.mounts[controller] = dir
		}
	}
}

// folders returns a cgroup's folder in each hierarchy.
func (g *Cgroups) folders(id string) (dirs []string) {
	for _, controller := range controllers {
		if dir := filepath.Join(g.mounts[controller], id); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Writable returns nil if this process may make cgroups with those controllers.
func (g *Cgroups) Writable() error {
	for _, dir := range g.folders("") {
		if err := unix.Access(dir, unix.W_OK); err != nil {
			return fmt.Errorf("cannot make cgroups in %s: %w", dir, err)
		}
	}
	if g.Version == 2 {
		return os.WriteFile(filepath.Join(g.mounts["memory"], "cgroup.subtree_control"), []byte("+memory +pids +cpu"), 0)
	}
	return nil
}

// Quota is what a VMM's process may use, the guest included.
type Quota struct {
	Memory int64
	CPUs   int
}

// maxThreads is far above the handful that a VMM runs, and its pool for disk reads.
const maxThreads = 256

// settings returns the quota as FILE=VALUE pairs.
func (g *Cgroups) settings(quota Quota) []string {
	const period = 100_000 // microseconds; the kernel's default
	memory, cpu := "memory.max=%d", "cpu.max=%d"
	if g.Version == 1 {
		memory, cpu = "memory.limit_in_bytes=%d", "cpu.cfs_quota_us=%d"
	}
	return []string{fmt.Sprintf(memory, quota.Memory), fmt.Sprintf("pids.max=%d", maxThreads), fmt.Sprintf(cpu, quota.CPUs*period)}
}

// Limit puts the started process in a cgroup of its own.
func (c *Cell) Limit(g *Cgroups, quota Quota) error {
	for _, dir := range g.folders(c.ID) {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	for _, setting := range g.settings(quota) {
		file, value, _ := strings.Cut(setting, "=")
		controller, _, _ := strings.Cut(file, ".")
		if err := os.WriteFile(filepath.Join(g.mounts[controller], c.ID, file), []byte(value), 0); err != nil {
			return err
		}
	}
	for _, dir := range g.folders(c.ID) {
		if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(strconv.Itoa(c.PID())), 0); err != nil {
			return err
		}
	}
	return nil
}

// removeCgroup kills what is in a cell's cgroup, if it has one, and removes it.
func removeCgroup(id string) error {
	g, err := HostCgroups()
	if err != nil {
		return nil
	}
	deadline := time.Now().Add(30 * time.Second)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if err := cgroup.Remove(g.folders(id)...); !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}
