package numfmt

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// minusSigns holds what formats put before a negative number. Japanese accounts use the triangles.
const minusSigns = "-−–▲△▼"

// isPadding reports whether a character may stand between a number and its sign.
func isPadding(c rune) bool {
	return c == '%' || unicode.IsSpace(c) || unicode.In(c, unicode.Sc, unicode.Cf)
}

// signMark returns the character that makes a number read as negative between two texts, or 0. The
// hyphen of "CO2-e" and the brackets of "(kg)" do not. It reports whether the mark comes first of all.
func signMark(before, after []byte) (mark rune, leads bool) {
	trimmed := bytes.TrimFunc(before, isPadding)
	if c, _ := utf8.DecodeRune(trimmed); strings.ContainsRune(minusSigns, c) {
		return c, true
	}
	if c, _ := utf8.DecodeLastRune(trimmed); strings.ContainsRune(minusSigns, c) {
		return c, false
	}
	for _, pair := range [...]string{"()", "<>"} {
		if bytes.LastIndexByte(before, pair[0]) > bytes.LastIndexByte(before, pair[1]) && bytes.IndexByte(after, pair[1]) >= 0 {
			return rune(pair[0]), false
		}
	}
	if string(bytes.TrimFunc(after, isPadding)) == "-" {
		return '-', false
	}
	return 0, false
}

// findSign notes how the section's own text marks a negative number.
func (s *section) findSign() {
	first, last := s.first, s.last
	for i, t := range s.tokens {
		if t.op == 'G' {
			first, last = i, i
		}
	}
	s.mark, s.markLeads = signMark(appendLiterals(nil, s.tokens[:first]), appendLiterals(nil, s.tokens[last:]))
}

// showsSign reports whether s, the section for a negative value, tells it from its opposite in plain
// text. One that differs by colour alone does not.
func (f *Format) showsSign(s *section, value float64) bool {
	if s.mark == 0 || s.markLeads && s.mark == '-' {
		return s.mark != 0
	}
	opposite, _ := f.pick(-value)
	return opposite == nil || opposite.mark != s.mark
}
