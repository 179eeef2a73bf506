package wasm

import (
	"fmt"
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
	engine   *codecache.Engine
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

// compile runs none of the module's code.
func (p *program) compile(cache *codecache.Cache, module *runtime.Module) (err error) {
	defer recoverCompiler(&err)
	p.engine = codecache.NewEngine(cache, configured(wazero.NewRuntimeConfig()))
	var libraries []string
	for _, library := range module.Libraries {
		u, err := obtain(p.engine, library, p.rewrite)
		if err != nil {
			return fmt.Errorf("in its library %s, %w", library.Name, err)
		}
		p.units, libraries = append(p.units, u), append(libraries, library.Name)
	}
	main, err := obtain(p.engine, module, p.rewrite)
	if err != nil {
		return err
	}
	p.units = append(p.units, main)
	if p.kind, err = main.checkMain(libraries); err != nil {
		return err
	}
	return p.instantiateHosts(libraries)
}

func (p *program) main() *unit { return p.units[len(p.units)-1] }

// close is safe after a compile that failed.
func (p *program) close() {
	if start := p.start.Load(); start != nil {
		start.close()
	}
	p.engine.Close()
}
