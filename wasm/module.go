package wasm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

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

// configured has an engine accept the WebAssembly that the rewriter knows.
func configured(engine wazero.RuntimeConfig) wazero.RuntimeConfig {
	return engine.WithDebugInfoEnabled(false).WithCoreFeatures(api.CoreFeaturesV2 |
		experimental.CoreFeaturesTailCall | experimental.CoreFeaturesExtendedConst | experimental.CoreFeaturesExceptionHandling)
}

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
	ctx := context.Background()
	engine := wazero.NewRuntimeWithConfig(ctx, configured(wazero.NewRuntimeConfigInterpreter()))
	if _, err = engine.CompileModule(ctx, original.Encode()); err != nil {
		err = malformed(err)
	}
	return kind, errors.Join(err, engine.Close(ctx))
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
