package agent

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// cgroup holds the tool's processes. A nil cgroup stands for limits that the host applies.
type cgroup struct {
	dir *os.File
	// kills is the count of those killed for memory, when outOfMemory last looked.
	kills int64
}

func openCgroup(path string) (*cgroup, error) {
	if path == "" {
		return nil, nil
	}
	dir, err := os.Open(path)
	return &cgroup{dir: dir}, err
}

func (g *cgroup) limit(limits Limits) error {
	if g == nil {
		return nil
	}
	if err := g.write("memory.max", limits.Memory); err != nil {
		return err
	}
	return g.write("pids.max", int64(limits.Processes))
}

func (g *cgroup) write(name string, value int64) error {
	return os.WriteFile(filepath.Join(g.dir.Name(), name), strconv.AppendInt(nil, value, 10), 0)
}

// outOfMemory reports whether the kernel has killed one of the tool's processes for memory, since it was last asked.
func (g *cgroup) outOfMemory() bool {
	if g == nil {
		return false
	}
	before := g.kills
	g.kills = g.read("memory.events", "oom_kill ")
	return g.kills > before
}

func (g *cgroup) peakMemory() int64 { return g.read("memory.peak", "") }

// members lists the ids of the processes, if it can.
func (g *cgroup) members() (pids []string, known bool) {
	if g == nil {
		return nil, false
	}
	list, err := os.ReadFile(filepath.Join(g.dir.Name(), "cgroup.procs"))
	return strings.Fields(string(list)), err == nil
}

// read returns the number after prefix on a line of the file, or 0.
func (g *cgroup) read(name, prefix string) int64 {
	if g == nil {
		return 0
	}
	text, _ := os.ReadFile(filepath.Join(g.dir.Name(), name))
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			n, _ := strconv.ParseInt(strings.TrimSpace(rest), 10, 64)
			return n
		}
	}
	return 0
}
