package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cordon/cordon/internal/filelock"
)

// A store keeps the snapshots used most recently. The rest are stale, or belong to limits and images
// that nobody asks for any more.
const (
	maxKept = 8
	maxIdle = 30 * 24 * time.Hour
)

const partial = ".unfinished"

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
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := filelock.Wait(ctx, s.lockPath(key), nil)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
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

// lockPath names the lock of whoever changes the key's snapshot. Keys share a fixed set of files, so
// that no lock file has to be removed.
func (s *Store) lockPath(key string) string {
	return filepath.Join(s.dir, fmt.Sprintf("lock-%02x", byte(crc32.Checksum([]byte(key), castagnoli))))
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
		if lock, err := filelock.Try(s.lockPath(key)); err == nil {
			_ = os.RemoveAll(filepath.Join(s.dir, folder.Name()))
			lock.Release()
		}
	}
}
