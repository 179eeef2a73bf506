package agent

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/omitted"
	"github.com/cordon/cordon/guest/wire"
)

// collector sends the regular files of the output folder. In a session the tool's processes may change
// the folder meanwhile, so nothing is opened except through root.
type collector struct {
	*call
	root *os.Root
	// known has the files that earlier calls have dealt with, and found those that are there now.
	known, found versions
	files        int
	bytes        int64
	// skipped counts the warnings.
	skipped int
	omitted.Files
}

// versions tell, by name, whether a file has changed.
type versions map[string]version

type version struct {
	inode   uint64
	size    int64
	changed syscall.Timespec
}

func (c *call) sendOutputs(dir string) {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrPermission) && os.Chmod(dir, 0o700) == nil {
		root, err = os.OpenRoot(dir)
	}
	if err != nil {
		var lost omitted.Files
		lost.Add(".", "it cannot be read")
		c.reportLost(lost.Lost())
		return
	}
	defer root.Close()
	c.sendFolder(root, nil)
}

// sendFolder sends the files that are not among the known, and returns them all.
func (c *call) sendFolder(root *os.Root, known versions) versions {
	collect := &collector{call: c, root: root, known: known, found: versions{}}
	collect.folder(".")
	c.reportLost(collect.Lost())
	return collect.found
}

func (c *call) reportLost(why string) {
	if why != "" {
		_ = c.send(channel.Lost, []byte(why))
	}
}

// nameLeftovers warns of what the tool wrote to its working folder.
func (c *call) nameLeftovers() {
	entries, _ := os.ReadDir(workDir)
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name()+"/")
		} else if !slices.Contains(languages[c.Command.Language].scripts, path.Join(workDir, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	if warning := omitted.Leftovers(names); warning != "" {
		c.warn("%s", warning)
	}
}

func (c *collector) folder(name string) {
	dir, err := c.open(name, syscall.O_DIRECTORY)
	var names []string
	if err == nil {
		names, err = dir.Readdirnames(0)
		_ = dir.Close()
	}
	if err != nil {
		c.Add(name, "it cannot be read")
	}
	slices.Sort(names)
	for _, entry := range names {
		c.entry(path.Join(name, entry))
	}
}

// open gets past the tool's modes, and does not wait at a pipe.
func (c *collector) open(name string, flag int) (*os.File, error) {
	file, err := c.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|flag, 0)
	if errors.Is(err, fs.ErrPermission) && c.root.Chmod(name, 0o700) == nil {
		return c.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|flag, 0)
	}
	return file, err
}

func (c *collector) entry(name string) {
	info, err := c.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return
	} else if err == nil && (!info.IsDir() || wire.CheckName(name) != nil) {
		stat := info.Sys().(*syscall.Stat_t)
		if c.found[name] = (version{stat.Ino, stat.Size, stat.Ctim}); c.found[name] == c.known[name] {
			return
		}
	}
	switch {
	case wire.CheckName(name) != nil:
		c.BadName(name)
	case err != nil:
		c.Add(name, "it cannot be read")
	case info.IsDir():
		c.folder(name)
	case info.Mode()&fs.ModeSymlink != 0:
		c.skip(name, "it is a link, so write a copy instead")
	case !info.Mode().IsRegular():
		c.skip(name, "it is a device, a pipe or a socket")
	case info.Sys().(*syscall.Stat_t).Nlink > 1:
		c.Add(name, "it is a hard link, so write a copy instead")
	case c.files == c.limits.Files:
		c.TooMany(name, c.limits.Files)
	case info.Size() > c.limits.Disk-c.bytes:
		c.Add(name, "the files together would be larger than limits.disk")
	default:
		c.file(name, info)
	}
}

func (c *collector) file(name string, info fs.FileInfo) {
	file, err := c.open(name, 0)
	if err != nil {
		c.Add(name, "it cannot be read")
		return
	}
	defer file.Close()
	c.files, c.bytes = c.files+1, c.bytes+info.Size()
	_ = c.send(wire.File, []byte(name))
	buffer := make([]byte, min(info.Size(), pieceSize))
	for left := info.Size(); left > 0; {
		n, err := io.ReadFull(file, buffer[:min(left, int64(len(buffer)))])
		if err != nil || c.send(wire.Data, buffer[:n]) != nil {
			c.Add(name, "it broke off")
			return
		}
		left -= int64(n)
	}
}

func (c *collector) skip(name, why string) {
	if c.skipped++; c.skipped <= wire.MaxWarnings+1 {
		c.warn("the output %.200q was left out: %s", name, why)
	}
}
