package image

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cordon/cordon/internal/filelock"
	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
)

// formatVersion names the store's top folder, so that releases with different layouts do not meet.
//
//	names/NAME.json        a record; replaced by rename
//	content/HEX/root       the folder; content/HEX appears by rename
//	content/HEX/root.ext4  the disk
//	content/HEX/checksums  of the folder and the disk; an older release wrote none
//	content/HEX/in-use     share-locked by each process that has been handed the image
//	build/image-NAME       a build under way, or what an interrupted one left
const formatVersion = "v1"

// record ties a name to its content.
type record struct {
	Digest string   `json:"digest"`
	Env    []string `json:"env"`
	// Source is as the operator gave it, and empty for a built-in image.
	Source Source `json:"source"`
	// Recipe is the hash of the recipe that the content came from.
	Recipe string `json:"recipe"`
}

var digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Store is a folder of named images. Any number of goroutines and processes may share one.
type Store struct {
	dir     string
	sources map[string]Source
	// stale holds the records that [Store.Refresh] found, by path.
	stale map[string]fs.FileInfo

	mu     sync.Mutex
	loaded map[string]loadedImage
	leases map[string]*filelock.Lock
}

type loadedImage struct {
	image  *Image
	record fs.FileInfo
}

// DefaultDir returns the folder of the user's store.
func DefaultDir() string { return filepath.Join(xdg.Data(), "images") }

// NewStore returns the store in dir, without touching it. Sources are the operator's images; one
// named [Default] or [Tools] replaces the built-in.
func NewStore(dir string, sources map[string]Source) *Store {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &Store{
		dir: filepath.Join(dir, formatVersion), sources: maps.Clone(sources),
		loaded: map[string]loadedImage{}, leases: map[string]*filelock.Lock{},
	}
}

// Get returns a prepared image, or a [runtime.ErrTierUnavailable] that says how to prepare it.
// The name "" stands for [Default]. An OCI reference with a ":" or "/" is a name too, and so is
// "packages=" before a list of Debian packages with commas. Asking again costs one stat, and notices a newer build.
func (s *Store) Get(name string) (*Image, error) {
	if name == "" {
		name = Default
	}
	image, err := s.load(name)
	if err != nil && name == Empty {
		return s.prepareEmpty()
	}
	_, builtin := builtins[name]
	_, configured := s.source(name)
	switch {
	case err == nil:
		return image, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, unusable(name, err)
	case builtin || configured:
		return nil, runtime.Errorf(runtime.ErrTierUnavailable, "the image %q is not prepared: run `cordon setup`, with the same --config and --tools", name)
	}
	return nil, runtime.Errorf(runtime.ErrTierUnavailable,
		"there is no image %q: add [images.%s] to the configuration, with ref, archive or packages, and run `cordon setup`", name, name)
}

// Verify is [Store.Get] that also looks for damage, which takes a read of the whole disk.
func (s *Store) Verify(name string) (*Image, error) {
	image, err := s.Get(name)
	if err != nil {
		return nil, err
	}
	if err := intact(s.contentDir(image.Digest)); err != nil {
		return nil, unusable(name, err)
	}
	return image, nil
}

func unusable(name string, err error) error {
	return runtime.Errorf(runtime.ErrTierUnavailable, "the image %q cannot be used (%w): run `cordon setup`", name, err)
}

// source returns where an image that is not built in comes from.
func (s *Store) source(name string) (Source, bool) {
	if source, ok := s.sources[name]; ok {
		return source, true
	}
	return spelledOut(name)
}

func (s *Store) load(name string) (*Image, error) {
	info, err := os.Stat(s.recordPath(name))
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.loaded[name]; ok && sameRecord(known.record, info) {
		return known.image, nil
	}
	rec, err := readRecord(s.recordPath(name))
	if err != nil {
		return nil, err
	}
	if source, ok := s.sources[name]; ok && !source.equal(rec.Source) {
		return nil, errors.New("its source has changed since it was prepared")
	}
	if err := s.lease(rec.Digest); err != nil {
		return nil, err
	}
	dir := s.contentDir(rec.Digest)
	image := &Image{Digest: rec.Digest, Root: filepath.Join(dir, "root"), Ext4: filepath.Join(dir, "root.ext4"), Env: slices.Clip(rec.Env)}
	s.loaded[name] = loadedImage{image, info}
	return image, nil
}

func sameRecord(a, b fs.FileInfo) bool { return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) }

// lease keeps the content from being pruned until Close. The caller holds s.mu.
func (s *Store) lease(digest string) error {
	dir := s.contentDir(digest)
	if s.leases[digest] == nil {
		lock, err := filelock.Shared(filepath.Join(dir, "in-use"))
		if err != nil {
			return err
		}
		s.leases[digest] = lock
	}
	if err := complete(dir); err != nil {
		s.leases[digest].Release()
		delete(s.leases, digest)
		return err
	}
	return nil
}

func readRecord(path string) (record, error) {
	var rec record
	data, err := os.ReadFile(path)
	if err != nil {
		return rec, err
	}
	if json.Unmarshal(data, &rec) != nil || !digestPattern.MatchString(rec.Digest) {
		return rec, fmt.Errorf("%s is damaged", path)
	}
	return rec, nil
}

func (s *Store) recordPath(name string) string {
	return filepath.Join(s.dir, "names", fileName(name)+".json")
}

func (s *Store) contentDir(digest string) string {
	return filepath.Join(s.dir, "content", strings.TrimPrefix(digest, "sha256:"))
}

// Doctor returns a finding for each of the named images.
func (s *Store) Doctor(names ...string) []runtime.Finding {
	var findings []runtime.Finding
	for _, name := range names {
		finding := runtime.Finding{Name: "image " + name, Status: runtime.StatusOK}
		if image, err := s.Verify(name); err != nil {
			finding.Status, finding.Fix = runtime.StatusMissing, "run `cordon setup`"
			finding.Detail, _, _ = strings.Cut(err.Error(), ": "+finding.Fix)
		} else if _, ok := s.current(name); !ok {
			finding.Status, finding.Fix = runtime.StatusWarning, "run `cordon setup`"
			finding.Detail = "prepared by another release of Cordon, or from an archive that has since changed"
		} else {
			finding.Detail = image.Digest[:len("sha256:")+12]
		}
		findings = append(findings, finding)
	}
	return findings
}

// Behind reports whether an image is prepared, but not as setup would prepare it now.
func (s *Store) Behind(name string) bool {
	_, err := os.Stat(s.recordPath(name))
	_, current := s.current(name)
	return err == nil && !current
}

// Close lets go of the images that s has handed out, so that a later setup can remove replaced ones.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lock := range s.leases {
		lock.Release()
	}
	clear(s.leases)
	clear(s.loaded)
	return nil
}
