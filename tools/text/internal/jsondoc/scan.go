package jsondoc

import (
	"encoding/binary"
	"math/bits"
)

// The loops here take eight bytes at a time, and call nothing: in Wasm, a call or a short copy costs
// as much as dozens of bytes do. ones*c repeats the byte c through a word.
const ones = 0x0101010101010101

func load(text []byte, i int) uint64 { return binary.LittleEndian.Uint64(text[i : i+8]) }

func store(out []byte, n int, word uint64) { binary.LittleEndian.PutUint64(out[n:n+8], word) }

// below flags the first byte of word that is less than limit. Flags after the first may be false.
func below(word, limit uint64) uint64 { return (word - ones*limit) &^ word & (ones * 0x80) }

// first returns the index of the first flagged byte, or 8.
func first(flags uint64) int { return bits.TrailingZeros64(flags) >> 3 }

// copyPlain copies the characters of a string from text[i] to out[n], up to one that needs care or
// to near the end of either. It returns how many bytes it copied.
func copyPlain(out []byte, n int, text []byte, i int) (size int) {
	for room := min(len(out)-n, len(text)-i) - 8; size <= room; size += 8 {
		word := load(text, i+size)
		store(out, n+size, word)
		// 0xC2 and 0xE2, which differ in one bit, start the characters that Unicode counts as line ends.
		if flags := below(word, ' ') | below(word^ones*'"', 1) | below(word^ones*'\\', 1) | below(word|ones*0x20^ones*0xE2, 1); flags != 0 {
			return size + first(flags)
		}
	}
	return size
}

// skipString returns the index after the string that is open at i, or -1 if its line ends first.
func skipString(text []byte, i int) int {
	for i < len(text) {
		if i+8 < len(text) {
			word := load(text, i)
			size := first(below(word, ' ') | below(word^ones*'"', 1) | below(word^ones*'\\', 1))
			if i += size; size == 8 {
				continue
			}
		}
		switch c := text[i]; {
		case c == '"':
			return i + 1
		case c == '\n' || c == '\r':
			return -1
		case c == '\\' && i+1 < len(text) && text[i+1] >= ' ':
			i++
		}
		i++
	}
	return -1
}

// breakLine starts a line at out[n], and returns where its text goes.
func breakLine(out []byte, n, depth int) int {
	out[n] = '\n'
	end := n + 1 + 2*min(depth, maxIndent)
	for n++; n < end; n += 8 {
		store(out, n, ones*' ')
	}
	return end
}
