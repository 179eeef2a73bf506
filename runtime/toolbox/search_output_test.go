package toolbox

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cordon/cordon/runtime"
)

func searched(stdout, latin string) searchOutput {
	return searchOutput{Result: &runtime.Result{Stdout: []byte(stdout), Files: []runtime.File{{Name: "latin", Data: []byte(latin)}}}}
}

func TestTheTwoSearchesMergeInOrderWithoutCredentials(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var stdout, latin, want strings.Builder
		for _, path := range []string{"/r/.env", "/r/a/z", "/r/a.txt", "/r/b:1:c"} {
			for line := 8; line < 12; line++ {
				inFirst, inSecond, text := random.IntN(2) == 0, random.IntN(2) == 0, "caf\uFFFD"
				if inFirst {
					fmt.Fprintf(&stdout, "%s%s\x00%d:caf\xe9\n", mountDir, path, line)
				}
				if inSecond {
					text = "café"
					fmt.Fprintf(&latin, "%s%s\x00%d:café\n", mountDir, path, line)
				}
				if (inFirst || inSecond) && path != "/r/.env" {
					fmt.Fprintf(&want, "%s:%d:%s\n", path, line, text)
				}
			}
		}
		if got, more := searched(stdout.String(), latin.String()).matches(runtime.MiB); got != want.String() || more {
			t.Fatalf("got %q, want %q", got, want.String())
		}
	}
}

func FuzzSearchOutput(f *testing.F) {
	f.Add("/mnt/a\x001:x\n/mnt/a: binary file matches\n", "/mnt/a\x001\n", "ignoring /mnt/b: Ignore\n")
	f.Fuzz(func(t *testing.T, stdout, counts, rest string) {
		output := searched(stdout, rest)
		output.Stderr = []byte(rest)
		for name, data := range map[string]string{"counts": counts, "files": stdout, "ignored": rest} {
			output.Files = append(output.Files, runtime.File{Name: name, Data: []byte(data)})
		}
		text, _ := output.matches(64)
		if all := text + strings.Join(output.skipped(), "") + strings.Join(output.faults(), ""); !utf8.ValidString(all) || len(text) > 2*3*64 {
			t.Errorf("%q", all)
		}
	})
}
