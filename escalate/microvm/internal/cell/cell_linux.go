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

	"github.com/cordon/cordon/internal/filelock"
)

// Cell is one VM's place on the host. Its owner holds a lock on the folder, which the kernel drops
// however the owner ends: that is how a sweep tells a dead Cordon's cells from a live one's.
type Cell struct {
	// ID names the folder and the cgroup. It is unique on the host.
	ID string
	// Dir is private to the user who runs Cordon.
	Dir string

	lock *filelock.Lock
	// folder is Dir, open. A sweep has no use for it.
	folder  *os.File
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
	gate, err := filelock.Block(parent + "/")
	if err != nil {
		return nil, err
	}
	defer gate.Release()
	id := "cordon-vm-" + strings.ToLower(rand.Text()[:16])
	c := &Cell{ID: id, Dir: filepath.Join(parent, id)}
	if err := os.Mkdir(c.Dir, 0o700); err != nil {
		return nil, err
	}
	if c.lock, err = filelock.Try(c.Dir + "/"); err == nil {
		c.folder, err = os.Open(c.Dir)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.Own(c.folder)
	return c, nil
}

// SocketPath returns a name for a socket under Dir that fits a socket address, however long Dir is.
// It is valid in this process, until Close.
func (c *Cell) SocketPath(name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", c.folder.Fd(), name)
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
		c.lock.Release()
	})
	return c.err
}

// Sweep frees the cells under parent whose owners are dead, with any process still in them.
func Sweep(parent string) error {
	gate, err := filelock.Block(parent + "/")
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	entries, err := os.ReadDir(parent)
	var abandoned []*Cell
	for _, entry := range entries {
		c := &Cell{ID: entry.Name(), Dir: filepath.Join(parent, entry.Name())}
		if !idPattern.MatchString(c.ID) {
			continue
		}
		if c.lock, _ = filelock.Try(c.Dir + "/"); c.lock != nil {
			abandoned = append(abandoned, c)
		}
	}
	gate.Release()
	for _, c := range abandoned {
		err = errors.Join(err, c.Close())
	}
	return err
}
