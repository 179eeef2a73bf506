package agent

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/omitted"
	"github.com/cordon/cordon/guest/wire"
)

// collector sends the regular files of the output folder. It runs when the tool has no process left,
// so nothing changes under it.
type collector struct {
	*call
	root  string
	files int
	bytes int64
	// skipped counts the warnings.
	skipped int
	omitted.Files
}

func (c *call) sendOutputs(root string) {
	collect := &collector{call: c, root: root}
	collect.folder(".")
	c.reportLost(collect.Lost())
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
		} else if path.Join(workDir, entry.Name()) != languages[c.Command.Language].script {
			names = append(names, entry.Name())
		}
	}
	if warning := omitted.Leftovers(names); warning != "" {
		c.warn("%s", warning)
	}
}

func (c *collector) folder(name string) {
	entries, err := os.ReadDir(path.Join(c.root, name))
	if errors.Is(err, fs.ErrPermission) && os.Chmod(path.Join(c.root, name), 0o700) == nil {
		entries, err = os.ReadDir(path.Join(c.root, name))
	}
	if err != nil {
		c.Add(name, "it cannot be read")
	}
	for _, entry := range entries {
		c.entry(path.Join(name, entry.Name()), entry)
	}
}

func (c *collector) entry(name string, entry fs.DirEntry) {
	info, err := entry.Info()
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
	if info.Mode()&0o400 == 0 {
		_ = os.Chmod(path.Join(c.root, name), 0o400)
	}
	file, err := os.OpenFile(path.Join(c.root, name), os.O_RDONLY|syscall.O_NOFOLLOW, 0)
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
