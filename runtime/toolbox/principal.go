package toolbox

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/roots"
)

// Principal is what one principal may use.
type Principal struct {
	// Roots, when set, take the place of the Toolbox's.
	Roots *roots.Roots
	// Tools, unless it is nil, names the only tools, with * for any text.
	Tools []string
}

// Principals names those that have settings of their own.
func (t *Toolbox) Principals() []string { return slices.Sorted(maps.Keys(t.options.Principals)) }

func (t *Toolbox) rootsOf(principal string) *roots.Roots {
	return cmp.Or(t.options.Principals[principal].Roots, t.options.Roots)
}

// Permit refuses a tool that is not among a principal's.
func (t *Toolbox) Permit(principal, tool string) error {
	patterns := t.options.Principals[principal].Tools
	if patterns == nil || slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, tool); return ok }) {
		return nil
	}
	return runtime.Errorf(runtime.ErrDenied, "%s may not use %.80s: the operator can add it to principals.%[1]s.tools", principal, tool)
}

func (t *Toolbox) toolsOf(principal string) []*Tool {
	return slices.DeleteFunc(t.Tools(), func(tool *Tool) bool { return t.Permit(principal, tool.Name) != nil })
}

// Describe returns what a principal is told of a tool beside its Description: its own roots, and the
// formats that its other tools read.
func (t *Toolbox) Describe(principal, tool string) string {
	if t.builtIn[tool] == nil || tool == runCodeName {
		return ""
	}
	var paths []string
	for _, root := range t.rootsOf(principal).List() {
		paths = append(paths, root.Path)
	}
	text := " Paths are under " + strings.Join(paths, ", ") + "."
	if len(paths) == 0 {
		text = " This server has no root folder, so paths do not work."
	}
	if tool == parseDocumentName {
		text += describeClaims(t.toolsOf(principal))
	}
	return text
}

// RootOf returns a root, of any principal, that holds one of the paths.
func (t *Toolbox) RootOf(paths ...string) (string, bool) {
	for _, principal := range append(t.Principals(), runtime.Local) {
		for _, path := range paths {
			absolute, _ := filepath.Abs(path) // Without a working folder, a relative path leads nowhere.
			if place, err := t.rootsOf(principal).Find(absolute); err == nil {
				return place.Root, true
			}
		}
	}
	return "", false
}

// Exposed describes each file of secrets that lies under a root: the broker's, and the token file.
func (t *Toolbox) Exposed(tokenFile string) (exposed []string) {
	files := map[string]string{"server.token_file": tokenFile}
	if t.options.Broker != nil {
		maps.Copy(files, t.options.Broker.Settings().SecretFiles())
	}
	for _, setting := range slices.Sorted(maps.Keys(files)) {
		if files[setting] == "" {
			continue
		}
		// The folder counts too, for a file that is written later.
		if root, ok := t.RootOf(files[setting], filepath.Dir(files[setting])); ok {
			exposed = append(exposed, fmt.Sprintf("%s, %s, is under the root %s, where tools can read it", setting, files[setting], root))
		}
	}
	return exposed
}
