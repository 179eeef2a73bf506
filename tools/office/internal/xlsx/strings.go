package xlsx

import (
	"bytes"
	"cmp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

func (b *workbook) readStrings(s *xmlscan.Scanner) {
	for s.Child(1) {
		b.strings.Add(b.appendString(b.strings.Text, s))
	}
}

// appendString appends the text of a string item, without its phonetic guide, and returns its runs.
func (b *workbook) appendString(dst []byte, s *xmlscan.Scanner) (_ []byte, runs []grid.Run) {
	start := len(dst)
	for depth := s.Depth(); s.Descendant(depth); {
		switch string(s.Name()) {
		case "t":
			from := len(dst)
			dst = s.AppendText(dst)
			dst = dst[:from+len(unescape(dst[from:]))]
		case "r":
			runs = append(runs, grid.Run{Start: len(dst) - start})
		case "rPr":
			if ink := b.ink(readFont(s)); runs != nil {
				runs[len(runs)-1].Ink = cmp.Or(ink, paint.Clear)
			}
		case "rPh":
			s.Skip()
		}
	}
	return dst, runs
}

// unescape decodes in place the _xHHHH_ escapes of characters that XML cannot hold.
func unescape(text []byte) []byte {
	first := bytes.IndexByte(text, '_')
	if first < 0 {
		return text
	}
	out := text[:first]
	for rest := text[first:]; len(rest) > 0; {
		r := escaped(rest)
		if r < 0 {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		if rest = rest[len("_x0000_"):]; utf16.IsSurrogate(r) && escaped(rest) >= 0xDC00 {
			r, rest = utf16.DecodeRune(r, escaped(rest)), rest[len("_x0000_"):]
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}

func escaped(text []byte) rune {
	if len(text) >= len("_x0000_") && text[0] == '_' && text[1] == 'x' && text[6] == '_' {
		if code, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(code)
		}
	}
	return -1
}
