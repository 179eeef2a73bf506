// Package atomicfile writes files that appear whole.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write leaves either the old content at path or all of the new, with exactly that mode.
func Write(path string, data []byte, mode fs.FileMode) error {
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return WriteIn(folder, filepath.Base(path), data, mode)
}

// WriteIn is Write for a name under a folder.
func WriteIn(folder *os.Root, name string, data []byte, mode fs.FileMode) error {
	return write(folder, name, data, 0o600, func(draft *os.File) error { return errors.Join(draft.Chmod(mode), draft.Sync()) })
}

// CreateIn writes a new file, with the mode that the umask leaves. No old content is at stake, so it
// does not wait for the disk.
func CreateIn(folder *os.Root, name string, data []byte) error {
	return write(folder, name, data, 0o666, func(*os.File) error { return nil })
}

func write(folder *os.Root, name string, data []byte, mode fs.FileMode, finish func(*os.File) error) error {
	draft := filepath.Join(filepath.Dir(name), ".cordon-"+rand.Text())
	file, err := folder.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = finish(file)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = folder.Rename(draft, name)
	}
	if err != nil {
		_ = folder.Remove(draft)
	}
	return err
}
