package cell

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Cell is one VM's place on the host. Its owner holds a lock on the folder, which the kernel drops
// however the owner ends: that is how a sweep tells a dead Cordon's cells from a live one's.
type Cell struct {
	// ID names the folder and the cgroup. It is unique on the host.
	ID string
	// Dir is private to the user who runs Cordon.
	Dir string

	lock    *os.File
	process *process
	closers []io.Closer
	once    sync.Once
	err     error
}

var idPattern = regexp.MustCompile(`^cordon-vm-[a-z2-7]{16}$`)

// New makes a cell under parent.
func New(parent string) (*Cell, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	// Between making the folder and locking it, it looks abandoned: keep sweeps out.
	gate, err := lockFolder(parent, unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer unlock(gate)
	id := "cordon-vm-" + strings.ToLower(rand.Text()[:16])
	c := &Cell{ID: id, Dir: filepath.Join(parent, id)}
	if err := os.Mkdir(c.Dir, 0o700); err != nil {
		return nil, err
	}
	if c.lock, err = lockFolder(c.Dir, unix.LOCK_EX); err != nil {
		return nil, errors.Join(err, os.Remove(c.Dir))
	}
	return c, nil
}

func lockFolder(path string, how int) (*os.File, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for {
		if err = unix.Flock(int(folder.Fd()), how); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	if err != nil {
		_ = folder.Close()
		return nil, &os.PathError{Op: "flock", Path: path, Err: err}
	}
	return folder, nil
}

// unlock is explicit because a child that has forked but not yet executed shares the descriptor.
func unlock(folder *os.File) {
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_UN)
	_ = folder.Close()
}

// SocketPath returns a name for a socket under Dir that fits a socket address, however long Dir is.
// It is valid in this process, until Close.
func (c *Cell) SocketPath(name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", c.lock.Fd(), name)
}

// Own has Close close something too.
func (c *Cell) Own(closer io.Closer) { c.closers = append(c.closers, closer) }

// Close kills the process and frees the rest. It is safe after a partial start, and to repeat.
func (c *Cell) Close() error {
	c.once.Do(func() {
		c.Kill()
		for _, closer := range c.closers {
			_ = closer.Close()
		}
		// The folder goes last: while it exists, a sweep can finish the job.
		if c.err = removeCgroup(c.ID); c.err == nil {
			c.err = os.RemoveAll(c.Dir)
		}
		unlock(c.lock)
	})
	return c.err
}

// Sweep frees the cells under parent whose owners are dead, with any process still in them.
func Sweep(parent string) error {
	gate, err := lockFolder(parent, unix.LOCK_EX)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	names, err := gate.Readdirnames(0)
	var abandoned []*Cell
	for _, name := range names {
		if !idPattern.MatchString(name) {
			continue
		}
		dir := filepath.Join(parent, name)
		if lock, err := lockFolder(dir, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			abandoned = append(abandoned, &Cell{ID: name, Dir: dir, lock: lock})
		}
	}
	unlock(gate)
	for _, c := range abandoned {
		err = errors.Join(err, c.Close())
	}
	return err
}
