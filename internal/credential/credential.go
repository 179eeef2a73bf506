// Package credential knows the paths at which people keep credentials. No tool is given such a file.
package credential

import (
	"maps"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cordon/cordon/internal/pathname"
)

// Setting is the key of the configuration that names exceptions.
const Setting = "credential_exceptions"

// List is the well-known paths, less the operator's exceptions. The zero List has no exception.
type List struct {
	exceptions, files []string
	// Links maps a real path to the links that lead to it. A file is on the list if any of its names is.
	Links map[string][]string
}

// With returns the List with more files, such as those that hold Cordon's own secrets.
func (l List) With(files []string) List {
	for _, file := range files {
		if real, err := filepath.EvalSymlinks(file); file != "" && err == nil {
			l.files = append(slices.Clip(l.files), real)
		}
	}
	return l
}

// Linked returns the List that also judges what is at or below target by its path through a link.
func (l List) Linked(path, target string) List {
	if path != target {
		links := map[string][]string{}
		maps.Copy(links, l.Links)
		links[target] = append(slices.Clip(links[target]), path)
		l.Links = links
	}
	return l
}

// Except returns the List without some files, or folders and all below them. The paths are absolute.
// One that is a link stands for its target too.
func Except(paths []string) List {
	var l List
	for _, path := range paths {
		l.exceptions = append(l.exceptions, filepath.Clean(path))
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			l.exceptions = append(l.exceptions, filepath.Join(folder, filepath.Base(path)))
		}
		if target, err := filepath.EvalSymlinks(path); err == nil {
			l.exceptions = append(l.exceptions, target)
		}
	}
	slices.Sort(l.exceptions)
	return List{exceptions: slices.Compact(l.exceptions)}
}

// Has reports whether the file at a clean path is on the list, by that path or by one of the links
// that led to it. It looks at names alone, so the caller resolves links, and asks about files only:
// a folder named .env is a virtual environment.
func (l List) Has(path string) bool {
	if slices.ContainsFunc(l.exceptions, func(exception string) bool {
		rest, ok := strings.CutPrefix(path, exception)
		return ok && (rest == "" || rest[0] == filepath.Separator)
	}) {
		return false
	}
	names := l.namesOf(path)
	for _, link := range l.Links[path] {
		names = append(names, l.namesOf(link)...)
	}
	return listed(path) || slices.Contains(l.files, path) || slices.ContainsFunc(names, listed)
}

// namesOf returns each path that a link to the file, or to a folder above it, gives it.
func (l List) namesOf(path string) (names []string) {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], filepath.Separator) {
		for _, link := range l.Links[path[:end]] {
			names = append(names, link+path[end:])
		}
	}
	return names
}

func listed(path string) bool {
	path = fold(path)
	if matches(patterns, path) {
		return !matches(harmless, path)
	}
	original := backup.ReplaceAllString(path, "$1$2")
	return original != path && listed(original)
}

// backup matches the name that an editor or a person gives to a copy of a file.
var backup = regexp.MustCompile(`(^|/)#([^/]+)#$|(?:~|\.(?:bak|backup|old|orig|save))$`)

func matches(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		// Every file that a tool opens comes by here, and few have a pattern's first words.
		start, _, _ := strings.Cut(strings.TrimPrefix(pattern, "*"), "*")
		return strings.Contains(path, start) && doublestar.MatchUnvalidated("**/"+pattern, path)
	})
}

func fold(path string) string {
	if runtime.GOOS == "windows" {
		// This undoes short names and trailing dots. After a colon comes one of the file's streams.
		if long, err := filepath.EvalSymlinks(path); err == nil {
			path = long
		}
		path, _, _ = strings.Cut(path[len(filepath.VolumeName(path)):], ":")
	}
	return pathname.Fold(path)
}

// Globs returns the list in the syntax of .gitignore, where the last match holds. The host's files are
// taken to lie under prefix, at their own absolute paths.
func (l List) Globs(prefix string) (globs []string) {
	for _, pattern := range patterns {
		globs = append(globs, "**/"+anyCase(pattern))
	}
	for _, pattern := range harmless {
		globs = append(globs, "!**/"+anyCase(pattern))
	}
	for _, path := range l.exceptions {
		glob := "!**" + QuoteGlob(prefix+filepath.ToSlash(path))
		globs = append(globs, glob, glob+"/**")
	}
	return globs
}

func anyCase(pattern string) string {
	var glob strings.Builder
	for _, r := range pattern {
		if unicode.IsLetter(r) {
			glob.WriteString(string([]rune{'[', r, unicode.ToUpper(r), ']'}))
		} else {
			glob.WriteRune(r)
		}
	}
	return glob.String()
}

// QuoteGlob returns the glob that matches just the given text.
var QuoteGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, ` `, `[ ]`).Replace
