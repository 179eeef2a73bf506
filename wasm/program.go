package wasm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tetratelabs/wazero"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/codecache"
	"github.com/cordon/cordon/wasm/internal/guard"
)

// program is a module and its libraries, compiled in a wazero runtime of their own.
type program struct {
	key     programKey
	onHeap  bool
	rewrite guard.Options

	// compiled is closed once err, or the fields below it, are set.
	compiled chan struct{}
	err      error
	engine   wazero.Runtime
	code     wazero.CompilationCache
	// units holds the libraries, then the module.
	units []*unit
	kind  Kind

	// initialising is a lock that a call can stop waiting for. Its holder sets start.
	initialising chan struct{}
	start        atomic.Pointer[startingPoint]

	// The Sandbox's lock guards these.
	users   int
	lastUse uint64
	retired bool
}

type programKey struct {
	digest, libraries string
	profiled          bool
}

func keyOf(module *runtime.Module, profiled bool) (programKey, error) {
	key := programKey{digest: module.Digest, profiled: profiled}
	complete := module.Digest != ""
	for _, library := range module.Libraries {
		if len(library.Libraries) > 0 || strings.HasPrefix(library.Name, guard.Prefix) {
			return key, runtime.Errorf(runtime.ErrUnsupported, "the library %q has libraries of its own, or a reserved name", library.Name)
		}
		key.libraries += library.Name + "\x00" + library.Digest + "\x00"
		complete = complete && library.Digest != ""
	}
	if !complete {
		return key, runtime.Errorf(runtime.ErrInvalidInput, "the module %s, or a library of it, has no digest: make it with wasm.NewModule", module.Name)
	}
	return key, nil
}

// errOutline means that wazero did not find the code of a cached module.
var errOutline = errors.New("the cached code is for another processor or another version of wazero")

// compile tries the cache, then mends the cache, then does without it.
func (p *program) compile(cache *codecache.Cache, module *runtime.Module) error {
	var err error
	if cache != nil {
		if err = p.link(module, cache, false); err != nil && p.engine != nil {
			p.close()
			err = p.link(module, cache, true)
		}
	}
	if cache == nil || err != nil {
		p.close()
		err = p.link(module, nil, false)
	}
	if err != nil {
		return refusal(module.Name, err)
	}
	return nil
}

func (p *program) link(module *runtime.Module, cache *codecache.Cache, recompile bool) (err error) {
	defer recoverCompiler(&err)
	var libraries []string
	for _, source := range append(slices.Clone(module.Libraries), module) {
		u, err := p.obtain(source, cache, recompile)
		if err != nil && source != module {
			return fmt.Errorf("in its library %s, %w", source.Name, err)
		} else if err != nil {
			return err
		}
		u.name = source.Name
		p.units, libraries = append(p.units, u), append(libraries, source.Name)
	}
	libraries = libraries[:len(libraries)-1]
	if p.kind, err = p.main().checkMain(libraries); err != nil {
		return err
	}

	ctx, config := compileContext(), engineConfig()
	if cache != nil {
		if p.code, err = cache.Compilation(); err != nil {
			return err
		}
		config = config.WithCompilationCache(p.code)
	}
	p.engine = wazero.NewRuntimeWithConfig(ctx, config)
	for _, u := range p.units {
		if u.compiled, err = p.engine.CompileModule(ctx, u.binary); err != nil {
			return malformed(err)
		}
		u.binary = nil
	}
	if err := p.instantiateHosts(libraries); err != nil {
		return err
	}
	return p.probe()
}

func (p *program) obtain(source *runtime.Module, cache *codecache.Cache, recompile bool) (*unit, error) {
	if cache == nil {
		u, module, err := loadUnit(source, p.rewrite)
		if err == nil {
			u.binary = module.Encode()
		}
		return u, err
	}
	key := cacheKey(source, p.rewrite)
	if !recompile {
		if entry, ok := cache.Get(key, false); ok {
			return unmarshalUnit(entry.Payload)
		}
	}
	entry, err := compileEntry(cache.Scratch(), source, p.rewrite)
	if err != nil {
		return nil, err
	}
	if err := cache.Put(key, entry); err != nil {
		return nil, err
	}
	return unmarshalUnit(entry.Payload)
}

// probe checks that the units link, and that each has its real code. It runs none of their own.
func (p *program) probe() error {
	call := &runtime.Job{Call: runtime.Call{Limits: runtime.Limits{Memory: 1 << 50}}, Module: &runtime.Module{}}
	e := newExecution(context.Background(), call, p)
	defer e.close()
	if err := e.instantiate(p.blank()); err != nil {
		return err
	}
	for _, instance := range e.instances {
		if _, err := instance.ExportedFunction(guard.Whole).Call(e.ctx); err != nil {
			return errOutline
		}
	}
	return nil
}

func (p *program) main() *unit { return p.units[len(p.units)-1] }

// close is safe after a partial start, and leaves the program as it was before it compiled.
func (p *program) close() {
	if start := p.start.Swap(nil); start != nil {
		start.close()
	}
	// Neither holds anything whose release can fail.
	if p.engine != nil {
		_ = p.engine.Close(context.Background())
	}
	if p.code != nil {
		_ = p.code.Close(context.Background())
	}
	p.engine, p.code, p.units = nil, nil, nil
}
