package memory

import (
	"encoding/binary"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// The first two memories of an image are watched, and then one in every watchPeriod.
	watchPeriod = 256
	// A forecast covers at most forecastPages pages, among the first watchedSize bytes.
	forecastPages = 1024
	watchedSize   = 64 << 20
)

// forecast knows which pages of an image calls usually write. Copying those ahead, a run at a time,
// costs half of what their faults would, and interrupts no other core. It changes no content, so a
// wrong forecast costs only time.
type forecast struct {
	memories atomic.Uint64
	runs     atomic.Pointer[[][2]int]

	mu sync.Mutex
	// last says, for each page, whether the memory watched last wrote it.
	last []bool
}

// prepare copies the usual pages of a new mapping, unless it is one to watch.
func (f *forecast) prepare(mapping []byte) (watch bool) {
	if n := f.memories.Add(1); n <= 2 || n%watchPeriod == 0 {
		return true
	}
	if runs := f.runs.Load(); runs != nil {
		for _, run := range *runs {
			if run[1] > len(mapping) || unix.Madvise(mapping[run[0]:run[1]], unix.MADV_POPULATE_WRITE) != nil {
				break // Before Linux 5.14, each page faults as usual.
			}
		}
	}
	return false
}

// learn forecasts the pages that both this memory and the one watched before it wrote.
func (f *forecast) learn(used []byte) {
	written := writtenPages(used[:min(len(used), watchedSize)])
	f.mu.Lock()
	defer f.mu.Unlock()
	var runs [][2]int
	for page, count := 0, 0; page < min(len(written), len(f.last)) && count < forecastPages; page++ {
		if !written[page] || !f.last[page] {
			continue
		}
		if start := page * len(zeroPage); len(runs) == 0 || runs[len(runs)-1][1] != start {
			runs = append(runs, [2]int{start, start})
		}
		runs[len(runs)-1][1] += len(zeroPage)
		count++
	}
	f.last = written
	f.runs.Store(&runs)
}

// writtenPages asks the kernel which pages are no longer the file's. It returns nil where that is hidden.
func writtenPages(memory []byte) []bool {
	const entrySize, present, ofAFile = 8, 1 << 63, 1 << 61
	pagemap, err := os.Open("/proc/self/pagemap")
	if err != nil {
		return nil
	}
	defer pagemap.Close()
	written := make([]bool, len(memory)/len(zeroPage))
	entries, first := make([]byte, len(written)*entrySize), uintptr(unsafe.Pointer(unsafe.SliceData(memory)))/uintptr(len(zeroPage))
	if _, err := pagemap.ReadAt(entries, int64(first)*entrySize); err != nil {
		return nil
	}
	for page := range written {
		written[page] = binary.NativeEndian.Uint64(entries[page*entrySize:])&(present|ofAFile) == present
	}
	return written
}
