package kit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/internal/pathname"
	"github.com/cordon/cordon/runtime"
)

// A guarded build is for a folder that may be a stranger's. Its compiler runs nothing that the folder
// holds or names, uses no network, and reads only the folder and the compiler's own library.

// guard makes the job a guarded one, or says why it cannot be.
func (job *compilation) guard(language language, scratch string) error {
	if language.guard == nil {
		return refusal("its compiler runs code that the folder chooses, such as build.rs")
	}
	if err := checkFiles(job.dir); err != nil {
		return err
	}
	// A version manager's stand-in for a compiler obeys files in its working folder, and in those above.
	job.workDir = filepath.VolumeName(job.dir) + string(filepath.Separator)
	return language.guard(job, scratch)
}

func refusal(format string, args ...any) error {
	return runtime.Errorf(runtime.ErrDenied, format, args...)
}

// askForBuild adds the way on to the failure of a guarded build.
func askForBuild(dir string, cause error) error {
	return runtime.Errorf(runtime.AsError(cause).Code, "%s was not built: %w. `cordon tool add` lets a compiler run none of a folder's code, and read nothing outside it. "+
		"If you trust the folder, run `cordon tool build %[1]s` and add it again. Otherwise add a module that its author built", dir, cause)
}

func checkFiles(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Type().IsRegular() {
			return err
		}
		if info, err := root.Stat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			return refusal("%s leads to no file of the folder", path)
		}
		return nil
	})
}

func guardGo(job *compilation, _ string) error {
	job.env = []string{"GOTOOLCHAIN=local", "GOPROXY=off", "GONOPROXY=none", "GOVCS=*:off"}
	listing, err := job.runGo("list", "-deps", "-json=ImportPath,Dir,Standard,SFiles,SysoFiles")
	if err != nil {
		return err
	}
	for packages := json.NewDecoder(bytes.NewReader(listing)); packages.More(); {
		var p struct {
			ImportPath, Dir   string
			Standard          bool
			SFiles, SysoFiles []string
		}
		if err := packages.Decode(&p); err != nil {
			return err
		}
		switch {
		case p.Standard:
		case !pathname.Within(job.dir, p.Dir):
			return refusal("the package %s is outside it", p.ImportPath)
		case len(p.SFiles)+len(p.SysoFiles) > 0:
			return refusal("the package %s has assembly or object files, which can take in any file", p.ImportPath)
		}
	}
	return nil
}

// guardC shows clang a file system with nothing in it but the folder and the system's headers.
func guardC(job *compilation, scratch string) error {
	// Clang passes a source's bare name to itself, and takes @NAME for a file of options.
	if found, _ := fs.Glob(os.DirFS(job.dir), "@*.c"); len(found) > 0 {
		return refusal("clang would read options from a file, given the name %s", found[0])
	}
	job.env = []string{"CPATH=", "C_INCLUDE_PATH="}
	var messages strings.Builder
	probe := *job
	probe.log = &messages
	if _, err := probe.run(nil, clang(), cTarget, "-E", "-v", "-xc", "-"); err != nil {
		return fmt.Errorf("%w. %s", err, cNeeds)
	}
	_, headers, _ := strings.Cut(messages.String(), "#include <...> search starts here:")
	headers, _, found := strings.Cut(headers, "End of search list.")
	if !found {
		return errors.New("clang did not list its folders of headers")
	}
	show := func(dir string) map[string]string {
		return map[string]string{"type": "directory-remap", "name": dir, "external-contents": dir}
	}
	roots := []map[string]string{show(job.dir)}
	for dir := range strings.Lines(strings.TrimSpace(headers)) {
		roots = append(roots, show(filepath.Clean(strings.TrimSpace(dir))))
	}
	overlay, _ := json.Marshal(map[string]any{"version": 0, "fallthrough": false, "roots": roots}) // These all have a JSON form.
	path := filepath.Join(scratch, "files.json")
	// The assembler's .incbin goes round that file system.
	job.flags = []string{"-ivfsoverlay", path, "-fno-gnu-inline-asm"}
	return os.WriteFile(path, overlay, 0o600)
}
