package numfmt

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

// LocalCurrency stands in a format for the currency of a locale that the file does not name.
const LocalCurrency = "¤"

// Conveys reports whether text that a spreadsheet program has saved for a value, in any locale, has
// the sign, the scale and as many of its digits as Append would give.
func (f *Format) Conveys(shown []byte, value float64) bool {
	// idle is a mark that the format puts on positive numbers too.
	var idle rune
	if f != nil {
		if s, signed := f.pick(value); s != nil && (s.unnamedScale || s.numeral) {
			return false
		} else if signed {
			idle = s.mark
		}
	}
	if value < 0 && !bytes.HasPrefix(shown, []byte("-")) {
		if mark, _ := signMark(around(shown)); mark == 0 || mark == idle {
			return false
		}
	}
	var saved decimal
	for i, c := range shown {
		if c == '/' && value != 0 {
			return false
		} else if c|0x20 == 'e' && i+1 < len(shown) && (shown[i+1] == '+' || shown[i+1] == '-') {
			break
		} else if c-'0' <= 9 && (c != '0' || saved.size > 0) && saved.size < len(saved.digits) {
			saved.digits[saved.size] = c
			saved.size++
		}
	}
	var d decimal
	if d.set(value); !d.isWhole() && saved.size >= significant {
		d.round(saved.size - d.point)
	}
	saved.trim()
	return bytes.Equal(saved.digits[:saved.size], d.digits[:d.size])
}

// around returns what comes before and after the first number of a text, or nothing if it has none.
func around(text []byte) (before, after []byte) {
	start := bytes.IndexFunc(text, unicode.IsDigit)
	if start < 0 {
		return nil, nil
	}
	for after = text[start:]; ; {
		after = bytes.TrimLeftFunc(after, unicode.IsDigit)
		separator, size := utf8.DecodeRune(after)
		if next, _ := utf8.DecodeRune(after[size:]); !unicode.IsDigit(next) || unicode.IsLetter(separator) {
			return text[:start], after
		}
		after = after[size:]
	}
}

// FillCurrency replaces LocalCurrency in text with what stands in its place in shown, the text that
// a spreadsheet program has saved under the same format.
func FillCurrency(text, shown []byte) []byte {
	if !bytes.Contains(text, []byte(LocalCurrency)) {
		return text
	}
	before, after := around(text)
	symbol, shownAfter := around(shown)
	left, right, leads := bytes.Cut(before, []byte(LocalCurrency))
	if !leads {
		left, right, _ = bytes.Cut(after, []byte(LocalCurrency))
		symbol = shownAfter
	}
	// The two texts may differ in their spaces and their sign, so the rest goes a character at a time.
	loose := func(c rune) bool { return unicode.IsSpace(c) || c == '-' }
	for _, c := range string(left) {
		symbol = bytes.TrimPrefix(bytes.TrimFunc(symbol, loose), []byte(string(c)))
	}
	for _, c := range slices.Backward(bytes.Runes(right)) {
		symbol = bytes.TrimSuffix(bytes.TrimFunc(symbol, loose), []byte(string(c)))
	}
	return bytes.ReplaceAll(text, []byte(LocalCurrency), bytes.TrimFunc(symbol, loose))
}

// DecimalMark returns the point or the comma that is sure to come before the decimals of a saved
// text, or 0. Before three digits, either may group thousands.
func DecimalMark(shown []byte) byte {
	at := bytes.LastIndexAny(shown, ".,")
	if at < 1 || shown[at-1]-'0' > 9 {
		return 0
	}
	if digits := len(shown[at+1:]) - len(bytes.TrimLeft(shown[at+1:], "0123456789")); digits == 0 || digits == 3 {
		return 0
	}
	return shown[at]
}

// SwapMarks exchanges in place the points and the commas between digits.
func SwapMarks(text []byte) {
	for i := 1; i+1 < len(text); i++ {
		if c := text[i]; (c == '.' || c == ',') && text[i-1]-'0' <= 9 && text[i+1]-'0' <= 9 {
			text[i] = '.' + ',' - c
		}
	}
}
