package codecache

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/cpu"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// This file holds all that rests on wazero's private ways. engine_test.go has a test for each.

// Engine is a wazero runtime that keeps what it compiles, if it can.
type Engine struct {
	wazero.Runtime
	// cache and files are nil in an engine that keeps nothing.
	cache *Cache
	files wazero.CompilationCache
}

// NewEngine does without the cache if that is nil, or if wazero cannot use it.
func NewEngine(cache *Cache, config wazero.RuntimeConfig) *Engine {
	if cache != nil {
		if files, err := wazero.NewCompilationCacheWithDir(cache.dir); err == nil {
			e := &Engine{wazero.NewRuntimeWithConfig(context.Background(), config.WithCompilationCache(files)), cache, files}
			// An outline must never be compiled. wazero's interpreter, which stands in where it has no compiler, would do so.
			unknown := &bin.Module{Names: map[uint32]string{}}
			unknown.AddFunc("", bin.FuncType{}, nil, nil)
			if _, err := e.find(unknown.Encode()); errors.Is(err, context.Canceled) {
				return e
			}
			e.Close()
		}
	}
	return &Engine{Runtime: wazero.NewRuntimeWithConfig(context.Background(), config)}
}

// Close frees all the engine's code. Nothing in it can fail to close.
func (e *Engine) Close() {
	_ = e.Runtime.Close(context.Background())
	if e.files != nil {
		_ = e.files.Close(context.Background())
	}
}

// find returns the code that wazero has for a binary, and compiles none: its workers stop at a cancelled context.
func (e *Engine) find(binary []byte) (wazero.CompiledModule, error) {
	ctx, cancel := context.WithCancel(experimental.WithCompilationWorkers(context.Background(), 2))
	cancel()
	return e.CompileModule(ctx, binary)
}

// Load returns the module and the notes that [Engine.Compile] kept under a key.
func (e *Engine) Load(key string) (compiled wazero.CompiledModule, notes []byte, ok bool) {
	if e.cache == nil {
		return nil, nil, false
	}
	index, ok := e.cache.get(key, nil)
	if !ok {
		return nil, nil, false
	}
	compiled, err := e.find(index.outline)
	return compiled, index.notes, err == nil
}

// Compile compiles a module on every core, and tries to keep it under a key. m is of no use afterwards.
func (e *Engine) Compile(key string, m *bin.Module, notes []byte) (wazero.CompiledModule, error) {
	// A new name keeps wazero from loading a file that has no checksum, or that another process is about to move.
	m.Customs = []bin.Custom{{Name: "cordon.draft", Content: []byte(rand.Text())}}
	whole := m.Encode()
	compiled, err := e.CompileModule(experimental.WithCompilationWorkers(context.Background(), min(runtime.GOMAXPROCS(0), runtime.NumCPU())), whole)
	if err != nil {
		// Perhaps only the disk has failed. wazero has the code in memory before it writes it.
		if compiled, missing := e.find(whole); missing == nil {
			return compiled, nil
		}
		return nil, err
	}
	if e.cache != nil {
		_ = e.cache.keep(key, codeName(whole), outline(key, m), notes) // At worst the next process compiles too.
	}
	return compiled, nil
}

// outline replaces every function's code with a trap. What remains describes the compiled code to
// wazero, and takes no time to validate. The key sets it apart from other modules with the same declarations.
func outline(key string, m *bin.Module) []byte {
	trap := bin.AppendCode(nil, bin.Do(bin.Unreachable), bin.Do(bin.End))
	for i := range m.Funcs {
		m.Funcs[i].Locals, m.Funcs[i].Code = nil, trap
	}
	m.Customs = []bin.Custom{{Name: "cordon.outline", Content: []byte(key)}}
	return m.Encode()
}

// keep moves the file that wazero has just written to where it will look for the outline's code.
func (c *Cache) keep(key, draft string, outline, notes []byte) error {
	c.prune()
	found, _ := fs.Glob(os.DirFS(c.dir), codeFolders+"/"+draft) // The pattern is well formed.
	if len(found) != 1 {
		return fs.ErrNotExist
	}
	code, err := os.ReadFile(c.path(found[0]))
	if err = errors.Join(err, os.Remove(c.path(found[0]))); err != nil {
		return err
	}
	return c.put(key, index{path.Join(path.Dir(found[0]), codeName(outline)), outline, notes}, sealed(code))
}

// codeFolders matches the folder that each version of wazero makes for itself.
const codeFolders = "wazero-*"

// codeName returns the name under which wazero files a binary's code.
func codeName(binary []byte) string {
	id := sha256.Sum256(append(binary, 0))
	return fmt.Sprintf("%x", sha256.Sum256(append(id[:], 'W', 'A', 'Z', 'E', 'V', 'O', features(), 0, 0, 0, 0, 0, 0, 0)))
}

// features has a bit for each feature of the processor that wazero's code depends on.
func features() (bits byte) {
	x86 := cpu.X86
	for bit, has := range []bool{x86.HasSSE41 || cpu.ARM64.HasATOMICS, x86.HasBMI1, x86.HasBMI1 && x86.HasBMI2 && x86.HasPOPCNT} {
		if has {
			bits |= 1 << bit
		}
	}
	return bits
}

// platform keeps apart the entries of programs and machines that share a cache, since wazero loads
// only the code of its own version and kind of processor. A test binary does not know the version.
var platform = sync.OnceValue(func() string {
	var version string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range info.Deps {
			if dependency.Path == "github.com/tetratelabs/wazero" {
				version = dependency.Version
			}
		}
	}
	return fmt.Sprintln(version, runtime.GOOS, runtime.GOARCH, features())
})
