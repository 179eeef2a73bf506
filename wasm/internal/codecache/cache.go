// Package codecache keeps compiled modules on disk.
//
// wazero's own cache holds native code, but finds it only after decoding, validating and hashing
// the whole module, which takes longer than most calls. So this package files the code under the
// module's outline, a binary with the same declarations and empty functions. Loading the outline
// then loads the real code.
//
// An entry is two files: an index, which holds the outline, and the code, where wazero looks for it.
// Every file ends in a checksum of all that precedes it, and appears whole, by a rename.
package codecache

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/cordon/cordon/internal/atomicfile"
)

const (
	// maxSize and maxAge bound the cache. The least recently used files go first.
	maxSize = 1 << 30
	maxAge  = 30 * 24 * time.Hour

	indexSuffix = ".module"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Cache is a folder that only its owner can write.
type Cache struct{ dir string }

// Open makes the folder if need be. It refuses one that another user could change, since the
// files in it run as native code.
func Open(dir string) (*Cache, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	if err := makePrivate(dir); err != nil {
		return nil, err
	}
	return &Cache{dir}, nil
}

func (c *Cache) path(name string) string { return filepath.Join(c.dir, name) }

// CheckRoom returns why the cache cannot take as much as the built-in parsers' code, if it cannot.
// It writes that much, since a quota does not show in a disk's free space.
func (c *Cache) CheckRoom() error {
	const room = 64 << 20
	file, err := os.CreateTemp(c.dir, "*"+indexSuffix)
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, room))
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

// Export returns the entry of a key, for [Cache.Import]. The code keeps its checksum, so that a guest need not copy it.
func (c *Cache) Export(key string) ([]byte, bool) {
	var code bytes.Buffer
	index, ok := c.get(key, &code)
	return append(index.encode(), sealed(code.Bytes())...), ok
}

// Import stores an exported entry under a key. One for another platform is stored too, and never loads.
func (c *Cache) Import(key string, exported []byte) error {
	index, code, ok := decodeIndex(exported)
	if !ok {
		return errors.New("the compiled module is damaged")
	}
	return c.put(key, index, code)
}

type index struct {
	// codeName is a slash-separated path in the cache.
	codeName       string
	outline, notes []byte
}

func indexName(key string) string {
	return fmt.Sprintf("%x%s", sha256.Sum256([]byte(platform()+key)), indexSuffix)
}

func (i index) encode() (out []byte) {
	for _, field := range [][]byte{[]byte(i.codeName), i.outline, i.notes} {
		out = append(binary.AppendUvarint(out, uint64(len(field))), field...)
	}
	return out
}

func decodeIndex(data []byte) (_ index, rest []byte, ok bool) {
	var fields [3][]byte
	for i := range fields {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return index{}, nil, false
		}
		fields[i], data = data[n:n+int(size)], data[n+int(size):]
	}
	return index{string(fields[0]), fields[1], fields[2]}, data, true
}

// get returns the index of a key if both files are sound, and copies the code unless code is nil.
func (c *Cache) get(key string, code *bytes.Buffer) (index, bool) {
	var content bytes.Buffer
	if !c.read(indexName(key), &content) {
		return index{}, false
	}
	index, _, ok := decodeIndex(content.Bytes())
	return index, ok && c.read(index.codeName, code)
}

func (c *Cache) put(key string, index index, sealedCode []byte) error {
	root, err := os.OpenRoot(c.dir) // An imported name cannot lead out of it.
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(root.MkdirAll(path.Dir(index.codeName), 0o700), atomicfile.WriteIn(root, index.codeName, sealedCode, 0o600)); err != nil {
		return err
	}
	return atomicfile.WriteIn(root, indexName(key), sealed(index.encode()), 0o600)
}

// sealed appends the checksum.
func sealed(content []byte) []byte {
	return binary.LittleEndian.AppendUint32(content, crc32.Checksum(content, castagnoli))
}

// read reports whether a file is sound, and copies its content to into unless that is nil.
func (c *Cache) read(name string, into *bytes.Buffer) bool {
	file, err := os.Open(c.path(name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || info.Size() > maxSize {
		return false
	}
	sum := crc32.New(castagnoli)
	sink := io.Writer(sum)
	if into != nil {
		into.Grow(int(info.Size()))
		sink = io.MultiWriter(sum, into)
	}
	if _, err := io.CopyBuffer(sink, io.LimitReader(file, info.Size()-crc32.Size), make([]byte, 128<<10)); err != nil {
		return false
	}
	var stored uint32
	if binary.Read(file, binary.LittleEndian, &stored) != nil || stored != sum.Sum32() {
		return false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(file.Name(), now, now) // At worst the file is pruned early.
	}
	return true
}

// prune removes old entries, and the drafts of killed processes with them. It touches no file of another name.
func (c *Cache) prune() {
	type found struct {
		name string
		fs.FileInfo
	}
	var files []found
	for _, pattern := range []string{"*" + indexSuffix, codeFolders + "/*", ".cordon-*"} {
		names, _ := fs.Glob(os.DirFS(c.dir), pattern) // The patterns are well formed.
		for _, name := range names {
			if info, err := os.Lstat(c.path(name)); err == nil {
				files = append(files, found{name, info})
			}
		}
	}
	slices.SortFunc(files, func(a, b found) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for _, file := range files {
		if size += file.Size(); size > maxSize || time.Since(file.ModTime()) > maxAge {
			_ = os.Remove(c.path(file.name)) // Another process may have been first.
		}
	}
}
