package inflate

import "math/bits"

// A table entry packs what one lookup yields: the code's length in bits 0-7, the number of extra
// bits in 8-11, a flag in 12-15, and a value from bit 16. Zero marks a code that does not exist.
const (
	isLiteral  = 1 << 12
	isCopy     = 1 << 13
	isEnd      = 1 << 14
	isSubtable = 1 << 15

	maxCodeBits = 15
	rootBits    = 10
	rootSize    = 1 << rootBits
	// tableSize holds the root and the subtables of any complete code over 288 symbols.
	tableSize = 2048
)

type table [tableSize]uint32

var (
	lengthSymbols   [288]uint32
	distanceSymbols [32]uint32
	fixedLengths    table
	fixedDistances  table
)

func init() {
	for i := range uint32(256) {
		lengthSymbols[i] = i<<16 | isLiteral
	}
	lengthSymbols[256] = isEnd
	for i, base := 0, uint32(3); i < 28; i++ {
		extra := uint32(max(i/4-1, 0))
		lengthSymbols[257+i] = base<<16 | extra<<8 | isCopy
		base += 1 << extra
	}
	lengthSymbols[285] = maxCopy<<16 | isCopy
	for i, base := 0, uint32(1); i < 30; i++ {
		extra := uint32(max(i/2-1, 0))
		distanceSymbols[i] = base<<16 | extra<<8 | isCopy
		base += 1 << extra
	}

	var sizes [288]uint8
	for i := range sizes {
		switch {
		case i < 144 || i >= 280:
			sizes[i] = 8
		case i < 256:
			sizes[i] = 9
		default:
			sizes[i] = 7
		}
	}
	fixedLengths.build(sizes[:], lengthSymbols[:], rootBits)
	for i := range distanceSymbols {
		sizes[i] = 5
	}
	fixedDistances.build(sizes[:32], distanceSymbols[:], rootBits)
}

// build fills t for the canonical code with the given sizes, and reports whether they form one.
// Codes longer than root bits go to subtables.
func (t *table) build(sizes []uint8, symbols []uint32, root int) bool {
	var count, offset [maxCodeBits + 2]int
	for _, size := range sizes {
		count[size]++
	}
	unused, used := 1, len(sizes)-count[0]
	for size := 1; size <= maxCodeBits; size++ {
		offset[size+1] = offset[size] + count[size]
		if unused = unused<<1 - count[size]; unused < 0 {
			return false
		}
	}
	if unused > 0 {
		// Only an empty code, or a lone one-bit code, may be incomplete.
		if used > 1 || used != count[1] {
			return false
		}
		clear(t[:1<<root])
	}
	var sorted [288]uint16
	for symbol, size := range sizes {
		if size > 0 {
			sorted[offset[size]] = uint16(symbol)
			offset[size]++
		}
	}

	code, next := 0, 0
	for size := 1; size <= root; size++ {
		// Doubling repeats the shorter codes for both values of the new bit.
		copy(t[1<<(size-1):1<<size], t[:1<<(size-1)])
		for range count[size] {
			t[bits.Reverse16(uint16(code))>>(16-size)] = symbols[sorted[next]] | uint32(size)
			code, next = code+1, next+1
		}
		code <<= 1
	}
	free, prefix, start, width := 1<<root, -1, 0, 0
	for size := root + 1; next < used; size++ {
		for ; count[size] > 0; count[size]-- {
			reversed := int(bits.Reverse16(uint16(code)) >> (16 - size))
			if low := reversed & (1<<root - 1); low != prefix {
				width = size - root
				for room := 1<<width - count[size]; room > 0; room = room<<1 - count[root+width] {
					width++
				}
				prefix, start, free = low, free, free+1<<width
				t[low] = uint32(start<<16|width<<8) | isSubtable
			}
			for i := reversed >> root; i < 1<<width; i += 1 << (size - root) {
				t[start+i] = symbols[sorted[next]] | uint32(size)
			}
			code, next = code+1, next+1
		}
		code <<= 1
	}
	return true
}
