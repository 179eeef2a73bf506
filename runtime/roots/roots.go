// Package roots is the only way from a tool's path argument to a host file. It confines reads to the
// folders that the operator named, keeps credentials back, and labels each file with its origin.
package roots

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/cordon/cordon/internal/credential"
	"github.com/cordon/cordon/runtime"
)

// Root is a folder that tools may read under.
type Root struct {
	Path   string
	Origin runtime.Origin
}

// Roots is a set of open roots. It is safe for concurrent use. Nil is the empty set.
type Roots struct {
	// labels has the roots, and then those of other sets, which open nothing.
	roots, labels []*root
	// Setting, when set, names these roots in advice, in place of the flag.
	Setting     string
	credentials credential.List
}

type root struct {
	// Root holds the real path, and the origin after nesting.
	Root
	// given is the absolute path by which the operator named it.
	given string
	last  atomic.Pointer[folder]
	links atomic.Pointer[dotLinks]
}

// folder is what a root's path led to. The handle keeps its identity from passing to another folder.
type folder struct {
	path   string
	handle *os.Root
	info   fs.FileInfo
}

// current returns the folder at the root's path, or nil while there is none. A root may be deleted and
// made again, as by a new clone. A link in its place, or in that of a folder above it, does not count.
func (r *root) current() *folder {
	last := r.last.Load()
	if info, err := os.Lstat(r.Path); err == nil && os.SameFile(info, last.info) {
		return last
	}
	next, err := openFolder(r.Path)
	if err != nil {
		return nil
	}
	if next.path != r.Path {
		_ = next.handle.Close()
		return nil
	}
	// Calls under way may hold the last handle, so the collector closes it.
	r.last.Store(next)
	return next
}

// Open opens the roots. A root inside a less trusted one takes that one's label.
func Open(list ...Root) (*Roots, error) {
	r := &Roots{}
	for _, given := range list {
		opened, err := openFolder(given.Path)
		if err != nil {
			_ = r.Close()
			return nil, runtime.Errorf(runtime.ErrInvalidInput, "the root %s cannot be opened: %w", given.Path, cause(err))
		}
		added := &root{Root: Root{opened.path, given.Origin}}
		added.given, _ = filepath.Abs(given.Path) // openFolder has done the same.
		added.last.Store(opened)
		r.roots, r.labels = append(r.roots, added), append(r.labels, added)
	}
	for _, root := range r.roots {
		if place, err := r.walk(root.Path); err == nil {
			root.Origin = max(root.Origin, place.Origin)
		}
	}
	return r, nil
}

// ShareLabels makes a folder that is external in any of the sets external in all. Call it before they are in use.
func ShareLabels(sets ...*Roots) {
	for _, r := range sets {
		for _, other := range sets {
			for _, root := range other.all() {
				if r != nil && root.Origin != runtime.Internal && !slices.Contains(r.labels, root) {
					r.labels = append(r.labels, root)
				}
			}
		}
	}
}

func openFolder(path string) (*folder, error) {
	if path == "" {
		return nil, errors.New("its path is empty")
	}
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, err
	}
	// Opening a FIFO would block.
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, errors.New("it is not a folder")
	}
	handle, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	info, err := handle.Stat(".")
	if err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	return &folder{path, handle, info}, nil
}

// Close releases the roots.
func (r *Roots) Close() error {
	var errs []error
	for _, root := range r.all() {
		errs = append(errs, root.last.Load().handle.Close())
	}
	return errors.Join(errs...)
}

func (r *Roots) all() []*root {
	if r == nil {
		return nil
	}
	return r.roots
}

// List returns the roots, by their real paths.
func (r *Roots) List() []Root {
	var list []Root
	for _, root := range r.all() {
		list = append(list, root.Root)
	}
	return list
}

// File returns a regular file of at most limit bytes, as [Unread] does.
func (p *Place) File(limit runtime.Size) (runtime.File, error) {
	if p.IsDir() {
		return runtime.File{}, runtime.Errorf(runtime.ErrInvalidInput, "%s is a folder: name a file in it", p.given)
	}
	file, err := Unread(p.given, func() (*os.File, error) {
		file, err := p.open()
		// An editor may have saved a new file in its place while the call waited.
		if err != nil {
			if now, missing := p.roots.Find(p.given); missing == nil && now.Path() == p.Path() && now.Origin <= p.Origin && !now.IsDir() {
				return now.open()
			}
		}
		return file, err
	}, limit)
	file.Origin = p.Origin
	return file, err
}

// open refuses a file that was swapped since the walk, so that its label and type still hold.
func (p *Place) open() (*os.File, error) {
	// O_NONBLOCK keeps a FIFO that has just taken the file's place from blocking the call.
	file, err := p.root.handle.OpenFile(p.Relative, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, pathError(p.given, err)
	}
	info, err := file.Stat()
	if err != nil || !os.SameFile(info, p.info) || info.Mode().Type() != p.info.Mode().Type() {
		_ = file.Close()
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%s changed while it was being opened: try again", p.given)
	}
	if kernel, err := ofKernel(file); kernel || err != nil {
		_ = file.Close()
		if err != nil {
			return nil, pathError(p.given, err)
		}
		return nil, runtime.Errorf(runtime.ErrDenied, "%s is part of /proc or /sys: only regular files and folders are read", p.given)
	}
	return file, nil
}

func pathError(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return runtime.Errorf(runtime.ErrInvalidInput, "%s does not exist: pass a folder's path to list what it holds", path).Because(fs.ErrNotExist)
	case errors.Is(err, fs.ErrPermission):
		return runtime.Errorf(runtime.ErrDenied, "Cordon's user may not read %s: change its permissions", path)
	}
	return runtime.Errorf(runtime.ErrInvalidInput, "%s cannot be read: %w", path, cause(err))
}

// cause drops the system call and the path that an [fs.PathError] repeats.
func cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
