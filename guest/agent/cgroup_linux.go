package agent

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// cgroup holds the tool's processes. A nil cgroup stands for limits that the host applies.
type cgroup struct {
	dir   *os.File
	files map[string]int
	// kills is the count of those killed for memory, when outOfMemory last looked.
	kills int64
}

func openCgroup(path string) (*cgroup, error) {
	if path == "" {
		return nil, nil
	}
	dir, err := os.Open(path)
	return &cgroup{dir: dir, files: map[string]int{}}, err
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
func (g *cgroup) members() (pids []int, known bool) {
	list, err := g.text("cgroup.procs")
	for field := range strings.FieldsSeq(list) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids, err == nil
}

// read returns the number after prefix on a line of the file, or 0.
func (g *cgroup) read(name, prefix string) int64 {
	text, _ := g.text(name)
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			n, _ := strconv.ParseInt(strings.TrimSpace(rest), 10, 64)
			return n
		}
	}
	return 0
}

// text reads one of the cgroup's files, and keeps it open: opening costs an emulated guest more than a short cell does.
func (g *cgroup) text(name string) (_ string, err error) {
	if g == nil {
		return "", os.ErrNotExist
	}
	fd, open := g.files[name]
	if !open {
		if fd, err = unix.Openat(int(g.dir.Fd()), name, unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
			return "", err
		}
		g.files[name] = fd
	}
	var text []byte
	for buffer := make([]byte, 512); ; {
		n, err := unix.Pread(fd, buffer, int64(len(text)))
		if text = append(text, buffer[:max(n, 0)]...); n < len(buffer) {
			return string(text), err
		}
	}
}
