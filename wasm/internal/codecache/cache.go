// Package codecache keeps compiled modules on disk.
//
// wazero's own cache holds native code, but finds it only after decoding, validating and hashing
// the whole module, which takes longer than most calls. So this package files the code under the
// module's outline, a binary with the same declarations and empty functions. Loading the outline
// then loads the real code. If the code is missing, wazero compiles the outline, whose functions trap.
//
// Every file ends in a checksum of all that precedes it, and appears whole, by a rename.
package codecache

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
)

const (
	// MaxSize and MaxAge bound the cache. The least recently used files go first.
	MaxSize = 1 << 30
	MaxAge  = 30 * 24 * time.Hour

	checksumSize = 4
	scratchName  = "scratch-"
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

// Compilation returns the cache in which a wazero runtime finds the code of outlines.
func (c *Cache) Compilation() (wazero.CompilationCache, error) {
	return wazero.NewCompilationCacheWithDir(c.dir)
}

// Entry is a compiled module.
type Entry struct {
	// Payload is the caller's description of the module, with the outline in it.
	Payload []byte
	// CodeName is where wazero looks for Code: a slash-separated path in the cache.
	CodeName string
	Code     []byte
}

// Compile compiles a module, for an Entry that lacks only its Payload. It works in a temporary
// folder under scratch.
func Compile(ctx context.Context, config wazero.RuntimeConfig, scratch string, whole, outline []byte) (*Entry, error) {
	_, code, err := compileAlone(ctx, config, scratch, whole)
	if err != nil {
		return nil, err
	}
	name, _, err := compileAlone(ctx, config, scratch, outline)
	return &Entry{CodeName: name, Code: code}, err
}

// Scratch returns a folder for [Compile].
func (c *Cache) Scratch() string { return c.dir }

// compileAlone returns the one file that wazero writes when it compiles a module into an empty cache.
func compileAlone(ctx context.Context, config wazero.RuntimeConfig, scratch string, module []byte) (name string, code []byte, err error) {
	dir, err := os.MkdirTemp(scratch, scratchName)
	if err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return "", nil, err
	}
	runtime := wazero.NewRuntimeWithConfig(ctx, config.WithCompilationCache(cache))
	_, err = runtime.CompileModule(ctx, module)
	if err = errors.Join(err, runtime.Close(ctx), cache.Close(ctx)); err != nil {
		return "", nil, err
	}
	names, _ := fs.Glob(os.DirFS(dir), "*/*") // The pattern is well formed.
	if len(names) != 1 {
		return "", nil, errors.New("wazero has no compiler for this machine")
	}
	code, err = os.ReadFile(filepath.Join(dir, names[0]))
	return names[0], code, err
}

// Put stores an entry under a key, which must be fit for a file name.
func (c *Cache) Put(key string, entry *Entry) error {
	if !filepath.IsLocal(entry.CodeName) {
		return fmt.Errorf("%q is not a name in the cache", entry.CodeName)
	}
	c.prune()
	if err := c.write(entry.CodeName, entry.Code); err != nil {
		return err
	}
	return c.write(key, slices.Concat([]byte(entry.CodeName), []byte{0}, entry.Payload))
}

// CheckRoom returns why the cache cannot take as much as the built-in parsers' code, if it cannot.
// It writes that much, since a quota does not show in a disk's free space.
func (c *Cache) CheckRoom() error {
	const room = 64 << 20
	file, err := os.CreateTemp(c.dir, scratchName)
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, room))
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

// Get returns the entry of a key if both its files are sound. Only withCode fills in the Code.
func (c *Cache) Get(key string, withCode bool) (*Entry, bool) {
	var index, code bytes.Buffer
	if !c.read(key, &index) {
		return nil, false
	}
	name, payload, _ := bytes.Cut(index.Bytes(), []byte{0})
	into := &code
	if !withCode {
		into = nil
	}
	if !c.read(string(name), into) {
		return nil, false
	}
	return &Entry{Payload: payload, CodeName: string(name), Code: code.Bytes()}, true
}

func (c *Cache) write(name string, content []byte) error {
	path := filepath.Join(c.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(c.dir, scratchName)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, binary.Write(file, binary.LittleEndian, crc32.Checksum(content, castagnoli)), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

// read reports whether a file is sound, and copies its content to into unless that is nil.
func (c *Cache) read(name string, into *bytes.Buffer) bool {
	path := filepath.Join(c.dir, name)
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || info.Size() > MaxSize {
		return false
	}
	sum := crc32.New(castagnoli)
	sink := io.Writer(sum)
	if into != nil {
		into.Grow(int(info.Size()))
		sink = io.MultiWriter(sum, into)
	}
	if _, err := io.CopyBuffer(sink, io.LimitReader(file, info.Size()-checksumSize), make([]byte, 128<<10)); err != nil {
		return false
	}
	var stored uint32
	if binary.Read(file, binary.LittleEndian, &stored) != nil || stored != sum.Sum32() {
		return false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(path, now, now) // At worst the file is pruned early.
	}
	return true
}

// prune removes old entries, and what a killed process left. It touches no file of another name.
func (c *Cache) prune() {
	type found struct {
		path string
		fs.FileInfo
	}
	var files []found
	for _, pattern := range []string{"*" + Suffix, "wazero-*/*", scratchName + "*"} {
		names, _ := fs.Glob(os.DirFS(c.dir), pattern) // The patterns are well formed.
		for _, name := range names {
			path := filepath.Join(c.dir, name)
			if info, err := os.Lstat(path); err == nil {
				files = append(files, found{path, info})
			}
		}
	}
	slices.SortFunc(files, func(a, b found) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for _, file := range files {
		age := time.Since(file.ModTime())
		size += file.Size()
		stale := size > MaxSize || age > MaxAge
		if strings.HasPrefix(file.Name(), scratchName) {
			stale = age > time.Hour
		}
		if stale {
			_ = os.RemoveAll(file.path) // Another process may have been first.
		}
	}
}

// Suffix ends every key.
const Suffix = ".module"
