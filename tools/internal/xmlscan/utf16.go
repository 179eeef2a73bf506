package xmlscan

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// detectEncoding looks at the first buffer, and reads UTF-16 again through a decoder. A UTF-8 byte
// order mark needs nothing: text before the root is skipped.
func (s *Scanner) detectEncoding() {
	if s.end < 2 || s.err != nil {
		return
	}
	head := string(s.buf[:2])
	if big := head == "\xfe\xff" || head == "\x00<"; big || head == "\xff\xfe" || head == "<\x00" {
		whole := io.MultiReader(bytes.NewReader(bytes.Clone(s.buf[:s.end])), s.src)
		s.src, s.end = &utf16Reader{src: bufio.NewReader(whole), big: big}, 0
		s.fill()
	}
}

type utf16Reader struct {
	src     *bufio.Reader
	big     bool
	high    rune
	decoded bytes.Buffer
}

func (r *utf16Reader) Read(into []byte) (int, error) {
	for r.decoded.Len() == 0 {
		raw, err := r.src.Peek(r.src.Size())
		if len(raw) < 2 {
			return 0, err
		}
		out := r.decoded.AvailableBuffer()
		for i := 0; i+1 < len(raw); i += 2 {
			unit := rune(raw[i]) | rune(raw[i+1])<<8
			if r.big {
				unit = rune(raw[i])<<8 | rune(raw[i+1])
			}
			if unit&0xfc00 == 0xd800 {
				r.high = unit
				continue
			}
			if unit&0xfc00 == 0xdc00 {
				unit = utf16.DecodeRune(r.high, unit)
			}
			out, r.high = utf8.AppendRune(out, unit), 0
		}
		r.decoded.Write(out)
		_, _ = r.src.Discard(len(raw) &^ 1) // These bytes are buffered, so it cannot fail.
	}
	return r.decoded.Read(into)
}
