package wasm

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/guard"
	"github.com/cordon/cordon/wasm/internal/wasmbin"
)

// unit is one rewritten module. The cache keeps its exported fields as JSON.
type unit struct {
	Imports []importedFunc
	// Entries are those of the exports that the host may call.
	Entries []string
	// Size is the initial memory, in bytes.
	Size                    int64
	Globals                 []string
	HiddenState, Exceptions bool

	name     string
	data     guard.Data
	compiled wazero.CompiledModule
}

type importedFunc struct {
	Module, Name string
	Signature    signature
}

// newUnit rewrites a binary.
func newUnit(binary []byte, options guard.Options) (*unit, *wasmbin.Module, error) {
	if size := runtime.Size(len(binary)); size > MaxModuleSize {
		return nil, nil, runtime.Errorf(runtime.ErrLimitExceeded, "it has %s, and the limit is %s: strip its debug sections", size, MaxModuleSize)
	}
	module, err := wasmbin.Decode(binary)
	if err != nil {
		return nil, nil, malformed(err)
	}
	if module.Memory == nil {
		module.Memory = &wasmbin.Limits{HasMax: true} // Host functions then need no special case.
	}
	info, err := guard.Rewrite(module, options)
	if err != nil {
		return nil, nil, malformed(err)
	}
	u := &unit{
		Size: int64(module.Memory.Min) * wasmbin.PageSize, data: info.Data,
		Globals: info.Globals, HiddenState: info.HiddenState, Exceptions: info.Exceptions,
	}
	for _, imported := range module.Imports {
		u.Imports = append(u.Imports, importedFunc{imported.Module, imported.Name, signatureOf(module.Types[imported.Type])})
	}
	for _, export := range module.Exports {
		name := export.Name
		if export.Kind != wasmbin.KindFunc || !strings.HasPrefix(name, callPrefix) && !slices.Contains([]string{guard.Start, initializeExport, startExport}, name) {
			continue
		}
		if found := signatureOf(module.Signature(export.Index)); found != ":" && (name == callExport || !strings.HasPrefix(name, callPrefix)) {
			return nil, nil, fmt.Errorf("its export %s is %s, and must take and return nothing", name, found)
		}
		u.Entries = append(u.Entries, name)
	}
	return u, module, nil
}

// loadUnit rewrites a module's binary, which must have the digest under which it will be cached.
func loadUnit(source *runtime.Module, options guard.Options) (*unit, *wasmbin.Module, error) {
	binary, err := source.Load()
	if err != nil {
		return nil, nil, runtime.AsError(err)
	}
	if strings.HasPrefix(source.Digest, digestPrefix) && len(source.Digest) == len(digestPrefix)+2*sha256.Size && Digest(binary) != source.Digest {
		return nil, nil, fmt.Errorf("its content does not have the digest %s: install it again", source.Digest)
	}
	return newUnit(binary, options)
}

// checkMain checks a module that a call names, as opposed to one of its libraries.
func (u *unit) checkMain(libraries []string) (Kind, error) {
	if u.Exceptions {
		// wazero copies the whole stack at each try, and does not keep a caught exception alive.
		return "", unsupported{errors.New("it uses exception handling, which the tier cannot bound: build it without")}
	}
	for _, imported := range u.Imports {
		provided, ok := hostFunction(imported.Module, imported.Name)
		switch {
		case slices.Contains(libraries, imported.Module):
		case strings.HasPrefix(imported.Module, abiPrefix) && imported.Module != abiModule:
			return "", wrongVersion(strings.TrimPrefix(imported.Module, abiPrefix))
		case !ok:
			return "", unsupported{fmt.Errorf("it has the unknown import %q of %q: a module may import only from %s and WASI preview 1",
				imported.Name, imported.Module, abiModule)}
		case provided.signature != imported.Signature:
			return "", fmt.Errorf("it imports %q of %q as %s, but that function is %s",
				imported.Name, imported.Module, imported.Signature, provided.signature)
		}
	}
	if slices.Contains(u.Entries, callExport) {
		return Tool, nil
	}
	for _, entry := range u.Entries {
		if version, ok := strings.CutPrefix(entry, callPrefix); ok {
			return "", wrongVersion(version)
		}
	}
	if slices.Contains(u.Entries, startExport) {
		return Command, nil
	}
	return "", unsupported{fmt.Errorf("it exports neither %s, as a tool does, nor %s, as a WASI command does", callExport, startExport)}
}

func wrongVersion(version string) error {
	return unsupported{fmt.Errorf("it is built for ABI version %q, and this Cordon has version 1: rebuild the tool, or upgrade Cordon", version)}
}
