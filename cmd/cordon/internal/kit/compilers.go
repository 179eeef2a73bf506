package kit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// language is one way from a folder of source to a module.
type language struct {
	// marker matches a file that such a folder has.
	marker string
	// compile returns the module's path, which is out unless the compiler has a place of its own.
	compile func(job compilation, out string) (string, error)
	// guard prepares a guarded build. Cargo has none: a folder has too many ways to make it run a program.
	guard func(job *compilation, scratch string) error
}

var languages = map[string]language{"go": {"go.mod", compileGo, guardGo}, "rust": {"Cargo.toml", compileRust, nil}, "c": {"*.c", compileC, guardC}}

// languageOf tries C last, since the others' folders may hold some.
func languageOf(dir string) (language, bool) {
	for _, name := range []string{"go", "rust", "c"} {
		if found, _ := fs.Glob(os.DirFS(dir), languages[name].marker); len(found) > 0 {
			return languages[name], true
		}
	}
	return language{}, false
}

// compilation is where a compiler runs, and where its messages go.
type compilation struct {
	ctx context.Context
	// dir is the real path of the source, and workDir the compiler's working folder.
	dir, workDir string
	log          io.Writer
	// env and flags are what a guard adds to each program's variables, and to clang's options.
	env, flags []string
}

// run returns a program's standard output.
func (c compilation) run(env []string, program string, args ...string) ([]byte, error) {
	if _, err := exec.LookPath(program); err != nil {
		return nil, runtime.Errorf(runtime.ErrUnsupported, "building this tool needs %s: install it", program)
	}
	command := exec.CommandContext(c.ctx, program, args...)
	command.Dir, command.Stderr = c.workDir, c.log
	command.Env = slices.Concat(command.Environ(), c.env, env)
	out, err := command.Output()
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%s failed (%w): its messages are above", filepath.Base(program), err)
	}
	return out, nil
}

func compileGo(job compilation, out string) (string, error) {
	_, err := job.runGo("build", "-buildmode=c-shared", "-trimpath", "-o", out)
	return out, err
}

// runGo runs a command of Go on the folder's package. Go starts neither git nor a C compiler for it.
// A sandbox has no zone files, so the tag puts them in the module, for time.LoadLocation.
func (c compilation) runGo(verb string, args ...string) ([]byte, error) {
	return c.run([]string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOWORK=off"},
		"go", slices.Concat([]string{"-C", c.dir, verb, "-buildvcs=false", "-tags=timetzdata"}, args, []string{"."})...)
}

const cTarget = "--target=wasm32-wasi"

func clang() string {
	if sdk := os.Getenv("WASI_SDK_PATH"); sdk != "" {
		return filepath.Join(sdk, "bin", "clang")
	}
	return "clang"
}

func compileC(job compilation, out string) (string, error) {
	sources, err := fs.Glob(os.DirFS(job.dir), "*.c")
	if err != nil {
		return "", err
	}
	// With the stack first, an overflow traps and does not write over the data. Linking is a step of
	// its own, with no -O, or clang would have wasm-opt strip the names that a stack trace needs.
	link := []string{cTarget, "-mexec-model=reactor", "-Wl,--stack-first,-z,stack-size=1048576", "-o", out}
	for _, source := range sources {
		object := out + "." + source + ".o"
		args := []string{cTarget, "-mbulk-memory", "-O2", "-Wall", "-ffile-prefix-map=" + job.dir + "=.", "-c", "-o", object, filepath.Join(job.dir, source)}
		if _, err = job.run(nil, clang(), slices.Concat(job.flags, args)...); err != nil {
			return "", fmt.Errorf("%w. %s", err, cNeeds)
		}
		link = append(link, object)
	}
	if _, err = job.run(nil, clang(), link...); err != nil {
		return "", fmt.Errorf("%w. %s", err, cNeeds)
	}
	return out, nil
}

const cNeeds = "A tool in C needs clang, lld and wasi-libc, or WASI_SDK_PATH"

// rustTargets are the targets that a tool can be built for, best first. The second is the first's old name.
var rustTargets = []string{"wasm32-wasip1", "wasm32-wasi", "wasm32-unknown-unknown"}

// findRust returns the first toolchain on the PATH that has a Wasm library, as rustup's may lack one
// that the distribution's has.
func findRust(job compilation) (bin, target string, err error) {
	job.log = io.Discard
	for _, bin := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(bin) {
			continue
		}
		sysroot, err := job.run(nil, filepath.Join(bin, "rustc"), "--print", "sysroot")
		if at := slices.IndexFunc(rustTargets, func(target string) bool {
			_, missing := os.Stat(filepath.Join(strings.TrimSpace(string(sysroot)), "lib", "rustlib", target))
			return err == nil && missing == nil
		}); at >= 0 {
			return bin, rustTargets[at], nil
		}
	}
	return "", "", runtime.Errorf(runtime.ErrUnsupported,
		"no Rust on the PATH has a Wasm library: run `rustup target add wasm32-wasip1`, or install Debian's cargo and libstd-rust-dev-wasm32")
}

func compileRust(job compilation, _ string) (string, error) {
	bin, target, err := findRust(job)
	if err != nil {
		return "", err
	}
	report, err := job.run([]string{"RUSTC=" + filepath.Join(bin, "rustc")}, filepath.Join(bin, "cargo"),
		"build", "--quiet", "--release", "--target", target, "--message-format=json-render-diagnostics")
	if err != nil {
		return "", err
	}
	// The folder's own package is built last.
	for _, line := range slices.Backward(bytes.Split(report, []byte("\n"))) {
		var built struct{ Filenames []string }
		_ = json.Unmarshal(line, &built) // Other lines name no files.
		if at := slices.IndexFunc(built.Filenames, func(file string) bool { return filepath.Ext(file) == ".wasm" }); at >= 0 {
			return built.Filenames[at], nil
		}
	}
	return "", runtime.Errorf(runtime.ErrInvalidInput, `cargo built no module: set crate-type = ["cdylib"] under [lib]`)
}
