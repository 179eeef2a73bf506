package numfmt

import "bytes"

// Conveys reports whether text that a spreadsheet program has saved for a value, in any locale, has
// the sign and as many of its digits as Append would give.
func Conveys(shown []byte, value float64) bool {
	if value < 0 && !bytes.ContainsAny(shown, minusSigns) {
		return false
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
