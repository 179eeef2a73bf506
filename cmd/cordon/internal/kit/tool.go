// Package kit is what `cordon tool` does: it starts, builds, tests, installs and publishes tools.
package kit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"

	"github.com/cordon/cordon/internal/bounded"
	"github.com/cordon/cordon/internal/tomlfile"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/wasm"
)

// ManifestFile is the name of the manifest in a tool's folder.
const ManifestFile = "tool.toml"

// Tool is a checked manifest and its module.
type Tool struct {
	*manifest.Manifest
	// Binary is nil for a tool that has only a native form.
	Binary []byte
}

// Open reads a tool from a module that carries its manifest, or from a manifest and the module that it names.
func Open(path string) (*Tool, error) {
	if filepath.Ext(path) != ".toml" {
		binary, err := readModule(path)
		if err != nil {
			return nil, err
		}
		return Unpack(path, binary)
	}
	m, err := manifest.Load(path)
	if err != nil {
		return nil, invalid(err)
	}
	tool := &Tool{Manifest: m}
	if m.Module == "" {
		return tool, nil
	}
	if tool.Binary, err = readModule(beside(path, m.Module)); err != nil {
		return nil, err
	}
	if digest := wasm.Digest(tool.Binary); m.ModuleDigest != "" && m.ModuleDigest != digest {
		return nil, runtime.Errorf(runtime.ErrDenied, "%s is %s, and %s pins %s", m.Module, digest, path, m.ModuleDigest)
	}
	_, err = wasm.Validate(tool.Binary)
	return tool, err
}

// Unpack reads a module that carries its manifest. The name is for messages.
func Unpack(name string, binary []byte) (*Tool, error) {
	if _, err := wasm.Validate(binary); err != nil {
		return nil, err
	}
	text, ok := wasm.Section(binary, wasm.ManifestSection)
	if !ok {
		return nil, runtime.Errorf(runtime.ErrInvalidInput,
			"%s carries no manifest: build it with `cordon tool build`, or write a manifest that names it as its module, and give that", name)
	}
	m, err := manifest.Parse(tomlfile.File{Name: name + " (its manifest)", Data: text}, func(m *manifest.Manifest) error {
		m.Module, m.ModuleDigest = m.Name+".wasm", "" // The module is this one, whatever it says.
		return nil
	})
	if err != nil {
		return nil, invalid(err)
	}
	return &Tool{m, binary}, nil
}

// Pack returns the tool as one file: its module, with the manifest in it.
func (t *Tool) Pack() ([]byte, error) {
	if t.Binary == nil {
		return nil, runtime.Errorf(runtime.ErrUnsupported, "%s has no module: share its manifest as it is", t.Name)
	}
	carried := *t.Manifest
	carried.Module, carried.ModuleDigest, carried.InstalledFrom = "", "", ""
	text, err := toml.Marshal(carried)
	if err != nil {
		return nil, err
	}
	return wasm.WithSection(t.Binary, wasm.ManifestSection, text)
}

// Restrict takes away what needs the operator's word: the tool's grants, a command that needs packages,
// and each of its limits that is above the operator's.
func (t *Tool) Restrict(operator runtime.Limits) {
	l := &t.Limits
	t.Grants = nil
	if len(t.Packages) > 0 {
		t.Packages, t.Command, t.Env, t.EscalateOnMemory = nil, nil, nil, false
	}
	unsetAbove(&l.Timeout.Duration, operator.Timeout)
	unsetAbove(&l.Memory, operator.Memory)
	unsetAbove(&l.Input, operator.Input)
	unsetAbove(&l.Output, operator.Output)
	unsetAbove(&l.Disk, operator.Disk)
	unsetAbove(&l.Files, operator.Files)
	unsetAbove(&l.Processes, operator.Processes)
	unsetAbove(&l.CPUs, operator.CPUs)
}

func unsetAbove[T ~int | ~int64 | ~float64](limit *T, most T) {
	if *limit > most {
		*limit = 0
	}
}

func readModule(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%s is not a file: build the module first, or check its name", path)
	} else if err != nil {
		return nil, err
	}
	if size := runtime.Size(info.Size()); size > wasm.MaxModuleSize {
		return nil, tooLarge(path, size)
	}
	return bounded.ReadFile(path, int64(wasm.MaxModuleSize))
}

func tooLarge(name string, size runtime.Size) error {
	return runtime.Errorf(runtime.ErrLimitExceeded, "%s has %s, and the limit for a module is %s: strip its debug sections", name, size, wasm.MaxModuleSize)
}

// beside resolves a path that a file names.
func beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

// invalid gives a code to an error that has none.
func invalid(err error) error {
	if _, coded := errors.AsType[*runtime.Error](err); coded {
		return err
	}
	return runtime.Errorf(runtime.ErrInvalidInput, "%w", err)
}
