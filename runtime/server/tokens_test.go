package server

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/runtime"
)

// FuzzTokenFile checks that only a whole last word of a line is a token, and that none is the local user's.
func FuzzTokenFile(f *testing.F) {
	f.Add("ana 0123456789abcdef\r\n# ben fedcba9876543210\n\nfedcba9876543211")
	f.Add("local 0123456789abcdef\ntoken-1 fedcba9876543210\n: 0123456789abcdeg\na b 0123456789abcdeh")
	f.Fuzz(func(t *testing.T, content string) {
		known := &tokens{file: filepath.Join(t.TempDir(), "tokens"), shareable: func() error { return nil }}
		if err := os.WriteFile(known.file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_ = known.load()
		var last []string
		for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
			if words := strings.Fields(line); len(words) > 0 && len(words) < 3 && words[0][0] != '#' {
				last = append(last, words[len(words)-1])
			}
		}
		for _, word := range append(strings.Fields(content), "") {
			if principal := known.principal(word); principal != "" && (!slices.Contains(last, word) || len(word) < minToken || principal == runtime.Local) {
				t.Errorf("%q stands for %q", word, principal)
			}
		}
	})
}
