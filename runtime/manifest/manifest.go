// Package manifest reads the TOML files that declare tools, and turns a tool's arguments into a call.
package manifest

import (
	"encoding/hex"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/tomlfile"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
)

// Version is the manifest format that this release writes and reads.
const Version = 1

// Manifest declares one tool. It has a native form (Command), a Wasm form (Module), or both.
type Manifest struct {
	// Version is the format's. A file without one is version 1.
	Version     int    `toml:"version"`
	Name        string `toml:"name"`
	Description string `toml:"description"`

	// Floor rules out the tiers below it.
	Floor runtime.Tier `toml:"floor,omitempty"`
	// Writes marks a tool that changes something outside its sandbox.
	Writes bool `toml:"writes,omitempty"`

	// Image is the root file system of Command: a built-in or configured image, or an OCI reference.
	Image string `toml:"image,omitempty"`
	// Packages are Debian packages from which to build that file system, in place of Image.
	Packages []string `toml:"packages,omitempty"`
	// Command is the program and its arguments, each a template: "{name}" is an argument's value.
	Command []string `toml:"command,omitempty"`
	// Stdin is the template of the standard input, for Command or a WASI command.
	Stdin string `toml:"stdin,omitempty"`
	// Env holds fixed variables for Command, or without one for a WASI command.
	Env map[string]string `toml:"env,omitempty"`

	// Module is the path of a Wasm file, from the manifest's folder, and ModuleDigest pins its bytes.
	Module       string `toml:"module,omitempty"`
	ModuleDigest string `toml:"module_digest,omitempty"`
	// InstalledFrom records where `cordon tool add` got the tool.
	InstalledFrom string `toml:"installed_from,omitempty"`
	// ModuleArgs are the templates of a WASI command's arguments.
	ModuleArgs []string `toml:"module_args,omitempty"`
	// EscalateOnMemory runs Command when Module runs out of memory.
	EscalateOnMemory bool `toml:"escalate_on_memory,omitempty"`
	// OutputSchema is the JSON Schema of the value that Module returns.
	OutputSchema string `toml:"output_schema,omitempty"`

	Arguments Arguments      `toml:"arguments,omitempty"`
	Limits    Limits         `toml:"limits,omitempty"`
	Grants    []broker.Grant `toml:"grants,omitempty"`
	Claims    Claims         `toml:"claims,omitempty"`
}

// ImageName returns the name by which the tiers know the image of Command. Manifests with the same
// packages share one.
func (m *Manifest) ImageName() string {
	if len(m.Packages) == 0 {
		return m.Image
	}
	return "packages=" + strings.Join(slices.Compact(slices.Sorted(slices.Values(m.Packages))), ",")
}

// Limits is [runtime.Limits] as a TOML table.
type Limits struct {
	Timeout   tomlfile.Duration `toml:"timeout,omitempty"`
	Memory    runtime.Size      `toml:"memory,omitempty"`
	Input     runtime.Size      `toml:"input,omitempty"`
	Output    runtime.Size      `toml:"output,omitempty"`
	Disk      runtime.Size      `toml:"disk,omitempty"`
	Files     int               `toml:"files,omitempty"`
	Processes int               `toml:"processes,omitempty"`
	CPUs      float64           `toml:"cpus,omitempty"`
}

// Runtime returns the limits for a call.
func (l Limits) Runtime() runtime.Limits {
	return runtime.Limits{
		Timeout: l.Timeout.Duration, Memory: l.Memory, Input: l.Input, Output: l.Output,
		Disk: l.Disk, Files: l.Files, Processes: l.Processes, CPUs: l.CPUs,
	}
}

// Validate refuses values that a tier might take for "no limit".
func (l Limits) Validate() error {
	if min(l.Memory, l.Input, l.Output, l.Disk) < 0 || min(l.Files, l.Processes) < 0 || !(l.CPUs >= 0 && l.CPUs <= 4096) {
		return errors.New("a limit cannot be negative, and cpus is at most 4096")
	}
	if l.Memory != 0 && l.Memory < runtime.MiB {
		return errors.New(`memory is below 1 MiB: give it a unit, as in "512MiB"`)
	}
	return nil
}

// Claims names the files that parse_document hands to this tool, ahead of the built-in parsers.
type Claims struct {
	// Extensions are ends of file names, such as ".ics".
	Extensions []string `toml:"extensions,omitempty"`
	// Magic holds first bytes of files, in hexadecimal.
	Magic []string `toml:"magic,omitempty"`
}

// Any reports whether the tool claims some files.
func (c Claims) Any() bool { return len(c.Extensions)+len(c.Magic) > 0 }

// Match reports whether a file is claimed, by its name or its first bytes.
func (c Claims) Match(name string, data []byte) bool {
	name = strings.ToLower(path.Base(name))
	head := hex.EncodeToString(data[:min(len(data), maxMagic)])
	return slices.ContainsFunc(c.Extensions, func(end string) bool { return strings.HasSuffix(name, strings.ToLower(end)) }) ||
		slices.ContainsFunc(c.Magic, func(magic string) bool { return strings.HasPrefix(head, strings.ToLower(magic)) })
}

// Load reads and checks a manifest file.
func Load(path string) (*Manifest, error) {
	file, err := tomlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(file, nil)
}

// Parse reads and checks a manifest. Its errors start with the file's name and a line. For a text that is
// only part of a manifest, fill adds the rest before the check.
func Parse(file tomlfile.File, fill func(*Manifest) error) (*Manifest, error) {
	manifest := &Manifest{Version: Version}
	err := file.Decode(manifest)
	if manifest.Version != Version {
		return nil, file.Errorf("version", "this Cordon reads version %d, not %d: upgrade it", Version, manifest.Version)
	}
	if err == nil && fill != nil {
		err = fill(manifest)
	}
	if err != nil {
		return nil, err
	}
	if err := manifest.validate(file); err != nil {
		return nil, err
	}
	return manifest, nil
}
