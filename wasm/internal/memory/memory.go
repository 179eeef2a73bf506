// Package memory gives each instance a linear memory that starts as a copy of an image.
//
// Where the system can, the copy is a private mapping, and costs only the pages that the instance
// touches. Elsewhere it is a slice on the heap.
package memory

import (
	"bytes"
	"os"
	"slices"
)

// MaxSize is the largest memory. wazero's compiled code keeps the size in 32 bits.
const MaxSize = 1<<32 - 64<<10

// Image is the unchanging content that memories start from. The zero Image is empty.
type Image struct {
	size int
	// One of file and data holds the first stored bytes. The rest are zero.
	stored int
	file   *os.File
	data   []byte
	onHeap bool

	forecast forecast
	spares   spares
}

var zeroPage = make([]byte, os.Getpagesize())

// Blank returns an empty image. With onHeap, its memories are never mapped.
func Blank(onHeap bool) *Image { return &Image{onHeap: onHeap} }

// NewImage copies content, whose length is a multiple of the page size.
func NewImage(content []byte, onHeap bool) *Image {
	image := &Image{size: len(content), stored: len(content), onHeap: onHeap}
	for image.stored > 0 && isZero(content, image.stored-len(zeroPage)) {
		image.stored -= len(zeroPage)
	}
	if content = content[:image.stored]; !onHeap {
		image.file = store(content)
	}
	if image.file == nil {
		image.data, image.onHeap = slices.Clone(content), true
	}
	return image
}

func isZero(content []byte, page int) bool {
	return bytes.Equal(content[page:page+len(zeroPage)], zeroPage)
}

// Size returns the length of the content.
func (i *Image) Size() int { return i.size }

// Mapped reports whether memories share the image's pages until they write to them.
func (i *Image) Mapped() bool { return !i.onHeap }

// Close frees the image, once all its memories are free.
func (i *Image) Close() {
	i.spares.close()
	if i.file != nil {
		_ = i.file.Close() // Nothing is left to write.
	}
}

// Budget is what the memories of one call may hold together.
type Budget struct{ Limit, Used int64 }

// Memory implements wazero's experimental.LinearMemory.
type Memory struct {
	image  *Image
	budget *Budget
	// bytes is the memory. When it is mapped, its capacity is the whole reservation.
	bytes   []byte
	mapping []byte
	// counted is how much of the budget the memory has.
	counted int64
	// watched has the forecast learn from the memory as it is freed.
	watched bool
}

// NewMemory returns a memory that holds the image. It counts against the budget as it is sized.
func (i *Image) NewMemory(budget *Budget) (*Memory, error) {
	m := &Memory{image: i, budget: budget}
	if !i.onHeap {
		size := max(min(budget.Limit, MaxSize), int64(i.size))
		if m.mapping = i.spares.take(size); m.mapping == nil {
			m.mapping = i.reserve(size)
		}
		if m.mapping != nil {
			m.bytes, m.watched = m.mapping, i.stored > 0 && i.forecast.prepare(m.mapping)
			return m, nil
		}
	}
	m.bytes = make([]byte, i.size)
	if copy(m.bytes, i.data); i.file != nil {
		if _, err := i.file.ReadAt(m.bytes[:i.stored], 0); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// Reallocate grows the memory to size bytes, or returns nil when the budget does not allow it.
func (m *Memory) Reallocate(size uint64) []byte {
	more := int64(size) - m.counted
	if size > MaxSize || uint64(int(size)) != size || m.budget.Used+more > m.budget.Limit {
		return nil
	}
	if size > uint64(cap(m.bytes)) {
		if m.mapping != nil {
			return nil
		}
		room := min(2*int64(cap(m.bytes)), m.budget.Limit, int64(^uint(0)>>1))
		grown := make([]byte, max(int64(size), room))
		copy(grown, m.bytes)
		m.bytes = grown
	}
	m.counted += more
	m.budget.Used += more
	return m.bytes[:size:size]
}

// Free releases the memory. It may be called twice.
func (m *Memory) Free() {
	if m.mapping != nil {
		if m.watched {
			m.image.forecast.learn(m.mapping[:m.counted])
		}
		if m.image.size == 0 {
			release(m.mapping) // Nobody closes a blank image.
		} else {
			m.image.spares.discard(m.mapping, m.counted)
		}
	}
	m.bytes, m.mapping = nil, nil
}
