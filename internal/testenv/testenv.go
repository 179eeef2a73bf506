// Package testenv tells tests what this machine has.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Missing skips a test that lacks a tier or a program. In CI, which installs them all, it fails it.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI must provide this: "+format, args...)
	}
	t.Skipf(format, args...)
}

// Repo returns the repository's top folder.
func Repo(t testing.TB) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "cordon")); err == nil {
			return dir
		}
	}
	t.Fatal("the test runs outside the repository")
	return ""
}

// startDir is the package's folder, whatever a test changes the working folder to.
var startDir, _ = os.Getwd()

// Corpus returns the folder of third-party sample documents beside the repository, or skips.
func Corpus(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(Repo(t), "..", "shared", "corpus", "files")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("no document corpus beside the repository")
	}
	return dir
}
