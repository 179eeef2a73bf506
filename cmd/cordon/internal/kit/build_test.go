package kit

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestABuildReplacesOnlyAModule(t *testing.T) {
	dir, builder := t.TempDir(), Builder{Log: io.Discard}
	if _, err := builder.Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "cordon tool new") {
		t.Errorf("an empty folder: %v", err)
	}
	write(t, filepath.Join(dir, "main.c"), "source")
	write(t, filepath.Join(dir, ManifestFile), "name = 'a'\ndescription = 'A.'\nmodule = 'main.c'")
	if _, _, err := builder.Build(t.Context(), dir); err == nil || !strings.Contains(err.Error(), `:3: module: name the .wasm file to build, such as "a.wasm"`) {
		t.Error(err)
	}
}

func TestEveryChangeToTheSourceNeedsABuild(t *testing.T) {
	const tick = 50 * time.Millisecond // File times come from a coarse clock.
	dir := t.TempDir()
	source := filepath.Join(dir, "main.c")
	write(t, filepath.Join(dir, ManifestFile), "module = 'a.wasm'")
	write(t, source, "")
	nothing := func() {}
	for _, c := range []struct {
		name          string
		during, after func()
		current       bool
	}{
		{"no change", nothing, nothing, true},
		{"an edit", nothing, func() { write(t, source, "a") }, false},
		{"an edit while it builds", func() { write(t, source, "b") }, nothing, false},
		{"a second build", nothing, nothing, true},
		{"a removal", nothing, func() { _ = os.Remove(source) }, false},
	} {
		began := time.Now()
		time.Sleep(tick)
		c.during()
		if err := writeBuild(dir, filepath.Join(dir, "a.wasm"), nil, began); err != nil {
			t.Fatal(err)
		}
		time.Sleep(tick)
		c.after()
		if _, current := lastBuild(dir); current != c.current {
			t.Errorf("after %s, current is %t", c.name, current)
		}
	}
}
