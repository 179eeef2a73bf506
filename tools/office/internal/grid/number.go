package grid

import (
	"bytes"
	"math"
	"strconv"
)

// canonical reports whether a number is already written as the General format shows it. A long
// integer is, since the libraries that write one mean every digit.
func canonical(text []byte) bool {
	if len(text) > 0 && text[0] == '-' {
		text = text[1:]
	}
	point := -1
	for i, c := range text {
		if c-'0' > 9 {
			if c != '.' || point >= 0 {
				return false
			}
			point = i
		}
	}
	if len(text) == 0 || text[0] == '0' && len(text) > 1 && point != 1 {
		return false
	}
	return point < 0 || point > 0 && len(text) <= 16 && text[len(text)-1] > '0'
}

// ParseNumber is strconv.ParseFloat, with a short cut for what has an exact quotient.
func ParseNumber(text []byte) (float64, bool) {
	digits, scale, plain := 0, 0, len(text) > 0 && len(text) <= 15 && text[0]-'0' <= 9
	for i := 0; plain && i < len(text); i++ {
		if c := text[i]; c-'0' <= 9 {
			digits, scale = digits*10+int(c-'0'), scale*10
		} else {
			plain, scale = c == '.' && scale == 0, 1
		}
	}
	if plain {
		return float64(digits) / float64(max(scale, 1)), true
	}
	number, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	return number, err == nil
}

// IsLongInteger reports whether text spells out a whole number that its value, a float, cannot hold.
func IsLongInteger(text []byte, value float64) bool {
	return math.Abs(value) >= 1<<53 && canonical(text)
}
