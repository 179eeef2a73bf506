package kit

import (
	"strings"
	"testing"

	"github.com/cordon/cordon/runtime"
)

func TestATranscriptShowsThatOutputWasLost(t *testing.T) {
	for _, result := range []*runtime.Result{{Stdout: []byte("kept"), Truncated: true}, {Stdout: []byte("kept"), Lost: "a file"}} {
		if got := string(transcript(result, nil)); !strings.HasPrefix(got, "kept\n-- error --\nlimit_exceeded: ") {
			t.Errorf("%+v gives %q", result, got)
		}
	}
}
