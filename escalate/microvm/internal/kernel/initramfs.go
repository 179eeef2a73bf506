package kernel

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/guest/agent/vm/handshake"
)

// WriteInitramfs writes the archive that the kernel unpacks at boot: the guest binary as /init, the
// kernel's modules, and the guest's settings.
func (k *Kernel) WriteInitramfs(path string, init []byte, settings handshake.Settings) error {
	var archive cpio
	archive.add("init", 0o100755, init)
	for _, name := range k.Modules {
		data, err := os.ReadFile(filepath.Join(k.dir, name))
		if err != nil {
			return err
		}
		archive.add(name, 0o100600, data)
	}
	settings.Modules = k.Modules
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	archive.add(handshake.SettingsFile, 0o100600, encoded)
	archive.add("TRAILER!!!", 0, nil)
	return writeReadable(path, archive)
}

// cpio is an archive in the "newc" format. It is not compressed: the guest would pay to unpack it.
type cpio []byte

func (c *cpio) add(name string, mode int, data []byte) {
	// inode, mode, uid, gid, links, time, size, four device numbers, the name's size, checksum
	*c = append(*c, "070701"...)
	for _, field := range []int{len(*c), mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0} {
		*c = fmt.Appendf(*c, "%08X", field)
	}
	c.appendPadded(append([]byte(name), 0))
	c.appendPadded(data)
}

func (c *cpio) appendPadded(data []byte) {
	*c = append(*c, data...)
	*c = append(*c, make([]byte, -len(*c)&3)...)
}
