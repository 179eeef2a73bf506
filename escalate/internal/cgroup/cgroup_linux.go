// Package cgroup removes the cgroups of sandboxes, with whatever is left in them.
package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Remove removes those of the cgroups that exist. It kills the processes of one that still has any, and
// fails with [unix.EBUSY]: a later try finds them gone.
func Remove(dirs ...string) (failures error) {
	for _, dir := range dirs {
		err := unix.Rmdir(dir)
		if _, absent := os.Stat(dir); err == nil || absent != nil {
			continue
		}
		failures = errors.Join(failures, &os.PathError{Op: "rmdir", Path: dir, Err: err})
		for _, pid := range members(dir) {
			// The handle is a pidfd. Looking again after taking it rules out a reused id.
			if process, err := os.FindProcess(pid); err == nil {
				if slices.Contains(members(dir), pid) {
					_ = process.Kill()
				}
				_ = process.Release()
			}
		}
	}
	return failures
}

func members(dir string) (pids []int) {
	list, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
	for field := range strings.FieldsSeq(string(list)) {
		// A process of another PID namespace is listed as 0.
		if pid, err := strconv.Atoi(field); err == nil && pid > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}
