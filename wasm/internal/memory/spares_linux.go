package memory

import (
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// maxSpareUse keeps the page tables that a spare still has small.
const maxSpareUse = 64 << 20

// spares are address ranges of an image that hold no page: the kernel has discarded them all, just as
// unmapping would. Mapping and unmapping lock the whole address space, and so make cores take turns.
type spares struct {
	mu     sync.Mutex
	ranges [][]byte
}

// take returns a range of that size, or nil.
func (s *spares) take(size int64) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.ranges, func(spare []byte) bool { return int64(len(spare)) == size })
	if at < 0 {
		return nil
	}
	spare := s.ranges[at]
	s.ranges = slices.Delete(s.ranges, at, at+1)
	return spare
}

// discard drops every page of a mapping, of which a memory used so many bytes.
func (s *spares) discard(mapping []byte, used int64) {
	if used > maxSpareUse || unix.Madvise(mapping, unix.MADV_DONTNEED) != nil {
		release(mapping)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ranges = append(s.ranges, mapping); len(s.ranges) > 2*runtime.NumCPU() {
		release(s.ranges[0])
		s.ranges = slices.Delete(s.ranges, 0, 1)
	}
}

func (s *spares) close() {
	for _, spare := range s.ranges {
		release(spare)
	}
	s.ranges = nil
}
