// Package pathname compares paths by their text.
package pathname

import (
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
)

// Fold gives one spelling, with slashes, to the names that some file system takes for the same.
// macOS ignores letter case in every script, and its HFS+ ignores invisible characters.
func Fold(path string) string {
	return cases.Fold().String(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, filepath.ToSlash(path)))
}

// Within reports whether a path is dir, or lies below it.
func Within(dir, path string) bool {
	inside, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(inside)
}
