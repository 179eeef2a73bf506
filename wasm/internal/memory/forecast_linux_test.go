package memory

import (
	"bytes"
	"slices"
	"testing"

	"github.com/cordon/cordon/internal/testenv"
)

func TestAForecastCopiesTheUsualPagesAndChangesNoByte(t *testing.T) {
	if testenv.Emulated(t) {
		t.Skip("the emulator ignores the advice to copy pages ahead")
	}
	page := len(zeroPage)
	content := bytes.Repeat([]byte("snapshot"), 32*page/8)
	image := NewImage(content, false)
	defer image.Close()
	// call writes to some pages, and returns those that were copied before it began.
	call := func(limit int, pages ...int) (ahead []int) {
		m, err := image.NewMemory(&Budget{Limit: int64(limit * page)})
		if err != nil {
			t.Fatal(err)
		}
		defer m.Free()
		memory := m.Reallocate(uint64(limit * page))
		for at, written := range writtenPages(memory) {
			if written {
				ahead = append(ahead, at)
			}
		}
		if !bytes.Equal(memory[:len(content)], content) {
			t.Fatal("the memory does not start as the image")
		}
		for _, at := range pages {
			memory[at*page]++
		}
		return ahead
	}
	call(64, 3, 4, 9, 20, 40)
	call(64, 3, 4, 10, 20, 40)
	if ahead := call(64); !slices.Equal(ahead, []int{3, 4, 20, 40}) {
		t.Errorf("pages %d were copied ahead", ahead)
	}
	if ahead := call(32); !slices.Equal(ahead, []int{3, 4, 20}) {
		t.Errorf("under a lower limit, pages %d were copied ahead", ahead)
	}
	for range 2 * watchPeriod {
		call(64, 7)
	}
	if ahead := call(64); !slices.Equal(ahead, []int{7}) {
		t.Errorf("after the calls changed, pages %d were copied ahead", ahead)
	}
}
