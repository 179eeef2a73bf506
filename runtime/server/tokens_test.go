package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/outputs"
)

func loaded(t *testing.T, content string) (*tokens, error) {
	known := &tokens{file: filepath.Join(t.TempDir(), "tokens"), shareable: func() error { return nil }}
	if err := os.WriteFile(known.file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return known, known.load()
}

func TestALineAsPeopleTypeIt(t *testing.T) {
	const token = "0123456789abcde+/#:="
	for _, line := range []string{"ana T", "Ana\tT\r", "ana: T", "ana = T", "ana =T", `ana = "T"`, "ana 'T' # her laptop", "\uFEFF  ana   T  "} {
		if known, err := loaded(t, strings.Replace(line, "T", token, 1)); err != nil || known.principal(token) != "ana" {
			t.Errorf("%q: %v", line, err)
		}
	}
	if known, err := loaded(t, token+" # no name"); err != nil || known.principal(token) != outputs.TokenPrincipal(token) {
		t.Error(err)
	}
	// A name with its token deleted, or in the token's place, opens nothing.
	for _, line := range []string{"nightly-reports", "nightly-reports:", "nightly-reports =", `nightly-reports=""`, "nightly-reports: #" + token, token + " nightly-reports", "ana@example.test T"} {
		if known, err := loaded(t, strings.Replace(line, "T", token, 1)); err == nil || len(known.principals) > 0 || strings.Contains(err.Error(), token) {
			t.Errorf("%q: %v", line, err)
		}
	}
}

// FuzzTokenFile checks that no name is a token, and that no token is the local user's or a comment's.
func FuzzTokenFile(f *testing.F) {
	f.Add("ana 0123456789abcdef\r\n# ben fedcba9876543210\n\nfedcba9876543211")
	f.Add("local 0123456789abcdef\nnightly-reports\n: 0123456789abcdeg\na b 0123456789abcdeh")
	f.Fuzz(func(t *testing.T, content string) {
		const hidden = "in-a-comment-0123456789"
		known, _ := loaded(t, content+" # "+hidden)
		for _, word := range append(strings.Fields(content), "", hidden) {
			principal := known.principal(word)
			if principal == runtime.Local || principal != "" && (CheckPrincipal(word) == nil || !strings.Contains(content, word)) {
				t.Errorf("%q stands for %q", word, principal)
			}
		}
	})
}
