package wasm

import (
	"context"
	"errors"
	"os"

	"github.com/tetratelabs/wazero"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/codecache"
)

// Precompiled returns a copy of a module that takes the host's native code with it into a higher
// tier. The code flows only inwards, and is made from the module alone. But making it runs the
// compiler on the host, so this is for modules that the operator trusts that far.
func (s *Sandbox) Precompiled(module *runtime.Module) *runtime.Module {
	copied := *module
	copied.Compiled = func(ctx context.Context) ([]byte, error) { return s.export(ctx, module) }
	copied.Libraries = nil
	for _, library := range module.Libraries {
		copied.Libraries = append(copied.Libraries, s.Precompiled(library))
	}
	return &copied
}

// export returns a module's compiled form, without its libraries.
func (s *Sandbox) export(ctx context.Context, module *runtime.Module) ([]byte, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-s.exporting.DoChan(module.Digest, func() (any, error) { return s.entry(module) }):
		if result.Err != nil {
			return nil, refusal(module.Name, result.Err)
		}
		return result.Val.([]byte), nil
	}
}

func (s *Sandbox) entry(module *runtime.Module) ([]byte, error) {
	cache, err := s.cache()
	if err != nil {
		// wazero gives its code out only as a file.
		dir, err := os.MkdirTemp("", "cordon-code")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		if cache, err = codecache.Open(dir); err != nil {
			return nil, err
		}
	}
	key := cacheKey(module, s.rewrite)
	if entry, ok := cache.Export(key); ok {
		return entry, nil
	}
	engine := codecache.NewEngine(cache, configured(wazero.NewRuntimeConfig()))
	defer engine.Close()
	if _, err := obtain(engine, module, s.rewrite); err != nil {
		return nil, err
	}
	if entry, ok := cache.Export(key); ok {
		return entry, nil
	}
	return nil, errors.New("the compile cache cannot take its native code")
}

// Import puts what [runtime.Module.Compiled] returned in the cache folder, so that running the module
// compiles nothing. That is native code, and must come from a process that this one trusts. If it is
// for another kind of processor, the module is compiled as usual.
func (s *Sandbox) Import(module *runtime.Module, compiled []byte) error {
	cache, err := s.cache()
	if err != nil {
		return err
	}
	return cache.Import(cacheKey(module, s.rewrite), compiled)
}
