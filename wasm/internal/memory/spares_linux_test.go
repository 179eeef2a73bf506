package memory

import (
	"bytes"
	"slices"
	"testing"
)

func TestASpareRangeHoldsNoPage(t *testing.T) {
	content := append(bytes.Repeat([]byte("snapshot"), 1<<14), make([]byte, 1<<20)...)
	image := NewImage(content[:1<<18], false)
	defer image.Close()
	for range 4 {
		m, err := image.NewMemory(&Budget{Limit: int64(len(content))})
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(m.mapping, content) {
			t.Fatal("a memory does not start as the image, and then zeros")
		}
		m.Reallocate(1 << 18)
		copy(m.mapping, bytes.Repeat([]byte{0xff}, len(content))) // Even beyond what the memory says it used.
		m.Free()
		if kept := image.spares.ranges; len(kept) != 1 || slices.Contains(writtenPages(kept[0]), true) {
			t.Fatalf("%d ranges are kept, or one has a page", len(kept))
		}
	}
}
