// Package filelock has advisory locks between processes, which the system releases when their
// holder dies. Two locks in one process exclude each other too.
package filelock

import (
	"context"
	"errors"
	"os"
	"time"
)

// ErrHeld means that someone else has the lock.
var ErrHeld = errors.New("the lock is held")

// Lock is a held lock.
type Lock struct{ file *os.File }

// Try takes the exclusive lock on path, which it creates if need be, or returns [ErrHeld].
func Try(path string) (*Lock, error) { return take(path, os.O_RDWR|os.O_CREATE, false) }

// Shared takes a shared lock on an existing file, or returns [ErrHeld].
func Shared(path string) (*Lock, error) { return take(path, os.O_RDONLY, true) }

// Wait is [Try] until it succeeds or ctx ends. If it has to wait it calls waiting, which may be nil, once.
func Wait(ctx context.Context, path string, waiting func()) (*Lock, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		lock, err := Try(path)
		if !errors.Is(err, ErrHeld) {
			return lock, err
		}
		if waiting != nil {
			waiting()
			waiting = nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func take(path string, flag int, shared bool) (*Lock, error) {
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(file, shared); err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Lock{file}, nil
}

// Release gives the lock up. It is safe on a nil lock, and more than once.
func (l *Lock) Release() {
	if l != nil {
		// Closing is not enough while a child that is between fork and exec shares the descriptor.
		unlock(l.file)
		_ = l.file.Close()
	}
}
