package oci

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/escalate/internal/cgroup"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroupV2 reports whether the controllers are in the unified hierarchy. A host with both has them in v1.
var cgroupV2 = sync.OnceValue(func() bool {
	var stat unix.Statfs_t
	return unix.Statfs(cgroupRoot, &stat) == nil && stat.Type == unix.CGROUP2_SUPER_MAGIC
})

// missingControllers lists the controllers that the limits need and the host lacks.
func missingControllers() []string {
	unified, _ := os.ReadFile(cgroupRoot + "/cgroup.controllers")
	return slices.DeleteFunc([]string{"memory", "cpu", "pids"}, func(name string) bool {
		return slices.Contains(strings.Fields(string(unified)), name) || !cgroupV2() && exists(filepath.Join(cgroupRoot, name, "tasks"))
	})
}

// swapAccounted reports whether a cgroup's swap can be limited.
var swapAccounted = sync.OnceValue(func() bool {
	if !cgroupV2() {
		return exists(cgroupRoot + "/memory/memory.memsw.limit_in_bytes")
	}
	// The root cgroup has no limits, so the file is looked for below it.
	children, _ := filepath.Glob(cgroupRoot + "/*/memory.swap.max")
	accounted, _ := filepath.Glob(cgroupRoot + "/*/memory.max")
	return len(children) > 0 || len(accounted) == 0 && exists("/proc/swaps")
})

func readMemoryFile(id, v1, v2 string) string {
	path := filepath.Join(cgroupRoot, "memory", id, v1)
	if cgroupV2() {
		path = filepath.Join(cgroupRoot, id, v2)
	}
	data, _ := os.ReadFile(path)
	return string(data)
}

// MemoryKills implements [lease.Machine].
func (c *container) MemoryKills() (kills int64) {
	_, count, _ := strings.Cut(readMemoryFile(c.id, "memory.oom_control", "memory.events"), "\noom_kill ")
	_, _ = fmt.Sscan(count, &kills)
	return kills
}

// PeakMemory is the most that the whole sandbox has used, or 0 on a kernel that does not say.
func (c *container) PeakMemory() int64 {
	peak, _ := strconv.ParseInt(strings.TrimSpace(readMemoryFile(c.id, "memory.max_usage_in_bytes", "memory.peak")), 10, 64)
	return peak
}

// removeCgroups tries to remove the cgroups, in every hierarchy, whose names match the pattern. It kills
// what is in them, and reports whether none is left.
func removeCgroups(pattern string) bool {
	if !cgroupV2() {
		pattern = "*/" + pattern
	}
	dirs, _ := filepath.Glob(cgroupRoot + "/" + pattern)
	return cgroup.Remove(dirs...) == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
