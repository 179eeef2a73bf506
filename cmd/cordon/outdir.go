package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/pathname"
	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
)

func outDirFlags(usage string, more ...cli.Flag) []cli.Flag {
	return append(more, &cli.PathFlag{Name: "out-dir", Usage: usage},
		&cli.BoolFlag{Name: "force", Usage: "let --out-dir replace a file that has other content"})
}

// outDir is the folder of --out-dir. What goes there comes from a sandbox, and so may its names.
type outDir struct {
	path  string
	root  *os.Root
	force bool
	// own holds the real paths of Cordon's own folders, folded.
	own []string
}

// underGit matches a folded path through .git, also as Windows may spell that. Git runs what it finds there.
var underGit = regexp.MustCompile(`(^|/)(\.git|git~\d+)[. ]*($|[/:])`)

// openOutDir makes the folder, so that a bad one is known before anything runs. With no --out-dir it returns nil.
func openOutDir(c *cli.Context) (*outDir, error) {
	dir := &outDir{path: c.Path("out-dir"), force: c.Bool("force")}
	if dir.path == "" {
		return nil, nil
	}
	if underGit.MatchString(pathname.Fold(resolved(dir.path))) {
		return nil, runtime.Errorf(runtime.ErrDenied, "%s is under .git, where no sandbox's output goes: name another --out-dir", dir.path)
	}
	for _, own := range []string{xdg.Config(), xdg.Data(), xdg.State(), xdg.Cache()} {
		dir.own = append(dir.own, pathname.Fold(resolved(own)))
	}
	err := os.MkdirAll(dir.path, 0o777)
	if err == nil {
		dir.root, err = os.OpenRoot(dir.path)
	}
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "--out-dir: %w", err)
	}
	return dir, nil
}

// resolved returns the real path that a folder has, or will have once it is made.
func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		if here, err := os.Getwd(); err == nil && !filepath.IsAbs(real) {
			return filepath.Join(resolved(here), real)
		}
		return real
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

func (d *outDir) close() {
	if d != nil {
		_ = d.root.Close()
	}
}

// save writes a file whole, or not at all. name is relative, with slashes.
func (d *outDir) save(name string, data []byte) error {
	name = filepath.FromSlash(name)
	refuse := func(code runtime.ErrorCode, why any) error {
		return runtime.Errorf(code, "%s is not written: %v", filepath.Join(d.path, name), why)
	}
	if underGit.MatchString(pathname.Fold(name)) {
		return refuse(runtime.ErrDenied, "no sandbox's output goes under .git")
	}
	target := pathname.Fold(resolved(filepath.Join(d.path, name)))
	for _, own := range d.own {
		if pathname.Within(own, target) {
			return refuse(runtime.ErrDenied, "no sandbox's output goes into Cordon's own folders, where it could grant or approve")
		}
	}
	for part := name; part != "."; part = filepath.Dir(part) {
		if info, err := d.root.Lstat(part); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			return refuse(runtime.ErrDenied, part+" is a link or a device, so remove it or name another --out-dir")
		}
	}
	old, err := d.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err = d.root.MkdirAll(filepath.Dir(name), 0o777); err == nil {
			err = atomicfile.CreateIn(d.root, name, data)
		}
	case err != nil:
	case old.IsDir():
		return refuse(runtime.ErrInvalidInput, "a folder has that name, so name another --out-dir")
	case old.Size() == int64(len(data)) && d.holds(name, data):
	case !d.force:
		return refuse(runtime.ErrInvalidInput, "it exists with other content, so pass --force to replace it, or name another --out-dir")
	default:
		err = atomicfile.WriteIn(d.root, name, data, old.Mode().Perm())
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return refuse(runtime.ErrToolFailed, err)
	}
	return nil
}

func (d *outDir) holds(name string, data []byte) bool {
	old, err := d.root.ReadFile(name)
	return err == nil && bytes.Equal(old, data)
}
