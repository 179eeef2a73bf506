package wasm

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/gotune"
	"github.com/cordon/cordon/wasm/internal/guard"
	"github.com/cordon/cordon/wasm/internal/wasmbin"
)

// MaxModuleSize bounds a module's binary.
const MaxModuleSize = 128 * runtime.MiB

// ManifestSection names the custom section in which a tool carries its manifest.
const ManifestSection = "cordon.manifest"

// Kind says how a module is run.
type Kind string

// The kinds of module.
const (
	// Tool follows the tool ABI.
	Tool Kind = "tool"
	// Command is a WASI preview 1 command.
	Command Kind = "command"
)

// The exports that the host calls.
const (
	callPrefix       = "cordon_call_v"
	callExport       = callPrefix + "1"
	initializeExport = "_initialize"
	startExport      = "_start"
)

const digestPrefix = "sha256:"

// Digest returns the value of [runtime.Module.Digest] for a binary.
func Digest(binary []byte) string { return fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256(binary)) }

// NewModule returns the module of a binary, which must not change afterwards.
func NewModule(name string, binary []byte) *runtime.Module {
	return &runtime.Module{Name: name, Digest: Digest(binary), Load: func() ([]byte, error) { return binary, nil }}
}

// Validate checks a binary's imports, exports and code, and says how the tier would run it. It runs none
// of it, and leaves the slow step of making native code to [Sandbox.Compile], which keeps the result.
func Validate(binary []byte) (kind Kind, err error) {
	defer func() {
		if err != nil {
			kind, err = "", refusal("the module", err)
		}
	}()
	defer recoverCompiler(&err)
	u, _, err := newUnit(binary, guard.Options{})
	if err != nil {
		return "", err
	}
	if kind, err = u.checkMain(nil); err != nil {
		return "", err
	}
	// The rewrite takes out some parts that can be at fault, so the module is checked as it came.
	original, err := wasmbin.Decode(binary)
	if err != nil {
		return "", err
	}
	original.Customs = nil
	ctx := compileContext()
	engine := wazero.NewRuntimeWithConfig(ctx, configured(wazero.NewRuntimeConfigInterpreter()))
	if _, err = engine.CompileModule(ctx, original.Encode()); err != nil {
		err = malformed(err)
	}
	return kind, errors.Join(err, engine.Close(ctx))
}

// unsupported is the cause for refusing a module that is sound in itself.
type unsupported struct{ error }

func refusal(name string, cause error) error {
	code := runtime.ErrInvalidInput
	if known, ok := errors.AsType[*runtime.Error](cause); ok {
		code = known.Code
	} else if errors.As(cause, &unsupported{}) || errors.Is(cause, wasmbin.ErrComponent) {
		code = runtime.ErrUnsupported
	}
	return runtime.Errorf(code, "%s cannot be run: %w", name, cause)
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

// Optimize returns a faster module that does the same. It changes only what Go's compiler built.
func Optimize(binary []byte) ([]byte, error) {
	module, err := wasmbin.Decode(binary)
	if err != nil {
		return nil, refusal("the module", err)
	}
	if changed, err := gotune.Tune(module); err != nil {
		return nil, refusal("the module", err)
	} else if !changed {
		return binary, nil
	}
	return module.Encode(), nil
}

// Section returns the content of a module's custom section.
func Section(binary []byte, name string) ([]byte, bool) { return wasmbin.Section(binary, name) }

// WithSection returns a copy of a module that has a custom section, in place of any of that name.
func WithSection(binary []byte, name string, content []byte) ([]byte, error) {
	binary, err := wasmbin.WithSection(binary, wasmbin.Custom{Name: name, Content: content})
	if err != nil {
		return nil, refusal("the module", err)
	}
	return binary, nil
}
