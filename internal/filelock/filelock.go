// Package filelock has advisory locks between processes, which the system releases when their
// holder dies. Two locks in one process exclude each other too.
//
// A path that ends in a slash names a folder, which must exist. Windows cannot lock one.
package filelock

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// ErrHeld means that someone else has the lock.
var ErrHeld = errors.New("the lock is held")

// Lock is a held lock.
type Lock struct{ file *flock.Flock }

// Try takes the exclusive lock on path, which it creates if need be, or returns [ErrHeld].
func Try(path string) (*Lock, error) {
	return take(path, os.O_RDWR|os.O_CREATE, (*flock.Flock).TryLock)
}

// Shared takes a shared lock on an existing file, or returns [ErrHeld].
func Shared(path string) (*Lock, error) { return take(path, os.O_RDONLY, (*flock.Flock).TryRLock) }

// Block is [Try] for a lock that nobody holds for long. It waits in the kernel, and cannot be cancelled.
func Block(path string) (*Lock, error) {
	for {
		lock, err := take(path, os.O_RDWR|os.O_CREATE, func(file *flock.Flock) (bool, error) { return true, file.Lock() })
		if !errors.Is(err, syscall.EINTR) {
			return lock, err
		}
	}
}

// Wait is [Try] until it succeeds or ctx ends. If it has to wait it calls waiting, which may be nil, once.
func Wait(ctx context.Context, path string, waiting func()) (*Lock, error) {
	if lock, err := Try(path); !errors.Is(err, ErrHeld) {
		return lock, err
	}
	if waiting != nil {
		waiting()
	}
	return take(path, os.O_RDWR|os.O_CREATE, func(file *flock.Flock) (bool, error) { return file.TryLockContext(ctx, 20*time.Millisecond) })
}

func take(path string, flag int, lock func(*flock.Flock) (bool, error)) (*Lock, error) {
	if strings.HasSuffix(path, "/") {
		flag = os.O_RDONLY
	}
	file := flock.New(path, flock.SetFlag(flag))
	if got, err := lock(file); err != nil {
		return nil, err
	} else if !got {
		return nil, ErrHeld
	}
	return &Lock{file}, nil
}

// Release gives the lock up, even while a child that is between fork and exec shares its descriptor.
// It is safe on a nil lock, and more than once.
func (l *Lock) Release() {
	if l != nil {
		_ = l.file.Unlock()
	}
}
