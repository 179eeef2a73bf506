package wasm

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/codecache"
	"github.com/cordon/cordon/wasm/internal/guard"
	"github.com/cordon/cordon/wasm/internal/wasmbin"
)

// cacheFormat changes whenever the way that a unit is stored does.
const cacheFormat = 1

func engineConfig() wazero.RuntimeConfig { return configured(wazero.NewRuntimeConfig()) }

func configured(engine wazero.RuntimeConfig) wazero.RuntimeConfig {
	return engine.WithDebugInfoEnabled(false).WithCoreFeatures(api.CoreFeaturesV2 |
		experimental.CoreFeaturesTailCall | experimental.CoreFeaturesExtendedConst | experimental.CoreFeaturesExceptionHandling)
}

// compileContext lets wazero compile on every core.
func compileContext() context.Context {
	return experimental.WithCompilationWorkers(context.Background(), goruntime.GOMAXPROCS(0))
}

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
	segments []guard.Segment
	// binary is the whole module or its outline, until it is compiled.
	binary   []byte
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
		Size: int64(module.Memory.Min) * wasmbin.PageSize, segments: info.Segments,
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

func malformed(cause error) error {
	if errors.Is(cause, wasmbin.ErrComponent) {
		return cause
	}
	return fmt.Errorf("it is malformed, or beyond what the tier supports: %w", cause)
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

// engineVersion keeps apart the entries of programs that share a cache, since wazero loads only the
// code of its own version. It is empty in a test binary.
var engineVersion = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range info.Deps {
			if dependency.Path == "github.com/tetratelabs/wazero" {
				return dependency.Version
			}
		}
	}
	return ""
})

func cacheKey(source *runtime.Module, options guard.Options) string {
	identity := fmt.Appendf(nil, "%d %d %s %v %s %s", cacheFormat, guard.Version, engineVersion(), options, goruntime.GOARCH, source.Digest)
	return fmt.Sprintf("%x%s", sha256.Sum256(identity), codecache.Suffix)
}

// compileEntry compiles a module for the cache.
func compileEntry(scratch string, source *runtime.Module, options guard.Options) (*codecache.Entry, error) {
	u, module, err := loadUnit(source, options)
	if err != nil {
		return nil, err
	}
	whole := module.Encode()
	guard.Outline(module)
	// The hash ties the outline to this code, and no other module's with the same declarations.
	module.Customs = []wasmbin.Custom{{Name: guard.Whole, Content: []byte(Digest(whole))}}
	u.binary = module.Encode()
	entry, err := codecache.Compile(compileContext(), engineConfig(), scratch, whole, u.binary)
	if err != nil {
		return nil, err
	}
	entry.Payload, err = u.marshal()
	return entry, err
}

func (u *unit) marshal() ([]byte, error) {
	described, err := json.Marshal(u)
	out := appendField(appendField(nil, described), u.binary)
	for _, segment := range u.segments {
		out = appendField(out, append(binary.LittleEndian.AppendUint32(nil, segment.Offset), segment.Bytes...))
	}
	return out, err
}

var errDamaged = errors.New("the compiled module is damaged")

func unmarshalUnit(payload []byte) (*unit, error) {
	fields, ok := splitFields(payload)
	if !ok || len(fields) < 2 {
		return nil, errDamaged
	}
	u := &unit{binary: fields[1], segments: make([]guard.Segment, 0, len(fields))}
	for _, field := range fields[2:] {
		if len(field) < 4 {
			return nil, errDamaged
		}
		u.segments = append(u.segments, guard.Segment{Offset: binary.LittleEndian.Uint32(field), Bytes: field[4:]})
	}
	return u, json.Unmarshal(fields[0], u)
}

func appendField(out, field []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(field))), field...)
}

func splitFields(data []byte) (fields [][]byte, ok bool) {
	for len(data) > 0 {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return nil, false
		}
		fields, data = append(fields, data[n:n+int(size)]), data[n+int(size):]
	}
	return fields, true
}

func recoverCompiler(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the compiler failed on it: %v", cause)
	}
}
