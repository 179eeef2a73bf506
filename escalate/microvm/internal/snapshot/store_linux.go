package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A store keeps the snapshots used most recently. The rest are stale, or belong to limits and images
// that nobody asks for any more.
const (
	maxKept = 8
	maxIdle = 30 * 24 * time.Hour
)

const partial = ".partial"

// Key returns the name of the snapshot that depends on exactly these things.
func Key(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %#v", formatVersion, parts))
	return hex.EncodeToString(sum[:16])
}

// Store is a folder of snapshots, which several processes may share.
type Store struct {
	dir string
	// verified holds, by key, the fingerprint of the files when their checksums last matched.
	verified sync.Map
}

// NewStore returns the store in dir. It touches nothing.
func NewStore(dir string) *Store { return &Store{dir: dir} }

// Snapshot is a saved machine whose checksums have matched.
type Snapshot struct {
	Dir string

	key, fingerprint string
}

// Has reports whether the key's snapshot is there, and whole.
func (s *Store) Has(key string) bool { return s.open(key) != nil }

// Get returns the key's snapshot. If that is absent or damaged, build first fills an empty folder.
func (s *Store) Get(ctx context.Context, key string, build func(dir string) error) (*Snapshot, error) {
	if found := s.open(key); found != nil {
		return found, nil
	}
	return s.Replace(ctx, &Snapshot{key: key}, build)
}

// Replace builds a snapshot in the place of one that does not restore, unless another has taken that
// already. The old one stays until the new one is whole, so a host that can start no VM loses nothing.
func (s *Store) Replace(ctx context.Context, old *Snapshot, build func(dir string) error) (*Snapshot, error) {
	key := old.key
	unlock, err := s.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if found := s.open(key); found != nil && found.fingerprint != old.fingerprint {
		return found, nil
	}
	dir := filepath.Join(s.dir, key)
	defer func() { _ = os.RemoveAll(dir + partial) }()
	if err := errors.Join(os.RemoveAll(dir+partial), os.Mkdir(dir+partial, 0o700)); err != nil {
		return nil, err
	}
	if err := build(dir + partial); err != nil {
		return nil, err
	}
	if err := seal(dir + partial); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := os.Rename(dir+partial, dir); err != nil {
		return nil, err
	}
	built := &Snapshot{Dir: dir, key: key, fingerprint: fingerprint(dir)}
	s.verified.Store(key, built.fingerprint)
	s.prune()
	return built, nil
}

// open reads a snapshot through once in each process, and again whenever its files have been touched.
func (s *Store) open(key string) *Snapshot {
	dir := filepath.Join(s.dir, key)
	found := &Snapshot{Dir: dir, key: key, fingerprint: fingerprint(dir)}
	if known, _ := s.verified.Load(key); known != found.fingerprint {
		if !intact(dir) {
			return nil
		}
		s.verified.Store(key, found.fingerprint)
	}
	_ = os.Chtimes(dir, time.Time{}, time.Now())
	return found
}

// lock waits until no other goroutine or process is changing the key's snapshot.
func (s *Store) lock(ctx context.Context, key string) (unlock func(), err error) {
	for {
		if unlock, err = s.tryLock(key); !errors.Is(err, unix.EAGAIN) {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// tryLock locks one byte of a single file, chosen by the key, so that no lock file has to be removed.
func (s *Store) tryLock(key string) (unlock func(), err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(s.dir, "locks"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	region := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(checksumOf([]byte(key))), Len: 1}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &region); err != nil {
		_ = file.Close()
		return nil, os.NewSyscallError("locking the snapshot", err)
	}
	return func() {
		region.Type = unix.F_UNLCK
		_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &region)
		_ = file.Close()
	}, nil
}

// prune removes old snapshots, and the halves that killed builds left. A running clone keeps its
// files open, and does not notice.
func (s *Store) prune() {
	entries, _ := os.ReadDir(s.dir)
	var folders []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for rank, folder := range folders {
		key, unfinished := strings.CutSuffix(folder.Name(), partial)
		if !unfinished && rank < maxKept && time.Since(folder.ModTime()) < maxIdle {
			continue
		}
		if unlock, err := s.tryLock(key); err == nil {
			_ = os.RemoveAll(filepath.Join(s.dir, folder.Name()))
			unlock()
		}
	}
}
