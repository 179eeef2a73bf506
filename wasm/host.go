package wasm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/guard"
	"github.com/cordon/cordon/wasm/internal/wasi"
)

// The module from which a tool imports the ABI.
const (
	abiPrefix = "cordon_v"
	abiModule = abiPrefix + "1"
)

// hostFunc is a function that a module can import. It ends the call by panicking.
type hostFunc struct {
	signature signature
	call      func(e *execution, memory wasi.Memory, args []uint64) uint64
}

// hostFuncs and [wasi.Funcs] are everything that a module can ask of the host.
var hostFuncs = map[[2]string]hostFunc{
	{abiModule, "size"}:          {"ii:I", (*execution).size},
	{abiModule, "read"}:          {"iiIii:i", (*execution).read},
	{abiModule, "emit"}:          {"iii:", (*execution).emit},
	{abiModule, "fetch"}:         {"iiii:", (*execution).fetch},
	{abiModule, "library_read"}:  {"iiiii:", (*execution).libraryRead},
	{abiModule, "library_write"}: {"iiiii:", (*execution).libraryWrite},
	{abiModule, "library_load"}:  {"iiiiiIi:i", (*execution).libraryLoad},

	// Every host function polls first, which is all that a tick is for.
	{guard.Module, guard.Tick}:    {":i", func(*execution, wasi.Memory, []uint64) uint64 { return guard.Fuel }},
	{guard.Module, guard.Refused}: {":", func(e *execution, _ wasi.Memory, _ []uint64) uint64 { e.starved = true; return 0 }},

	{"env", "emscripten_notify_memory_growth"}: {"i:", func(*execution, wasi.Memory, []uint64) uint64 { return 0 }},
}

func hostFunction(module, name string) (hostFunc, bool) {
	if f, ok := wasi.Funcs[name]; ok && module == wasi.Module {
		return hostFunc{signature(f.Signature), func(e *execution, memory wasi.Memory, args []uint64) uint64 {
			return f.Call(&e.system, memory, args)
		}}, true
	}
	f, ok := hostFuncs[[2]string{module, name}]
	return f, ok
}

// instantiateHosts provides what the program's units import. Where a library imports something
// else, such as a callback that its user never sets, it gets a function that traps.
func (p *program) instantiateHosts(libraries []string) error {
	builders := map[string]wazero.HostModuleBuilder{}
	for _, u := range p.units {
		for _, imported := range u.Imports {
			if slices.Contains(libraries, imported.Module) {
				continue
			}
			f, ok := hostFunction(imported.Module, imported.Name)
			if !ok {
				missing := fmt.Errorf("it called %s.%s, which the host does not provide", imported.Module, imported.Name)
				f = hostFunc{imported.Signature, func(*execution, wasi.Memory, []uint64) uint64 { panic(missing) }}
			}
			if builders[imported.Module] == nil {
				builders[imported.Module] = p.engine.NewHostModuleBuilder(imported.Module)
			}
			params, results := f.signature.types()
			builders[imported.Module].NewFunctionBuilder().WithGoModuleFunction(f.bind(), params, results).Export(imported.Name)
		}
	}
	for name, builder := range builders {
		ctx := context.Background()
		if p.rewrite.Profile && name == guard.Module {
			ctx = withSampling(ctx)
		}
		if _, err := builder.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (f hostFunc) bind() api.GoModuleFunc {
	params, results := f.signature.types()
	return func(ctx context.Context, caller api.Module, stack []uint64) {
		e := executionOf(ctx)
		e.Poll()
		for i, param := range params {
			if param == api.ValueTypeI32 {
				stack[i] = uint64(uint32(stack[i])) // wazero leaves the upper half undefined.
			}
		}
		if result := f.call(e, memoryOf(caller), stack); len(results) > 0 {
			stack[0] = result
		}
	}
}

// input returns a named input. There are none while a module initialises.
func (e *execution) input(name []byte) ([]byte, bool) {
	if e.decoder == nil || len(name) > wire.MaxField {
		return nil, false
	}
	return e.inputs.find(string(name))
}

// size(name, name_size) -> size
func (e *execution) size(memory wasi.Memory, args []uint64) uint64 {
	if data, ok := e.input(memory.Slice(args[0], args[1])); ok {
		return uint64(len(data))
	}
	return api.EncodeI64(-1)
}

// read(name, name_size, offset, into, size) -> copied
func (e *execution) read(memory wasi.Memory, args []uint64) uint64 {
	return e.copyInput(memory.Slice(args[3], args[4]), memory.Slice(args[0], args[1]), args[2])
}

func (e *execution) copyInput(into, name []byte, offset uint64) uint64 {
	data, _ := e.input(name)
	return e.copy(into, data[min(offset, uint64(len(data))):])
}

// copy works in pieces, since one long copy could be neither stopped nor paused for the collector.
func (e *execution) copy(into, from []byte) uint64 {
	const piece = 1 << 20
	size := min(len(into), len(from))
	for done := 0; done < size; done += piece {
		if done > 0 {
			e.Poll()
		}
		copy(into[done:], from[done:min(done+piece, size)])
	}
	return uint64(size)
}

// emit(kind, payload, size)
func (e *execution) emit(memory wasi.Memory, args []uint64) uint64 {
	if e.decoder == nil {
		panic(errors.New("it called emit outside " + callExport))
	}
	kind := wire.Kind(min(args[0], 0xff)) // The decoder knows no such kind.
	if err := e.decoder.Add(kind, memory.Slice(args[1], args[2])); err != nil {
		panic(halt{runtime.DecodeError(e.call, err)})
	}
	return 0
}

// fetch(head, head_size, body, body_size)
func (e *execution) fetch(memory wasi.Memory, args []uint64) uint64 {
	if e.decoder == nil {
		panic(errors.New("it called fetch outside " + callExport))
	}
	ctx, cancel := e.call.Clock.WithTimeout(e.ctx, e.left(), nil)
	defer cancel()
	e.inputs.fetch(ctx, memory.Slice(args[0], args[1]), memory.Slice(args[2], args[3]))
	e.Poll()
	return 0
}

// libraryMemory returns the memory of the library that the first two arguments name.
func (e *execution) libraryMemory(memory wasi.Memory, args []uint64) wasi.Memory {
	name := memory.Slice(args[0], min(args[1], wire.MaxName))
	library := e.library(string(name))
	if library == nil {
		panic(fmt.Errorf("it has no library named %q", name))
	}
	return memoryOf(library)
}

// library_read(library, library_size, address, into, size)
func (e *execution) libraryRead(memory wasi.Memory, args []uint64) uint64 {
	return e.copy(memory.Slice(args[3], args[4]), e.libraryMemory(memory, args).Slice(args[2], args[4]))
}

// library_write(library, library_size, address, from, size)
func (e *execution) libraryWrite(memory wasi.Memory, args []uint64) uint64 {
	return e.copy(e.libraryMemory(memory, args).Slice(args[2], args[4]), memory.Slice(args[3], args[4]))
}

// library_load(library, library_size, address, name, name_size, offset, size) -> copied
func (e *execution) libraryLoad(memory wasi.Memory, args []uint64) uint64 {
	return e.copyInput(e.libraryMemory(memory, args).Slice(args[2], args[6]), memory.Slice(args[3], args[4]), args[5])
}
