// Package outputs keeps the files that sandboxes wrote, so that work carries from one call to the
// next while no sandbox does. Any number of processes may share the folder.
//
// A file is stored as DIR/v1/PRINCIPAL/ID. Both names are the store's own: a name that a sandbox chose
// appears only in the URI, and never reaches the host's file system. An empty ID.gone stands for a
// file that made way for newer ones.
package outputs

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/roots"
)

// Prefix starts the URI of every stored file.
const Prefix = "cordon://outputs/"

const (
	defaultQuota  = runtime.GiB
	defaultExpiry = 24 * time.Hour
	// principalShare is how many principals can fill their quotas before the store as a whole is full.
	principalShare = 8
	// blockSize is the least that a file counts for, so that the quota bounds their number too.
	blockSize  = 4096
	goneSuffix = ".gone"
)

// Options configures a [Store].
type Options struct {
	Dir string
	// Quota is the space of one principal of this Store, whose oldest files make way for new ones. The default is 1 GiB.
	Quota runtime.Size
	// Quotas are those of single principals.
	Quotas map[string]runtime.Size
	// Expiry is how long the files that this Store writes are kept. The default is 24 hours.
	Expiry time.Duration
}

// Store holds output files, each readable only by the principal whose call wrote it.
type Store struct {
	options Options
	// largest is the largest quota.
	largest runtime.Size
	writing sync.Mutex
	// written has this Store's own files by principal, oldest first. No others count against a quota.
	written map[string][]stored
}

type stored struct {
	path, uri string
	size      runtime.Size
}

// New returns a Store. It touches the disk only when used.
func New(options Options) *Store {
	options.Dir = filepath.Join(options.Dir, "v1")
	options.Quota = cmp.Or(options.Quota, defaultQuota)
	options.Expiry = cmp.Or(options.Expiry, defaultExpiry)
	largest := slices.Max(slices.AppendSeq([]runtime.Size{options.Quota}, maps.Values(options.Quotas)))
	return &Store{options: options, largest: largest, written: map[string][]stored{}}
}

// Dir returns the folder of all the principals' files.
func (s *Store) Dir() string { return s.options.Dir }

// tokenPrefix starts the principal of a token that has no name.
const tokenPrefix = "token-"

// TokenPrincipal returns that principal, which ends in the name of its folder, and is longer than any name.
func TokenPrincipal(token string) string {
	return fmt.Sprintf("%s%.16x", tokenPrefix, sha256.Sum256(fmt.Appendf(nil, "token %x", sha256.Sum256([]byte(token)))))
}

var tokenFolder = regexp.MustCompile(`^` + tokenPrefix + `([0-9a-f]{32})$`)

func (s *Store) folder(principal string) string {
	if match := tokenFolder.FindStringSubmatch(principal); match != nil {
		return filepath.Join(s.options.Dir, match[1])
	}
	sum := sha256.Sum256([]byte(principal))
	return filepath.Join(s.options.Dir, hex.EncodeToString(sum[:16]))
}

// Put stores the files of one call, all or none. It returns their URIs, and those of the principal's
// earlier files that made way.
func (s *Store) Put(principal string, files []runtime.File) (uris, dropped []string, _ error) {
	var need runtime.Size
	for _, file := range files {
		need += footprint(int64(len(file.Data)))
	}
	quota, setting := s.options.Quota, "outputs.quota"
	if own := s.options.Quotas[principal]; own != 0 {
		quota, setting = own, "principals."+principal+".outputs"
	}
	if need > quota {
		return nil, nil, runtime.Errorf(runtime.ErrLimitExceeded, "they take %s, and the quota is %s: write less, or raise %s", need, quota, setting)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	others := s.sweep()
	own, oldest, used := s.written[principal], 0, need+sizeOf(s.written[principal])
	for ; used > quota; oldest++ {
		used -= own[oldest].size
	}
	for name, files := range s.written {
		if others -= sizeOf(files); name != principal {
			used += sizeOf(files)
		}
	}
	// A small quota does not shrink the folder, since other processes fill it too.
	if room := principalShare * s.largest; used > room || used+others > max(room, principalShare*defaultQuota) {
		return nil, nil, runtime.Errorf(runtime.ErrLimitExceeded, "the store is full, with %s of other callers' files: wait for some to expire, delete %s, or raise outputs.quota",
			used+others-need-sizeOf(own[oldest:]), s.options.Dir)
	}
	// The old files go last, so that a failure costs none of them.
	added, err := s.write(principal, files)
	if err != nil {
		return nil, nil, runtime.Errorf(runtime.ErrLimitExceeded, "%w: make room for %s", err, s.options.Dir)
	}
	for _, file := range own[:oldest] {
		_ = os.Remove(file.path)
		_ = os.WriteFile(file.path+goneSuffix, nil, 0o600) // It serves only to explain.
		dropped = append(dropped, file.uri)
	}
	for _, file := range added {
		uris = append(uris, file.uri)
	}
	s.written[principal] = append(own[oldest:], added...)
	return uris, dropped, nil
}

func sizeOf(files []stored) (size runtime.Size) {
	for _, file := range files {
		size += file.size
	}
	return size
}

func footprint(size int64) runtime.Size { return max(runtime.Size(size), blockSize) }

func (s *Store) write(principal string, files []runtime.File) (added []stored, _ error) {
	if err := os.MkdirAll(s.folder(principal), 0o700); err != nil {
		return nil, err
	}
	expires := time.Now().Add(s.options.Expiry)
	for _, file := range files {
		id := newID(expires)
		path := filepath.Join(s.folder(principal), id)
		added = append(added, stored{path, Prefix + id + "/" + escape(file.Name), footprint(int64(len(file.Data)))})
		if err := os.WriteFile(path, file.Data, 0o600); err != nil {
			for _, file := range added {
				_ = os.Remove(file.path)
			}
			return nil, err
		}
	}
	return added, nil
}

// escape leaves only the characters that any URI template matches.
func escape(name string) string {
	return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(name))
}

// Expire deletes the files that are past their time.
func (s *Store) Expire() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.sweep()
}

// sweep deletes what has expired, and returns the size of the rest. Another process may be doing the
// same, so a file that has gone is no error.
func (s *Store) sweep() (total runtime.Size) {
	present := map[string]bool{}
	_ = filepath.WalkDir(s.options.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == s.options.Dir {
			return nil
		}
		info, err := entry.Info()
		switch {
		case err != nil:
		case time.Now().After(s.expiry(info)):
			_ = os.Remove(path) // A folder goes only once it is empty.
		case !entry.IsDir():
			present[path], total = true, total+footprint(info.Size())
		}
		return nil
	})
	for principal, files := range s.written {
		if s.written[principal] = slices.DeleteFunc(files, func(file stored) bool { return !present[file.path] }); len(s.written[principal]) == 0 {
			delete(s.written, principal)
		}
	}
	return total
}

// expiry returns the moment in a file's id. An id with none does not say what its writer promised, so
// that file lasts for the longer of this Store's time and the default.
func (s *Store) expiry(info fs.FileInfo) time.Time {
	if moment, ok := expiryOf(strings.TrimSuffix(info.Name(), goneSuffix)); ok {
		return moment
	}
	return info.ModTime().Add(max(s.options.Expiry, defaultExpiry))
}

var reference = regexp.MustCompile(`^` + Prefix + `([a-z2-7]{26,64})/(.+)$`)

// Get returns a stored file of at most limit bytes, as [roots.Unread] does.
func (s *Store) Get(principal, uri string, limit runtime.Size) (runtime.File, error) {
	missing := func(cause string) error { return runtime.Errorf(runtime.ErrInvalidInput, "%.200q %s", uri, cause) }
	var id, name string
	if match := reference.FindStringSubmatch(uri); match != nil {
		id = match[1]
		name, _ = url.PathUnescape(match[2])
	}
	if wire.CheckName(name) != nil {
		return runtime.File{}, missing("is not the URI of an output: pass it exactly as a result gave it")
	}
	return roots.Unread(name, func() (*os.File, error) { return s.open(principal, id, missing) }, limit)
}

func (s *Store) open(principal, id string, missing func(cause string) error) (*os.File, error) {
	file := filepath.Join(s.folder(principal), id)
	expires, known := expiryOf(id)
	if info, err := os.Stat(file); err == nil {
		expires, known = s.expiry(info), true
	}
	if known && time.Now().After(expires) {
		return nil, missing("expired at " + expires.UTC().Format(time.RFC3339) + " (outputs.expiry): run the call that wrote it again")
	}
	opened, err := os.Open(file)
	if err == nil {
		return opened, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, missing("cannot be read: " + err.Error())
	}
	if _, err := os.Stat(file + goneSuffix); err == nil {
		return nil, missing("made way for newer files when its writer's quota was full (outputs.quota): run the call that wrote it again")
	}
	return nil, missing("is not a stored output of this caller: another principal wrote it, its id is mistyped, or its file was deleted")
}
