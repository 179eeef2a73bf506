package bounded

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheLimitIsTheLastSizeThatFits(t *testing.T) {
	const limit = 1 << 19
	for size, want := range map[int]error{0: nil, limit: nil, limit + 1: ErrTooLarge} {
		text, path := strings.Repeat("a", size), filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		data, err := ReadFile(path, limit)
		if !errors.Is(err, want) || err == nil && string(data) != text || err != nil && (data != nil || err.Error() != "read "+path+": it is larger than 0.5 MiB") {
			t.Errorf("a file of %d bytes gives %d, and %v", size, len(data), err)
		}
		buffer := Buffer{Limit: limit}
		if _, err := io.WriteString(&buffer, text); !errors.Is(err, want) || err == nil && string(buffer.Data) != text {
			t.Errorf("a write of %d bytes leaves %d, and gives %v", size, len(buffer.Data), err)
		}
	}
}
