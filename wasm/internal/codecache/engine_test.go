package codecache

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// returning makes a module whose one function returns a number. All such modules have the same declarations.
func returning(number int32) *bin.Module {
	m := &bin.Module{Names: map[uint32]string{}}
	m.Exports = []bin.Export{{Name: "f", Index: m.AddFunc("f", bin.FuncType{Results: []bin.Type{bin.I32}}, nil, []bin.Instr{bin.Const(number)})}}
	return m
}

func newCache(t *testing.T) *Cache { return must(Open(filepath.Join(t.TempDir(), "cache"))) }

func newEngine(t *testing.T, cache *Cache) *Engine {
	e := NewEngine(cache, wazero.NewRuntimeConfig())
	t.Cleanup(e.Close)
	return e
}

func wantResult(t *testing.T, e *Engine, compiled wazero.CompiledModule, want uint64) {
	t.Helper()
	instance := must(e.InstantiateModule(t.Context(), compiled, wazero.NewModuleConfig().WithName("")))
	if got, err := instance.ExportedFunction("f").Call(t.Context()); err != nil || got[0] != want {
		t.Errorf("it gave %v, %v; want %d", got, err, want)
	}
}

func codeFiles(c *Cache) []string { return must(fs.Glob(os.DirFS(c.dir), codeFolders+"/*")) }

func TestWazeroFilesCodeUnderTheExpectedName(t *testing.T) {
	cache, binary := newCache(t), returning(1).Encode()
	must(newEngine(t, cache).CompileModule(t.Context(), binary))
	if files := codeFiles(cache); len(files) != 1 || filepath.Base(files[0]) != codeName(binary) {
		t.Errorf("wazero wrote %q, and not %s: compare codeName with its fileCacheKey", files, codeName(binary))
	}
}

func TestWazeroTakesTheRealCodeForAnOutlines(t *testing.T) {
	cache, numbers := newCache(t), map[string]int32{"one": 1, "two": 2}
	for key, number := range numbers {
		must(newEngine(t, cache).Compile(key, returning(number), []byte("about "+key)))
	}
	for key, number := range numbers {
		e := newEngine(t, cache)
		compiled, notes, ok := e.Load(key)
		if !ok || string(notes) != "about "+key {
			t.Fatalf("%s loaded: %v, with the notes %q", key, ok, notes)
		}
		wantResult(t, e, compiled, uint64(number))
	}
}

func TestWazeroCompilesNoOutlineWhoseCodeIsForAnotherProcessor(t *testing.T) {
	here, there := newCache(t), newCache(t)
	must(newEngine(t, there).Compile("key", returning(1), nil))
	var code bytes.Buffer
	index, _ := there.get("key", &code)
	index.codeName += "-for-another"
	if err := here.Import("key", append(index.encode(), code.Bytes()...)); err != nil {
		t.Fatal(err)
	}
	e := newEngine(t, here)
	if _, _, ok := e.Load("key"); ok || len(codeFiles(here)) != 1 {
		t.Fatalf("it loaded: %v, and the cache has %q", ok, codeFiles(here))
	}
	wantResult(t, e, must(e.Compile("key", returning(1), nil)), 1)
	if _, _, ok := newEngine(t, here).Load("key"); !ok {
		t.Error("compiling did not replace the entry")
	}
}

func TestWazerosInterpreterLoadsNothing(t *testing.T) {
	cache := newCache(t)
	must(newEngine(t, cache).Compile("key", returning(1), nil))
	e := NewEngine(cache, wazero.NewRuntimeConfigInterpreter())
	defer e.Close()
	if _, _, ok := e.Load("key"); ok {
		t.Error("it would run the outline")
	}
	wantResult(t, e, must(e.Compile("key", returning(1), nil)), 1)
}

// A full or read-only disk fails the same write.
func TestWazeroKeepsCodeThatItCannotWrite(t *testing.T) {
	cache := newCache(t)
	e := newEngine(t, cache)
	if err := os.RemoveAll(cache.dir); err != nil {
		t.Fatal(err)
	}
	wantResult(t, e, must(e.Compile("key", returning(1), nil)), 1)
}

func TestAnImportStaysInTheCache(t *testing.T) {
	cache := newCache(t)
	for name, exported := range map[string][]byte{"a way out": index{codeName: "../code"}.encode(), "a cut": {5, 'a'}, "nothing": nil} {
		if err := cache.Import("key", exported); err == nil {
			t.Errorf("%s was imported", name)
		}
	}
	if beside := must(os.ReadDir(filepath.Dir(cache.dir))); len(beside) != 1 {
		t.Errorf("the folder above has %v", beside)
	}
}

func TestOldFilesArePruned(t *testing.T) {
	cache, longAgo := newCache(t), time.Now().Add(-maxAge-time.Hour)
	stays := map[string]bool{"old.module": false, "wazero-v0/old": false, ".cordon-draft": false, "the user's own": true}
	for name := range stays {
		path := cache.path(name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600), os.Chtimes(path, longAgo, longAgo)); err != nil {
			t.Fatal(err)
		}
	}
	must(newEngine(t, cache).Compile("key", returning(1), nil))
	for name, want := range stays {
		if _, err := os.Stat(cache.path(name)); (err == nil) != want {
			t.Errorf("%s must stay: %v", name, want)
		}
	}
}
