package main

import (
	"os"
	"strings"
	"testing"

	"github.com/cordon/cordon/runtime"
)

func expectFile(t *testing.T, path, want string) {
	t.Helper()
	if got := readFile(t, path); got != want {
		t.Errorf("%s holds %.200q, want %.200q", path, got, want)
	}
}

func TestParseReplacesAFileOnlyUnderForce(t *testing.T) {
	u := wasmOnly(t)
	u.Write("notes.csv", "a,b\n1,2\n")
	u.Write("other.csv", "c,d\n3,4\n")
	notes := u.Write("notes.md", "my own notes")
	wantFailure(t, u.Run("parse", "--out-dir", ".", "notes.csv", "other.csv"), "notes.md", "--force")
	expectFile(t, notes, "my own notes")
	mustHave(t, readFile(t, u.Dir, "other.md"), "| 3 | 4 |")
	u.Run("parse", "--out-dir", ".", "other.csv").OK()

	if err := os.Chmod(notes, 0o600); err != nil {
		t.Fatal(err)
	}
	u.Run("parse", "--out-dir", ".", "--force", "notes.csv").OK()
	mustHave(t, readFile(t, notes), "| 1 | 2 |")
	if info, err := os.Stat(notes); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the new file is not as private as the old: %v, %v", info, err)
	}

	target := u.Write("linked/target", "kept")
	symlink(t, "target", u.Dir+"/linked/notes.md")
	wantFailure(t, u.Run("parse", "--out-dir", "linked", "--force", "notes.csv"), "is a link")
	expectFile(t, target, "kept")

	u.Write(".git/HEAD", "")
	symlink(t, ".git", u.Dir+"/disguised")
	for _, dir := range []string{".git", ".git/hooks", "disguised/new"} {
		wantFailure(t, u.Run("parse", "--out-dir", dir, "--force", "notes.csv"), "under .git")
	}
	if entries, _ := os.ReadDir(u.Dir + "/.git"); len(entries) != 1 {
		t.Errorf(".git holds %v", entries)
	}
}

func TestASandboxDoesNotChooseWhatIsReplaced(t *testing.T) {
	u := withTiers(t, "", runtime.MicroVM)
	config, readme, target := u.Write("repo/.git/config", "[core]"), u.Write("repo/README", "mine"), u.Write("repo/real/f", "kept")
	symlink(t, "real", u.Dir+"/repo/link")
	script := u.Write("a.sh", "cd /out; mkdir -p .git sub/.GIT link; for f in .git/config sub/.GIT/config README link/f new; do echo theirs >$f; done; echo done")
	for _, force := range []string{"--force=false", "--force"} {
		output := u.Run("exec", script, "--out-dir", "repo", force)
		if output.Status != 1 || output.Stdout != "done\n" || strings.Count(output.Stderr, "under .git") != 2 {
			t.Errorf("%+v", output)
		}
		expectFile(t, readme, map[string]string{"--force=false": "mine", "--force": "theirs\n"}[force])
		expectFile(t, config, "[core]")
		expectFile(t, target, "kept")
		expectFile(t, u.Dir+"/repo/new", "theirs\n")
	}
}
