package wasm

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"sync"
	"testing"

	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
)

func saying(t testing.TB) []byte {
	return testenv.Assemble(t, `(import "cordon_v1" "emit" (func $emit (param i32 i32 i32))) (memory 1) (data (i32.const 0) "ahoy")
		(func (export "cordon_call_v1") (call $emit (i32.const 84) (i32.const 0) (i32.const 4)))`)
}

// startAndCall is a process's life, and reports whether it had to compile.
func startAndCall(t *testing.T, dir string) (compiled bool) {
	t.Helper()
	s, binary := New(Options{CacheDir: dir}), saying(t)
	defer s.Close()
	module := &runtime.Module{Name: "say", Digest: Digest(binary), Load: func() ([]byte, error) {
		compiled = true
		return binary, nil
	}}
	if got := text(t, s, newCall(module)); got != "ahoy" {
		t.Fatalf("the text is %q", got)
	}
	return compiled
}

func TestADamagedCacheIsMended(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	if !startAndCall(t, dir) || startAndCall(t, dir) {
		t.Fatal("the first start, and no other, should compile")
	}
	var files []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			files = append(files, path)
		}
		return nil
	})
	if len(files) != 2 {
		t.Fatalf("the cache has %q", files)
	}
	for _, file := range files {
		data := must(os.ReadFile(file))
		flipped := append([]byte{}, data...)
		flipped[len(data)/2] ^= 1
		for name, damage := range map[string]func() error{
			"a flipped bit": func() error { return os.WriteFile(file, flipped, 0o600) },
			"a cut":         func() error { return os.Truncate(file, int64(len(data)/2)) },
			"no content":    func() error { return os.Truncate(file, 0) },
			"no file":       func() error { return os.Remove(file) },
		} {
			if err := damage(); err != nil {
				t.Fatal(err)
			}
			if !startAndCall(t, dir) || startAndCall(t, dir) {
				t.Errorf("after %s in %s, one start should compile", name, filepath.Base(file))
			}
		}
	}
}

func TestProcessesShareOneCache(t *testing.T) {
	const variable = "CORDON_TEST_CACHE"
	if dir := os.Getenv(variable); dir != "" {
		startAndCall(t, dir)
		return
	}
	dir, emulated := filepath.Join(t.TempDir(), "cache"), testenv.Emulated(t)
	var group sync.WaitGroup
	for range 8 {
		child := exec.Command(os.Args[0], "-test.run=^TestProcessesShareOneCache$")
		if child.Env = append(os.Environ(), variable+"="+dir); emulated {
			testenv.Emulate(t, child)
		}
		group.Go(func() {
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
	group.Wait()
	if startAndCall(t, dir) {
		t.Error("they left no sound entry")
	}
}

func TestACacheThatOthersCanWriteIsNotUsed(t *testing.T) {
	if goruntime.GOOS == "windows" {
		t.Skip("there the user's own cache folder is private already")
	}
	parent := t.TempDir()
	dir := filepath.Join(parent, "cache")
	startAndCall(t, dir)
	if mode := must(os.Stat(dir)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the cache's mode is %v", mode)
	}
	for _, open := range []string{parent, dir} {
		if err := errors.Join(os.Chmod(parent, 0o700), os.Chmod(open, 0o777)); err != nil {
			t.Fatal(err)
		}
		if !startAndCall(t, dir) {
			t.Errorf("native code was loaded while anyone could write to %s", open)
		}
	}
}

func TestAnExportSparesAnotherCacheTheCompiler(t *testing.T) {
	for name, from := range map[string]string{"a cache": filepath.Join(t.TempDir(), "cache"), "no cache": ""} {
		module, dir := NewModule("say", saying(t)), filepath.Join(t.TempDir(), "cache")
		compiled := must(New(Options{CacheDir: from}).Precompiled(module).Compiled(t.Context()))
		if err := New(Options{CacheDir: dir}).Import(module, compiled); err != nil || startAndCall(t, dir) {
			t.Errorf("code from a host with %s was not used: %v", name, err)
		}
	}
}

// A file that the recipe lacks could change, and users would go on running what an earlier release cached.
func TestTheRecipeHasEverySourceOfTheRewriterAndTheCache(t *testing.T) {
	for _, folder := range []string{"codecache", "guard", "wasmbin"} {
		for _, name := range must(fs.Glob(os.DirFS("."), "internal/"+folder+"/*.go")) {
			if _, err := fs.Stat(recipe, name); (err == nil) == strings.HasSuffix(name, "_test.go") {
				t.Errorf("the recipe must have each source, and no test: rename %s", name)
			}
		}
	}
}

func TestAnotherRecipeCompilesAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	startAndCall(t, dir)
	defer func(own func() []byte) { recipeDigest = own }(recipeDigest)
	recipeDigest = func() []byte { return []byte("another release's") }
	if !startAndCall(t, dir) {
		t.Error("it ran the code that another release cached")
	}
}
