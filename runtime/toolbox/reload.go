package toolbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime/manifest"
)

// catalogue is the tools at one moment. It never changes.
type catalogue struct {
	tools []*Tool
	// named also has the tools that are turned off.
	named    map[string]*Tool
	problems []error
	// files holds what each manifest gave, by path.
	files map[string]loaded
}

// loaded is a manifest's tool or its fault, and the stamp of the files that it came from.
type loaded struct {
	tool          *Tool
	err           error
	module, stamp string
}

// Problems returns the faults of the manifests that are not being served.
func (t *Toolbox) Problems() []error { return slices.Clone(t.current.Load().problems) }

// Reload reads the manifests that have changed, and reports whether the tools or the problems have.
// A manifest that has gone bad withdraws its tool: the edit may have been meant to restrict it.
func (t *Toolbox) Reload() (changed bool) {
	t.reloading.Lock()
	defer t.reloading.Unlock()
	old, next := t.current.Load(), &catalogue{files: map[string]loaded{}}
	byName := maps.Clone(t.builtIn)
	for _, folder := range t.options.Folders {
		entries, err := os.ReadDir(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			next.problems = append(next.problems, err)
		}
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if _, seen := next.files[path]; seen || filepath.Ext(path) != ".toml" || strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			file, known := old.files[path]
			if !known || file.stamp != stamp(path)+stamp(file.module) {
				file = t.load(path)
			}
			next.files[path] = file
			switch {
			case file.err != nil:
				next.problems = append(next.problems, file.err)
			case byName[file.tool.Name] != nil:
				next.problems = append(next.problems, fmt.Errorf("%s: another tool is already named %s", path, file.tool.Name))
			default:
				byName[file.tool.Name] = file.tool
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if !byName[name].settings.Disabled {
			next.tools = append(next.tools, byName[name])
		}
	}
	next.named = byName
	t.current.Store(next)
	return !slices.Equal(old.tools, next.tools) ||
		!slices.EqualFunc(old.problems, next.problems, func(a, b error) bool { return a.Error() == b.Error() })
}

// load takes each stamp before it reads, so that a write in between is seen by the next Reload.
func (t *Toolbox) load(path string) loaded {
	file := loaded{stamp: stamp(path)}
	if file.stamp == "" {
		file.err = fmt.Errorf("%s: this is not a regular file", path)
		return file
	}
	m, err := manifest.Load(path)
	if err != nil {
		file.err = err
		return file
	}
	if file.module = modulePath(path, m); file.module != "" {
		moduleStamp := stamp(file.module)
		if moduleStamp == "" {
			file.err = fmt.Errorf("%s: its module %s is not a file", path, file.module)
			return file
		}
		file.stamp += moduleStamp
	}
	file.tool = t.declare(path, m)
	return file
}

// stamp changes when a file does. It is empty for anything but a regular file.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode(), ";")
}
