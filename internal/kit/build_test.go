package kit

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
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
