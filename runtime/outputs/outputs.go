// Package outputs keeps the files that sandboxes wrote, so that work carries from one call to the
// next while no sandbox does.
//
// A file is stored as DIR/v1/CLIENT/ID. Both names are the store's own: a name that a sandbox chose
// appears only in the URI, and never reaches the host's file system.
package outputs

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// Prefix starts the URI of every stored file.
const Prefix = "cordon://outputs/"

// clientShare is how many clients can fill their quotas before the store as a whole is full.
const clientShare = 8

// blockSize is the least that a file counts for, so that the quota bounds their number too.
const blockSize = 4096

// Options configures a [Store].
type Options struct {
	Dir string
	// Quota is the space of one client, whose oldest files make way for new ones. The default is 1 GiB.
	Quota runtime.Size
	// Expiry is how long a file is kept. The default is 24 hours.
	Expiry time.Duration
}

// Store holds output files, each readable only by the client whose call wrote it.
type Store struct {
	options Options
	writing sync.Mutex
}

// New returns a Store. It touches the disk only when used.
func New(options Options) *Store {
	options.Dir = filepath.Join(options.Dir, "v1")
	options.Quota = cmp.Or(options.Quota, runtime.GiB)
	options.Expiry = cmp.Or(options.Expiry, 24*time.Hour)
	return &Store{options: options}
}

func (s *Store) folder(client string) string {
	sum := sha256.Sum256([]byte(client))
	return filepath.Join(s.options.Dir, hex.EncodeToString(sum[:16]))
}

// Put stores the files of one call, all or none, and returns their URIs.
func (s *Store) Put(client string, files []runtime.File) ([]string, error) {
	var need runtime.Size
	for _, file := range files {
		need += max(runtime.Size(len(file.Data)), blockSize)
	}
	if need > s.options.Quota {
		return nil, runtime.Errorf(runtime.ErrLimitExceeded, "the output files take %s, and the quota is %s: write less, or raise outputs.quota", need, s.options.Quota)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	folder := s.folder(client)
	if err := s.makeRoom(folder, need); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	var uris, written []string
	for _, file := range files {
		id := runtime.NewID()
		written = append(written, filepath.Join(folder, id))
		if err := os.WriteFile(filepath.Join(folder, id), file.Data, 0o600); err != nil {
			for _, path := range written {
				_ = os.Remove(path)
			}
			return nil, err
		}
		uris = append(uris, Prefix+id+"/"+escape(file.Name))
	}
	return uris, nil
}

// escape leaves only the characters that any URI template matches.
func escape(name string) string {
	return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(name))
}

type stored struct {
	path    string
	size    runtime.Size
	written time.Time
}

// makeRoom drops the client's oldest files until need fits. It never drops another client's.
func (s *Store) makeRoom(folder string, need runtime.Size) error {
	var own []stored
	used, others := need, runtime.Size(0)
	for _, file := range s.sweep() {
		if filepath.Dir(file.path) == folder {
			own, used = append(own, file), used+file.size
		} else {
			others += file.size
		}
	}
	room := min(s.options.Quota, clientShare*s.options.Quota-others)
	if need > room {
		return runtime.Errorf(runtime.ErrLimitExceeded, "the output store is full, at %d times the quota of %s: wait for files to expire, or raise outputs.quota", clientShare, s.options.Quota)
	}
	slices.SortFunc(own, func(a, b stored) int { return a.written.Compare(b.written) })
	for ; used > room; own = own[1:] {
		if err := os.Remove(own[0].path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		used -= own[0].size
	}
	return nil
}

// Expire deletes the files that are past their time.
func (s *Store) Expire() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.sweep()
}

// sweep deletes what has expired, and returns the rest. Another process may be doing the same, so
// a file that has gone is no error.
func (s *Store) sweep() (kept []stored) {
	_ = filepath.WalkDir(s.options.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == s.options.Dir {
			return nil
		}
		info, err := entry.Info()
		switch {
		case err != nil:
		case s.expired(info):
			_ = os.Remove(path) // A folder goes only once it is empty.
		case !entry.IsDir():
			kept = append(kept, stored{path, max(runtime.Size(info.Size()), blockSize), info.ModTime()})
		}
		return nil
	})
	return kept
}

func (s *Store) expired(info fs.FileInfo) bool { return time.Since(info.ModTime()) > s.options.Expiry }

var reference = regexp.MustCompile(`^` + Prefix + `([a-z2-7]{26,64})/(.+)$`)

// Get returns a stored file, under the last element of its name. Its origin is external.
func (s *Store) Get(client, uri string) (runtime.File, error) {
	unknown := runtime.Errorf(runtime.ErrInvalidInput,
		"%.200q is not a stored output of this client: outputs last %s (outputs.expiry), so run the call that wrote it again", uri, s.options.Expiry)
	match := reference.FindStringSubmatch(uri)
	if match == nil {
		return runtime.File{}, unknown
	}
	name, err := url.PathUnescape(match[2])
	if err != nil || wire.CheckName(name) != nil {
		return runtime.File{}, unknown
	}
	file := filepath.Join(s.folder(client), match[1])
	if info, err := os.Stat(file); err != nil || s.expired(info) {
		return runtime.File{}, unknown
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return runtime.File{}, unknown
	}
	return runtime.File{Name: path.Base(name), Origin: runtime.External, Data: data}, nil
}
