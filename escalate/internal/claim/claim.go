// Package claim makes folders that stand for what a process has on the host. The owner keeps its folder
// locked, and the kernel drops the lock however the owner ends. Whoever then gets the lock may remove
// it all, which is how a killed Cordon is cleaned up after and a living one is left alone.
package claim

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/internal/filelock"
)

// Scheme says how folders are named and locked. Releases that run side by side must agree on it.
type Scheme struct {
	// A name is Prefix and then Random letters and digits.
	Prefix string
	Random int
	// LockFile is the lock in each folder and in their parent. Without one the folders themselves are locked.
	LockFile string
}

// Claim is a locked folder, private to the user. Its ID is its name, and is unique on the host.
type Claim struct {
	ID, Dir string
	*filelock.Lock
}

// New makes a folder under parent.
func (s Scheme) New(parent string) (c Claim, err error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return c, err
	}
	// Between making the folder and locking it, it looks abandoned: keep sweeps out.
	gate, err := filelock.Block(parent + "/" + s.LockFile)
	if err != nil {
		return c, err
	}
	defer gate.Release()
	id := s.Prefix + strings.ToLower(rand.Text()[:s.Random])
	if err := os.Mkdir(filepath.Join(parent, id), 0o700); err != nil {
		return c, err
	}
	return s.take(parent, id)
}

// Abandoned claims the folders under parent whose owners are dead.
func (s Scheme) Abandoned(parent string) (claims []Claim, err error) {
	gate, err := filelock.Block(parent + "/" + s.LockFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer gate.Release()
	paths, err := fs.Glob(os.DirFS(parent), s.Prefix+strings.Repeat("[a-z2-7]", s.Random))
	for _, id := range paths {
		if c, err := s.take(parent, id); err == nil {
			claims = append(claims, c)
		}
	}
	return claims, err
}

func (s Scheme) take(parent, id string) (Claim, error) {
	dir := filepath.Join(parent, id)
	lock, err := filelock.Try(dir + "/" + s.LockFile)
	return Claim{id, dir, lock}, err
}
