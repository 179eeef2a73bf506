package agent

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/cordon/cordon/guest/wire"
)

// collector sends the regular files of the output folder. It runs when the tool has no process left,
// so nothing changes under it.
type collector struct {
	*call
	root  string
	files int
	bytes int64
	// skipped counts the warnings, and extra the files past the limit.
	skipped, extra int
}

func (c *call) sendOutputs(root string) {
	collect := &collector{call: c, root: root}
	collect.folder(".")
	if collect.extra > 0 {
		c.warn("%d more output files were left out: the limit is %d (limits.files), so pack them into an archive", collect.extra, c.Limits.Files)
	}
}

func (c *collector) folder(name string) {
	entries, err := os.ReadDir(path.Join(c.root, name))
	if errors.Is(err, fs.ErrPermission) && os.Chmod(path.Join(c.root, name), 0o700) == nil {
		entries, err = os.ReadDir(path.Join(c.root, name))
	}
	if err != nil {
		c.skip(name, "it cannot be read")
	}
	for _, entry := range entries {
		c.entry(path.Join(name, entry.Name()), entry)
	}
}

func (c *collector) entry(name string, entry fs.DirEntry) {
	info, err := entry.Info()
	switch {
	case wire.CheckName(name) != nil:
		c.skip(name, "its name is too long, is not UTF-8, or holds a backslash or a control character")
	case err != nil:
		c.skip(name, "it cannot be read")
	case info.IsDir():
		c.folder(name)
	case info.Mode()&fs.ModeSymlink != 0 || info.Sys().(*syscall.Stat_t).Nlink > 1:
		c.skip(name, "it is a link, so write a copy instead")
	case !info.Mode().IsRegular():
		c.skip(name, "it is a device, a pipe or a socket")
	case c.files == c.Limits.Files:
		c.extra++
	case info.Size() > c.Limits.Disk-c.bytes:
		c.skip(name, "the output files together would be larger than limits.disk")
	default:
		c.file(name, info)
	}
}

func (c *collector) file(name string, info fs.FileInfo) {
	if info.Mode()&0o400 == 0 {
		_ = os.Chmod(path.Join(c.root, name), 0o400)
	}
	file, err := os.OpenFile(path.Join(c.root, name), os.O_RDONLY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		c.skip(name, "it cannot be read")
		return
	}
	defer file.Close()
	c.files, c.bytes = c.files+1, c.bytes+info.Size()
	_ = c.mux.Send(wire.File, []byte(name))
	buffer := make([]byte, min(info.Size(), 256<<10))
	for left := info.Size(); left > 0; {
		n, err := io.ReadFull(file, buffer[:min(left, int64(len(buffer)))])
		if err != nil || c.mux.Send(wire.Data, buffer[:n]) != nil {
			c.warn("the output file %q is incomplete", name)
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
