package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// Limits on one image, over all of its layers.
const (
	maxImageSize = 32 * runtime.GiB
	maxEntries   = 2_000_000
	// maxLinkHops is Linux's own limit on the symbolic links in one path.
	maxLinkHops = 40
	maxPathSize = 4096
)

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

// unpacker applies OCI layers to a folder. It resolves links as the sandbox will, with the folder
// as "/", and touches files only through an [os.Root], so that a mistake in that cannot escape either.
type unpacker struct {
	root *os.Root
	// forRoot is set for an image that expects to run as root.
	forRoot bool
	size    runtime.Size
	entries int
	// fresh holds the current layer's paths and their parents, which its own whiteouts spare.
	fresh map[string]bool
}

func (u *unpacker) apply(ctx context.Context, layer io.Reader) error {
	u.fresh = map[string]bool{}
	reader := tar.NewReader(layer)
	for ctx.Err() == nil {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if u.entries++; u.entries > maxEntries {
			return fmt.Errorf("the image has more than %d files: use a smaller one", maxEntries)
		}
		if runtime.Size(header.Size) > maxImageSize-u.size {
			return fmt.Errorf("the image unpacks to more than %s: use a smaller one", maxImageSize)
		}
		u.size += runtime.Size(max(header.Size, 0))
		if err := u.entry(header, reader); err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
	}
	return ctx.Err()
}

func (u *unpacker) entry(header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	name, err := u.locate(header.Name)
	if err != nil || name == "." {
		return err
	}
	dir, base := path.Dir(name), path.Base(name)
	if hidden, ok := strings.CutPrefix(base, whiteoutPrefix); ok {
		if base == opaqueMarker {
			return u.hideChildren(dir)
		}
		if hidden == "" || hidden == "." || hidden == ".." {
			return errors.New("the whiteout names no file")
		}
		return u.hide(path.Join(dir, hidden))
	}

	if err := u.makeParents(dir); err != nil {
		return err
	}
	for parent := name; parent != "."; parent = path.Dir(parent) {
		u.fresh[parent] = true
	}
	old, err := u.root.Lstat(name)
	if err == nil && old.IsDir() && header.Typeflag == tar.TypeDir {
		return u.root.Chmod(name, u.permissions(header))
	}
	if err == nil {
		if err := u.root.RemoveAll(name); err != nil {
			return err
		}
		if old.IsDir() {
			u.forget(name)
		}
	}
	return u.create(name, header, content)
}

// makeParents makes the folders that a layer leaves out, open to all whatever the umask.
func (u *unpacker) makeParents(dir string) error {
	if u.fresh[dir] {
		return nil
	}
	if _, err := u.root.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := u.makeParents(path.Dir(dir)); err != nil {
		return err
	}
	if err := u.root.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return u.root.Chmod(dir, 0o755)
}

// forget drops what the layer had put below a folder that it then replaced.
func (u *unpacker) forget(dir string) {
	for name := range u.fresh {
		if strings.HasPrefix(name, dir+"/") {
			delete(u.fresh, name)
		}
	}
}

// create makes a folder, a link or a regular file. It skips devices and pipes.
func (u *unpacker) create(name string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		if err := u.root.Mkdir(name, 0o700); err != nil {
			return err
		}
		return u.root.Chmod(name, u.permissions(header))
	case tar.TypeSymlink:
		return u.root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		target, err := u.locate(header.Linkname)
		if err != nil {
			return err
		}
		return u.root.Link(target, name)
	case tar.TypeReg, tar.TypeGNUSparse:
		file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		if err := errors.Join(err, file.Chmod(u.permissions(header)), file.Close()); err != nil {
			return err
		}
		// Python trusts its bytecode only while the source keeps its time.
		return u.root.Chtimes(name, header.ModTime, header.ModTime)
	}
	return nil
}

// permissions returns an entry's mode without setuid and setgid. Every file comes to belong to
// root and no tool runs as root, so what the image's own user could read or run is opened to all.
func (u *unpacker) permissions(header *tar.Header) fs.FileMode {
	mode := fs.FileMode(header.Mode) & fs.ModePerm
	if header.Uid != 0 || u.forRoot {
		mode |= mode>>3&0o050 | mode>>6&0o005
	}
	if header.Typeflag != tar.TypeDir {
		return mode | 0o400
	}
	if header.Mode&0o1000 != 0 {
		mode |= fs.ModeSticky
	}
	return mode | 0o700
}

// hide removes what lower layers have at name.
func (u *unpacker) hide(name string) error {
	if !u.fresh[name] {
		if _, err := u.root.Lstat(name); err != nil {
			return nil //nolint:nilerr // There is nothing to hide.
		}
		return u.root.RemoveAll(name)
	}
	return u.hideChildren(name)
}

func (u *unpacker) hideChildren(dir string) error {
	if info, err := u.root.Lstat(dir); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // There is nothing to hide.
	}
	folder, err := u.root.Open(dir)
	if err != nil {
		return err
	}
	children, err := folder.Readdirnames(0)
	if err := errors.Join(err, folder.Close()); err != nil {
		return err
	}
	for _, child := range children {
		if err := u.hide(path.Join(dir, child)); err != nil {
			return err
		}
	}
	return nil
}

// locate returns an entry's path below the root, with the links among its parents resolved.
func (u *unpacker) locate(name string) (string, error) {
	if len(name) > maxPathSize {
		return "", fmt.Errorf("the path is longer than %d bytes", maxPathSize)
	}
	name = path.Clean(strings.TrimLeft(name, "/"))
	if name == ".." || strings.HasPrefix(name, "../") {
		return "", errors.New("the path leads out of the image")
	}
	resolved, pending := ".", strings.Split(path.Dir(name), "/")
	for hops := 0; len(pending) > 0; {
		// Joining below "/" stops ".." at the top, as the kernel does.
		next := path.Join(".", path.Join("/", resolved, pending[0]))
		pending = pending[1:]
		target, err := u.root.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		if hops++; hops > maxLinkHops {
			return "", errors.New("too many levels of symbolic links")
		}
		if path.IsAbs(target) {
			resolved = "."
		}
		pending = append(strings.Split(target, "/"), pending...)
	}
	return path.Join(resolved, path.Base(name)), nil
}
