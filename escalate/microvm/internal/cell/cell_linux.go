package cell

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/cordon/cordon/escalate/internal/claim"
)

// Cell is one VM's place on the host. Its ID also names its cgroup.
type Cell struct {
	claim.Claim
	// folder is Dir, open. A sweep has no use for it.
	folder  *os.File
	process *process
	closers []io.Closer
	once    sync.Once
	err     error
}

var cells = claim.Scheme{Prefix: "cordon-vm-", Random: 16}

// New makes a cell under parent.
func New(parent string) (c *Cell, err error) {
	c = &Cell{}
	if c.Claim, err = cells.New(parent); err != nil {
		return nil, err
	}
	if c.folder, err = os.Open(c.Dir); err != nil {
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
		c.Release()
	})
	return c.err
}

// Sweep frees the cells under parent whose owners are dead, with any process still in them.
func Sweep(parent string) error {
	abandoned, err := cells.Abandoned(parent)
	for _, dead := range abandoned {
		err = errors.Join(err, (&Cell{Claim: dead}).Close())
	}
	return err
}
