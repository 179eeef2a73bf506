package wasm

import (
	"context"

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
	var entry *codecache.Entry
	done := make(chan error, 1)
	go func() {
		var err error
		entry, err = s.entry(module)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, refusal(module.Name, err)
		}
		return appendField(appendField(appendField(nil, []byte(entry.CodeName)), entry.Payload), entry.Code), nil
	}
}

func (s *Sandbox) entry(module *runtime.Module) (entry *codecache.Entry, err error) {
	s.exporting.Lock()
	defer s.exporting.Unlock()
	defer recoverCompiler(&err)
	cache, err := s.cache()
	if err != nil {
		return compileEntry("", module, s.rewrite)
	}
	key := cacheKey(module, s.rewrite)
	if entry, ok := cache.Get(key, true); ok {
		return entry, nil
	}
	if entry, err = compileEntry(cache.Scratch(), module, s.rewrite); err == nil {
		_ = cache.Put(key, entry) // The entry is good even if the disk is full.
	}
	return entry, err
}

// Import puts what [runtime.Module.Compiled] returned in the cache folder, so that running the module
// compiles nothing. That is native code, and must come from a process that this one trusts. If it is
// for another kind of processor, the module is compiled as usual.
func (s *Sandbox) Import(module *runtime.Module, compiled []byte) error {
	cache, err := s.cache()
	if err != nil {
		return err
	}
	fields, ok := splitFields(compiled)
	if !ok || len(fields) != 3 {
		return errDamaged
	}
	return cache.Put(cacheKey(module, s.rewrite), &codecache.Entry{CodeName: string(fields[0]), Payload: fields[1], Code: fields[2]})
}
