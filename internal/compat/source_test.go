package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
)

func goTest(t *testing.T, dir string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-v", ".")
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func TestTheOldEmbeddingExamplePasses(t *testing.T) {
	t.Parallel()
	wantParts(t, goTest(t, release+"/embed"), "--- PASS: Example")
}

// Each tool gets today's SDK as the tutorial says to upgrade it: from the folder of a new tool.
func TestOldGoToolsPassWithTodaysSDK(t *testing.T) {
	for name, cases := range map[string][]string{"starter": {"ok    sample"}, "tutorial": {"ok    sample", "ok    first"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := cordontest.New(t)
			tool := filepath.Join(u.Dir, "props")
			must(t, os.CopyFS(tool, os.DirFS(filepath.Join(release, name))))
			u.Run("tool", "new", "fresh").OK()
			must(t, os.Rename(filepath.Join(u.Dir, "fresh", "cordon-sdk"), filepath.Join(tool, "cordon-sdk")))

			wantParts(t, goTest(t, tool), "--- PASS: TestAPairBecomesARow")
			wantParts(t, u.Run("tool", "test", "--quick", "props").OK(), cases...)
		})
	}
}
