package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Earlier releases call flock themselves, on the same files and folders.
func TestLocksExcludeAPlainFlock(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{filepath.Join(dir, "lock"), dir + "/"} {
		lock, err := Block(path)
		if err != nil {
			t.Fatal(err)
		}
		other, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		flock := func() error { return unix.Flock(int(other.Fd()), unix.LOCK_EX|unix.LOCK_NB) }
		if err := flock(); !errors.Is(err, unix.EWOULDBLOCK) {
			t.Errorf("%s: flock beside the lock: %v", path, err)
		}
		lock.Release()
		lock.Release()
		if err := flock(); err != nil {
			t.Errorf("%s: flock after the release: %v", path, err)
		}
		if _, err := Try(path); !errors.Is(err, ErrHeld) {
			t.Errorf("%s: Try beside a flock: %v", path, err)
		}
		began := time.Now()
		time.AfterFunc(20*time.Millisecond, func() { _ = other.Close() })
		if lock, err = Block(path); err != nil || time.Since(began) < 20*time.Millisecond {
			t.Errorf("%s: Block returned %v after %v", path, err, time.Since(began))
		}
		lock.Release()
	}
}

func TestSharedLocksExcludeOnlyAnExclusiveOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	_, absentFile := Shared(path)
	_, absentFolder := Try(path + "/")
	if !errors.Is(absentFile, fs.ErrNotExist) || !errors.Is(absentFolder, fs.ErrNotExist) {
		t.Errorf("locking what does not exist: %v, and %v", absentFile, absentFolder)
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		lock, err := Shared(path)
		if err != nil {
			t.Fatal(err)
		}
		defer lock.Release()
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Wait(ctx, path, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("Wait beside shared locks: %v", err)
	}
}
