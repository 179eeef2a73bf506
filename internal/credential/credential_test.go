package credential

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestWhichPathsAreCredentials(t *testing.T) {
	for path, want := range map[string]bool{
		"/p/.env": true, ".env": true, "/p/api/.env.production": true, "/p/prod.env": true, "/p/.ENV": true, "/p/.env.example.local": true,
		"/h/.ssh/id_ed25519": true, "/h/.ssh/work/deploy": true, "/h/.aws/credentials": true, "/p/.git/config": true,
		"/p/.git/modules/lib/a/config": true, "/p/tls/server.key": true, "/h/.local/state/cordon/http-token": true,
		"/p/.env~": true, "/p/#.env#": true, "/p/.envrc.local": true, "/p/id_rsa.bak": true, "/p/id_rsa_github": true, "/h/.aws/credentials.old~": true,
		"/p/notes.txt~": false, "/p/id_rsa_github.pub": false, "/p/example.env.bak": false,
		// macOS opens .ssh by each of these names.
		"/h/.ſſh/deploy": true, "/h/.ßh/deploy": true, "/h/.s\u200csh/deploy": true,

		"/p/.env.example": false, "/p/.env.local.sample": false, "/p/example.env": false, "/h/.ssh/id_ed25519.pub": false,
		"/p/.env/lib/site.py": false, "/p/environment.md": false, "/p/src/config": false, "/p/.git/HEAD": false,
		"/p/.github/ci.yml": false, "/p/docs/credentials.md": false, "/p/certifi/cacert.pem": false, "/p/my.ssh/notes": false, "/h/.ssh": false,
	} {
		if got := (List{}).Has(filepath.FromSlash(path)); got != want {
			t.Errorf("Has(%q) = %v", path, got)
		}
	}
}

func TestEveryPatternCanMatch(t *testing.T) {
	for want, list := range map[bool][]string{true: patterns, false: harmless} {
		for _, pattern := range list {
			sample := "/home/" + strings.NewReplacer("**", "a/b", "*", ".x.").Replace(pattern)
			if !doublestar.ValidatePattern(pattern) || !matches(patterns, sample) || (List{}).Has(sample) != want {
				t.Errorf("%q does nothing for %s", pattern, sample)
			}
		}
	}
}

func TestExceptions(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	at := func(name string) string { return filepath.Join(dir, name) }
	if err := os.WriteFile(at("shared.env"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("shared.env", at(".env")); err != nil {
		t.Fatal(err)
	}
	list := Except([]string{at(".env"), at("fixtures")})
	for name, want := range map[string]bool{
		".env": false, "shared.env": false, "fixtures/tls/a.key": false, ".env.local": true, "api/.env": true, "fixtures2/a.key": true,
	} {
		if got := list.Has(at(name)); got != want {
			t.Errorf("Has(%s) = %v", name, got)
		}
	}
}

func TestALinkLendsItsName(t *testing.T) {
	at := filepath.FromSlash
	folder := List{}.Linked(at("/h/.aws"), at("/h/dots/aws"))
	both := folder.Linked(at("/h/dots/aws/credentials"), at("/h/cloud"))
	for path, want := range map[string]bool{"/h/dots/aws/config": true, "/h/cloud": true, "/h/dots/aws/notes": false, "/h/dots/aws2/config": false} {
		if got := both.Has(at(path)); got != want {
			t.Errorf("Has(%s) = %v", path, got)
		}
	}
	if folder.Has(at("/h/cloud")) {
		t.Error("Linked changed the List that it was given")
	}
}

func BenchmarkHas(b *testing.B) {
	for b.Loop() {
		(List{}).Has("/home/someone/Documents/reports/2026/Quarterly results.docx")
	}
}
