package kit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/tomlfile"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/wasm"
)

// Builder compiles tools' folders. Compilers run on the host, as they would for their user.
type Builder struct {
	// Sandbox runs a module to learn its schemas.
	Sandbox *wasm.Sandbox
	// Log receives the compilers' messages.
	Log io.Writer
	// Quick leaves out wasm-opt.
	Quick bool
	// Guarded builds only what is safe to build from a stranger's folder.
	Guarded bool
}

// Build compiles a folder into the module that its manifest names, and returns that file's path.
func (b Builder) Build(ctx context.Context, dir string) (*Tool, string, error) {
	source, err := tomlfile.Read(filepath.Join(dir, ManifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", notATool(dir)
	} else if err != nil {
		return nil, "", err
	}
	tool, began := &Tool{}, time.Now()
	tool.Manifest, err = manifest.Parse(source, func(m *manifest.Manifest) (err error) {
		// The build replaces this file.
		if filepath.Ext(m.Module) != ".wasm" {
			return source.Errorf("module", "name the .wasm file to build, such as %q", m.Name+".wasm")
		}
		if b.Guarded && !filepath.IsLocal(m.Module) {
			return askForBuild(dir, refusal("the build would replace %s, which is outside it", m.Module))
		}
		if tool.Binary, err = b.compile(ctx, dir); err != nil && b.Guarded {
			return askForBuild(dir, err)
		} else if err != nil {
			return err
		}
		return b.describe(ctx, source, m, tool.Binary)
	})
	if err != nil {
		return nil, "", invalid(err)
	}
	bare := tool.Binary
	if tool.Binary, err = tool.Pack(); err != nil {
		return nil, "", err
	}
	if isTyped(bare) {
		b.keepCode(ctx, wasm.NewModule(tool.Name, bare), wasm.NewModule(tool.Name, tool.Binary))
	}
	path := beside(source.Name, tool.Module)
	return tool, path, writeBuild(dir, path, tool.Binary, began)
}

// keepCode files the native code that describe left under the packed module too, which differs only
// by its manifest. A failure costs one more compilation.
func (b Builder) keepCode(ctx context.Context, bare, packed *runtime.Module) {
	if code, err := b.Sandbox.Precompiled(bare).Compiled(ctx); err == nil {
		_ = b.Sandbox.Import(packed, code)
	}
}

// writeBuild writes a module, and dates it so that lastBuild sees every change that it lacks.
func writeBuild(dir, module string, binary []byte, began time.Time) error {
	// Cargo writes its lock file and its output beside the source.
	edited := changedSince(dir, began, ".", "Cargo.lock")
	if err := atomicfile.Write(module, binary, 0o644); err != nil {
		return err
	}
	// The write has touched the module's folder, which is no change to the source.
	folder, err := os.Stat(filepath.Dir(module))
	if err != nil {
		return err
	}
	if edited {
		return os.Chtimes(module, time.Time{}, began)
	}
	return os.Chtimes(module, time.Time{}, folder.ModTime())
}

func notATool(dir string) error {
	return runtime.Errorf(runtime.ErrInvalidInput, "%s has no %s: name a tool's folder, or make one with `cordon tool new`", dir, ManifestFile)
}

// Open is [Open] for a file. For a folder of source it builds, unless the module is newer than all of it.
func (b Builder) Open(ctx context.Context, path string) (*Tool, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return Open(path)
	}
	if _, err := os.Stat(filepath.Join(path, ManifestFile)); errors.Is(err, fs.ErrNotExist) {
		return nil, notATool(path)
	}
	if _, hasSource := languageOf(path); !hasSource {
		return Open(filepath.Join(path, ManifestFile))
	}
	if module, current := lastBuild(path); current {
		return Open(module)
	}
	tool, _, err := b.Build(ctx, path)
	return tool, err
}

// lastBuild returns a folder's module, and whether no source has changed since it was built.
func lastBuild(dir string) (module string, current bool) {
	var m manifest.Manifest
	source, err := tomlfile.Read(filepath.Join(dir, ManifestFile))
	if err != nil || source.Decode(&m) != nil {
		return "", false
	}
	module = beside(source.Name, m.Module)
	built, err := os.Stat(module)
	if err != nil || built.IsDir() {
		return "", false
	}
	return module, !changedSince(dir, built.ModTime())
}

// changedSince looks at folders too, since only they show that a file was removed or renamed.
func changedSince(dir string, then time.Time, except ...string) bool {
	return fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (path == casesFolder || path == "target" || strings.HasPrefix(path, ".git")) {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err == nil && info.ModTime().After(then) && !slices.Contains(except, path) {
			return errors.New("changed")
		}
		return err
	}) != nil
}

func (b Builder) compile(ctx context.Context, dir string) ([]byte, error) {
	language, ok := languageOf(dir)
	if !ok {
		return nil, runtime.Errorf(runtime.ErrInvalidInput,
			"%s has no go.mod, Cargo.toml or C file: a module that is built already needs only `cordon tool add`", dir)
	}
	scratch, err := os.MkdirTemp("", "cordon-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	job := compilation{ctx: ctx, dir: dir, workDir: dir, log: b.Log}
	if err == nil && b.Guarded {
		err = job.guard(language, scratch)
	}
	if err != nil {
		return nil, err
	}
	path, err := language.compile(job, filepath.Join(scratch, "module.wasm"))
	if err != nil {
		return nil, err
	}
	binary, err := readModule(path)
	if err == nil {
		binary, err = wasm.Optimize(binary)
	}
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath("wasm-opt"); err == nil && !b.Quick {
		if smaller, err := optimize(job, filepath.Join(scratch, "tuned.wasm"), binary); err == nil {
			binary = smaller
		} else {
			fmt.Fprintf(b.Log, "going on without wasm-opt: %v\n", err)
		}
	}
	_, err = wasm.Validate(binary)
	return binary, err
}

// optimize keeps the functions' names, and lets wasm-opt use no instruction that the tier lacks.
func optimize(job compilation, path string, binary []byte) ([]byte, error) {
	if err := os.WriteFile(path, binary, 0o600); err != nil {
		return nil, err
	}
	if _, err := job.run(nil, "wasm-opt", "-O2", "--debuginfo", "--strip-dwarf", "--enable-bulk-memory", "--enable-sign-ext", "--enable-simd",
		"--enable-nontrapping-float-to-int", "--enable-mutable-globals", "--enable-multivalue", "-o", path, path); err != nil {
		return nil, err
	}
	return readModule(path)
}

func isTyped(binary []byte) bool { return bytes.Contains(binary, []byte(wire.DescribeArgument)) }

// describe asks a module that package typed serves for its arguments and its output's schema.
func (b Builder) describe(ctx context.Context, source tomlfile.File, m *manifest.Manifest, binary []byte) error {
	if !isTyped(binary) {
		return nil
	}
	fromTypes := source.Errorf("arguments", "this tool's arguments and output_schema come from its Go types: here, only set `data` on an argument that they have")
	if m.OutputSchema != "" {
		return fromTypes
	}
	result, err := runtime.Once(ctx, b.Sandbox, &runtime.Job{
		Call:   runtime.Call{Tool: m.Name, Limits: runtime.DefaultLimits(), Args: fmt.Appendf(nil, "{%q: true}", wire.DescribeArgument)},
		Module: wasm.NewModule(m.Name, binary),
	})
	if err != nil {
		return fmt.Errorf("asking %s for its types: %w", m.Name, err)
	}
	var described struct {
		Arguments    manifest.Arguments
		OutputSchema string `json:"output_schema"`
	}
	if result.Reply == nil || json.Unmarshal(result.Reply.Value, &described) != nil {
		return fmt.Errorf("%s did not describe its types: call typed.Handle from init", m.Name)
	}
	for name, written := range m.Arguments {
		argument, known := described.Arguments[name]
		if !known || !reflect.DeepEqual(written, manifest.Argument{Data: written.Data}) {
			return fromTypes
		}
		argument.Data = written.Data
		described.Arguments[name] = argument
	}
	m.Arguments, m.OutputSchema = described.Arguments, described.OutputSchema
	return nil
}
