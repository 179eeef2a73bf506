package doc

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// The classes of a byte.
const (
	// suspect bytes are controls, and the bytes of characters beyond ASCII.
	suspect = 1 << iota
	// markup bytes can be Markdown in the middle of a line.
	markup
	// opener bytes can start a Markdown block.
	opener
)

var class = func() (table [256]uint8) {
	for c := range table {
		if c < ' ' && c != '\t' && c != '\n' || c >= 0x7f {
			table[c] = suspect
		}
	}
	for _, c := range "\\*_~`[]<&|\n" {
		table[c] |= markup
	}
	for _, c := range "#>-+*_=~`<[|:0123456789" {
		table[c] |= opener
	}
	return table
}()

// clean appends text as valid UTF-8, with "\n" for each kind of line end and no invisible characters.
func (w *Writer) clean(dst, text []byte) []byte {
	dst, tail := w.cleanUpTo(dst, text)
	return append(dst, tail...)
}

// cleanCopy returns the cleaned text, which is text itself or scratch space.
func (w *Writer) cleanCopy(text []byte) []byte {
	head, tail := w.cleanUpTo(w.cleaned[:0], text)
	if len(head) == 0 {
		return tail
	}
	w.cleaned = append(head, tail...)
	return w.cleaned
}

// cleanUpTo is clean up to the last change. It also returns the rest of text.
func (w *Writer) cleanUpTo(dst, text []byte) (head, tail []byte) {
	kept, last := 0, w.last
	for i := 0; i < len(text); {
		if class[text[i]]&suspect == 0 {
			for i++; i+8 <= len(text); i += 8 {
				if flags := suspects(binary.LittleEndian.Uint64(text[i : i+8])); flags != 0 {
					i += bits.TrailingZeros64(flags) >> 3
					break
				}
			}
			for i < len(text) && class[text[i]]&suspect == 0 {
				i++
			}
			last = rune(text[i-1])
			continue
		}
		if size := ordinary(text, i); size > 0 {
			last = 'é' // Any visible character beyond ASCII will do.
			i += size
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		replacement := ""
		switch {
		case r == '\r' && i+1 < len(text) && text[i+1] == '\n':
		case r == '\r' || r == '\v' || r == '\f' || r == 0x85 || r == 0x2028 || r == 0x2029:
			replacement, last = "\n", '\n'
		case r == utf8.RuneError && size == 1:
			replacement, last = "\uFFFD", r
		case r == 0x1B && sequenceSize(text[i:]) > 0:
			size = sequenceSize(text[i:])
			w.Omit("terminal colour codes")
		case r < 0xA0:
			w.Omit("control characters")
		case r == 0xAD || r == 0xFEFF && i == 0: // A soft hyphen or a byte order mark is not text.
		case !w.includeHidden && invisible(r, last):
			w.invisible++
		default:
			if r == blackFlag {
				size += flagTags(text[i+size:])
			}
			last = r
			i += size
			continue
		}
		if kept == 0 {
			dst = slices.Grow(dst, len(text))
		}
		dst = append(append(dst, text[kept:i]...), replacement...)
		i += size
		kept = i
	}
	w.last = last
	return dst, text[kept:]
}

// sequenceSize returns the length of the terminal's colour or cursor sequence that starts text, or 0.
func sequenceSize(text []byte) int {
	end := 2
	for end < len(text) && text[end] >= '0' && text[end] <= '?' {
		end++
	}
	if end < len(text) && text[1] == '[' && text[end] >= '@' && text[end] <= '~' {
		return end + 1
	}
	return 0
}

// suspects sets the top bit of each of a word's eight bytes that is in the class suspect.
func suspects(word uint64) uint64 {
	const ones = 0x0101010101010101
	// With the top bits gone, no sum carries into the next byte.
	low := word & (ones * 0x7F)
	printable, tabOrLineEnd := low+ones*(0x80-' '), (low+ones*(0x80-'\t'))&^(low+ones*(0x80-'\v'))
	return (word | (low + ones) | ^(printable | tabOrLineEnd)) & (ones * 0x80)
}

// ordinary returns the size of the character at text[i] if it is valid and lies in a range with
// nothing invisible, or else 0. It is small enough to inline, which spares most scripts any call.
func ordinary(text []byte, i int) int {
	c := text[i]
	if c-0xC3 <= 0xDF-0xC3 && i+1 < len(text) && text[i+1]&0xC0 == 0x80 && c != 0xCD && c != 0xD8 {
		return 2
	}
	if c-0xE4 <= 0xEC-0xE4 && i+2 < len(text) && text[i+1]&0xC0 == 0x80 && text[i+2]&0xC0 == 0x80 {
		return 3
	}
	return 0
}

// invisible reports whether r shows nothing and does nothing for the text after the character last.
// Joiners, direction marks and variation selectors have a job beside a visible character; runs of
// them only carry data.
func invisible(r, last rune) bool {
	switch {
	case r == 0x200C || r == 0x200D:
		return last < utf8.RuneSelf || modifier(last) && last != 0xFE0F
	case r == 0xFE0E || r == 0xFE0F: // These also follow the digit of a keycap.
		return modifier(last) || last < utf8.RuneSelf && last != '#' && last != '*' && (last < '0' || last > '9')
	case modifier(r):
		return last < utf8.RuneSelf || modifier(last)
	}
	return r == 0x200B || r == 0xFEFF || r == 0x3164 || r == 0xFFA0 ||
		r >= 0x202A && r <= 0x202E || r >= 0x2060 && r <= 0x206F || r >= 0xFFF9 && r <= 0xFFFB ||
		r >= 0x1D173 && r <= 0x1D17A || r >= 0xE0000 && r <= 0xE0FFF
}

func modifier(r rune) bool {
	return r >= 0x200C && r <= 0x200F || r == 0x034F || r == 0x061C || r >= 0x180B && r <= 0x180F ||
		r >= 0xFE00 && r <= 0xFE0F || r >= 0xE0100 && r <= 0xE01EF
}

const blackFlag = 0x1F3F4

// flags are the only tag sequences that show: those of England, Scotland and Wales.
var flags = [...][]byte{
	[]byte("\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F"),
	[]byte("\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"),
	[]byte("\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F"),
}

func flagTags(text []byte) int {
	for _, tags := range flags {
		if bytes.HasPrefix(text, tags) {
			return len(tags)
		}
	}
	return 0
}
