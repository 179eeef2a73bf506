package numfmt

import (
	"slices"
	"strings"
	"unicode"
)

// scaleNames holds the words for each power of ten that trailing commas divide by. East Asian formats
// reach the powers between by putting a literal point among the digits.
var scaleNames = map[int][]string{
	3:  {"k", "thousand", "thousands", "tsd", "тыс", "千", "천"},
	4:  {"万", "萬", "만"},
	6:  {"m", "mm", "mn", "mio", "mln", "million", "millions", "млн", "百万", "百萬", "백만"},
	8:  {"亿", "億", "억"},
	9:  {"b", "bn", "mrd", "billion", "billions", "млрд"},
	12: {"t", "tn", "trillion", "trillions"},
}

// settleScale makes sure that a section which divides its number still tells the value. It keeps
// the scale if its text names it, and drops it if the text names nothing. Any other text may be a
// unit that is right only for the divided number, as in `0," t"`, so the value follows that.
func (s *section) settleScale() {
	power := s.scale
	for i := s.last; i > s.first; i-- {
		if t := s.tokens[i]; t.op == 0 && t.text == "." {
			power += s.last - i
		}
	}
	text := strings.ToLower(string(appendLiterals(nil, s.tokens)))
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return !unicode.IsLetter(c) }) {
		if slices.Contains(scaleNames[power], strings.TrimRight(word, "円元원")) {
			s.shift -= s.scale
			return
		}
	}
	s.unnamedScale = true
	if power != s.scale || strings.ContainsFunc(text, func(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) }) {
		s.shift, s.withValue = s.shift-s.scale, true
	}
}
