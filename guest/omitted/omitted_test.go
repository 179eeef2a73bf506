package omitted_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/omitted"
)

func TestEachCauseHasOneBoundedLine(t *testing.T) {
	var files omitted.Files
	if files.Lost() != "" {
		t.Errorf("nothing is lost, and yet: %s", files.Lost())
	}
	for i := range 5000 {
		files.TooMany(fmt.Sprint(i, strings.Repeat("x", 500)), 256)
	}
	files.BadName("a\nb")
	lines := strings.Split(files.Lost(), "\n")
	if len(lines) != 2 || len(lines[0]) > 1000 || !strings.Contains(lines[0], "(5000)") || !strings.Contains(lines[0], "and 4990 more") || !strings.Contains(lines[1], `"a\nb"`) {
		t.Errorf("%.2000q", lines)
	}
}

func TestLeftoversLeaveOutCaches(t *testing.T) {
	caches := []string{".cache/fonts.json", ".config/", "__pycache__/a.pyc"}
	if warning := omitted.Leftovers(caches); warning != "" {
		t.Error(warning)
	}
	if warning := omitted.Leftovers(append(caches, ".result", "plots/")); !strings.Contains(warning, `held ".result", "plots/":`) {
		t.Error(warning)
	}
}
