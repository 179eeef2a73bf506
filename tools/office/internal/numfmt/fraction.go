package numfmt

import (
	"math"
	"strconv"
)

// appendFraction appends the nearest fraction that the format allows, or decimals if that is too far off.
func (s *section) appendFraction(dst []byte, value float64, signed bool) []byte {
	if value *= math.Pow10(s.shift); math.IsInf(value, 0) || math.IsNaN(value) {
		return append(dst, "#NUM!"...)
	}
	i, above := s.first, 0
	for ; s.tokens[i].op != '/'; i++ {
		if above++; !s.tokens[i].digit() {
			above = 0
		}
	}
	mixed := i-above > s.first
	fixed, largest := int64(0), int64(1)
	for i++; i < len(s.tokens); i++ {
		if t := s.tokens[i]; len(t.text) == 1 && t.text[0]-'0' <= 9 && (fixed > 0 || !t.digit()) {
			fixed = min(fixed*10+int64(t.text[0]-'0'), 1e6)
		} else if t.digit() {
			largest = min(largest*10, 1000)
		} else {
			break
		}
	}
	denominator := max(fixed, 1)
	miss := func(d int64) float64 { return math.Abs(math.Round(value*float64(d))/float64(d) - value) }
	for d, best := int64(2), miss(1); fixed == 0 && d < largest && best > 0; d++ {
		if m := miss(d); m < best {
			denominator, best = d, m
		}
	}
	var d decimal
	if d.set(value); value >= 1e9 || miss(denominator) > math.Pow10(d.point-significant)/2 {
		return s.appendPlain(dst, &d, signed, i)
	}
	if signed {
		dst = append(dst, '-')
	}
	dst = appendLiterals(dst, s.tokens[:s.first])
	numerator := int64(math.Round(value * float64(denominator)))
	if mixed && (numerator >= denominator || numerator == 0) {
		dst = append(strconv.AppendInt(dst, numerator/denominator, 10), ' ')
		numerator %= denominator
	}
	if numerator > 0 || !mixed {
		dst = strconv.AppendInt(append(strconv.AppendInt(dst, numerator, 10), '/'), denominator, 10)
	}
	return appendLiterals(dst, s.tokens[i:])
}
