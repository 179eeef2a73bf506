// Package omitted words what a program wrote and its result lacks, the same way on every tier.
package omitted

import (
	"fmt"
	"slices"
	"strings"
)

// named is how many files a message names. It counts the rest.
const named = 10

// Files gathers the output files that are left out. The zero value is empty.
type Files struct{ groups []group }

type group struct {
	why   string
	names []string
	count int
}

// Add notes a file, and why it is left out.
func (f *Files) Add(name, why string) {
	at := slices.IndexFunc(f.groups, func(g group) bool { return g.why == why })
	if at < 0 {
		at, f.groups = len(f.groups), append(f.groups, group{why: why})
	}
	f.groups[at].add(name)
}

// BadName notes a file whose name cannot leave a sandbox.
func (f *Files) BadName(name string) {
	f.Add(name, "its name is too long, is not UTF-8, or holds a backslash or a control character")
}

// TooMany notes a file beyond the limit on their number.
func (f *Files) TooMany(name string, limit int) {
	f.Add(name, fmt.Sprintf("a call keeps %d files, so pack them into an archive, or raise limits.files", limit))
}

// Lost returns a line for each cause. It is empty when nothing was left out.
func (f *Files) Lost() string {
	lines := make([]string, len(f.groups))
	for i, g := range f.groups {
		lines[i] = fmt.Sprintf("output files are lost (%d): %s: %s", g.count, g.list(), g.why)
	}
	return strings.Join(lines, "\n")
}

// Leftovers returns the warning for the paths that a program left in its working folder, or "". That
// folder is also HOME, so hidden folders and Python's hold only the caches of libraries.
func Leftovers(paths []string) string {
	var left group
	for _, path := range paths {
		if top, _, inFolder := strings.Cut(path, "/"); !inFolder || top[0] != '.' && top != "__pycache__" {
			left.add(path)
		}
	}
	if left.count == 0 {
		return ""
	}
	return "the working folder is not kept, and it held " + left.list() + ": write to /out to keep a file"
}

func (g *group) add(name string) {
	if g.count++; g.count <= named {
		g.names = append(g.names, fmt.Sprintf("%.60q", name))
	}
}

func (g *group) list() string {
	if rest := g.count - len(g.names); rest > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(g.names, ", "), rest)
	}
	return strings.Join(g.names, ", ")
}
