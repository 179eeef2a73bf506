package numfmt

import (
	"bytes"
	"math"
	"strconv"
)

// precision is how many digits a spreadsheet keeps. The rest of a float is noise from arithmetic.
const precision = 15

// decimal is the magnitude 0.digits × 10^point. Its digits do not end in zero.
type decimal struct {
	digits      [32]byte
	size, point int
}

func (d *decimal) set(value float64) {
	value = math.Abs(value)
	// Most values have few decimals, and integer arithmetic is several times faster than strconv's.
	if scaled := math.Round(value * 1e4); scaled < 1e15 && scaled/1e4 == value {
		d.size = len(strconv.AppendInt(d.digits[:0], int64(scaled), 10))
		d.point = d.size - 4
	} else {
		text := strconv.AppendFloat(d.digits[:0], value, 'e', precision-1, 64)
		exponent := 0
		for _, c := range text[precision+3:] {
			exponent = exponent*10 + int(c-'0')
		}
		if text[precision+2] == '-' {
			exponent = -exponent
		}
		copy(text[1:], text[2:precision+1])
		d.size, d.point = precision, exponent+1
	}
	d.trim()
}

func (d *decimal) trim() {
	for d.size > 0 && d.digits[d.size-1] == '0' {
		d.size--
	}
	if d.size == 0 {
		d.point = 0
	}
}

// round keeps so many decimals, with halves going away from zero.
func (d *decimal) round(decimals int) {
	keep := d.point + decimals
	if keep >= d.size {
		return
	}
	up := keep >= 0 && d.digits[keep] >= '5'
	if d.size = max(keep, 0); up {
		for d.size > 0 && d.digits[d.size-1] == '9' {
			d.size--
		}
		if d.size == 0 {
			d.digits[0], d.size, d.point = '0', 1, d.point+1
		}
		d.digits[d.size-1]++
	}
	d.trim()
}

// at returns the digit at an index, where the index of the first decimal is d.point.
func (d *decimal) at(i int) byte {
	if i < 0 || i >= d.size {
		return '0'
	}
	return d.digits[i]
}

func appendGeneral(dst []byte, value float64) []byte {
	if value < 0 {
		dst = append(dst, '-')
	}
	var d decimal
	d.set(value)
	exponent := 0
	if d.point > 21 || d.point < -9 {
		exponent, d.point = d.point-1, 1
	}
	for i := min(d.point-1, 0); i < max(d.point, d.size); i++ {
		if i == d.point {
			dst = append(dst, '.')
		}
		dst = append(dst, d.at(i))
	}
	if exponent > 0 {
		return strconv.AppendInt(append(dst, "E+"...), int64(exponent), 10)
	} else if exponent < 0 {
		return strconv.AppendInt(append(dst, 'E'), int64(exponent), 10)
	}
	return dst
}

// Append appends a value as the format shows it. Where the format shows nothing, it appends the
// plain value and reports it as hidden. from1904 selects the workbook's epoch.
func (f *Format) Append(dst []byte, value float64, from1904 bool) (text []byte, hidden bool) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return append(dst, "#NUM!"...), false
	}
	if f == nil {
		return appendGeneral(dst, value), false
	}
	s, signed := f.pick(value)
	if s == nil || s.kind == blank {
		return appendGeneral(dst, value), s != nil
	}
	if s.kind == calendar {
		return s.appendCalendar(dst, value, from1904), false
	}
	start := len(dst)
	switch s.kind {
	case general:
		if signed {
			dst = append(dst, '-')
		}
		for _, t := range s.tokens {
			if dst = append(dst, t.text...); t.op == 'G' {
				dst = appendGeneral(dst, math.Abs(value))
			}
		}
	case fraction:
		dst = s.appendFraction(dst, math.Abs(value), signed)
	default:
		dst = s.appendNumber(dst, value, signed)
	}
	if len(dst) > start && (dst[start] == ' ' || dst[len(dst)-1] == ' ') {
		dst = append(dst[:start], bytes.Trim(dst[start:], " ")...)
	}
	if len(dst) == start {
		return appendGeneral(dst, value), true
	}
	return dst, false
}

// pick returns the section for a value, and whether a minus sign goes before it.
func (f *Format) pick(value float64) (*section, bool) {
	count := min(len(f.sections), 3)
	conditional := f.sections[0].condition != ""
	for i := range count {
		s, matches := &f.sections[i], false
		switch {
		case s.condition != "":
			for _, c := range []byte(s.condition) {
				matches = matches || c == '<' && value < s.limit || c == '>' && value > s.limit || c == '=' && value == s.limit
			}
		case i == 0:
			// A last section for text does not take the negative numbers.
			matches = count == 1 || value > 0 || count == 2 && (value == 0 || f.sections[1].isText())
		case i == 1:
			matches = count == 2 || value < 0
		default:
			matches = true
		}
		if matches && s.kind == blank && conditional && count == 1 {
			break
		} else if matches {
			onlyNegative := s.condition == "<" && s.limit <= 0 || s.condition == "" && i == 1 && (count == 3 || !conditional)
			// A negative section that differs by colour alone would lose its sign in plain text.
			return s, value < 0 && (!onlyNegative || !s.marksSign())
		}
	}
	return nil, false
}

func (s *section) isText() bool { return len(s.tokens) == 1 && s.tokens[0].op == 'G' }

func (s *section) marksSign() bool {
	for _, t := range s.tokens {
		for _, r := range t.text {
			if r == '-' || r == '(' || r == '−' || r == '▲' || r == '△' || r == '▼' || r == '<' {
				return true
			}
		}
	}
	return s.whole+s.decimals == 0 && s.kind != general
}

func (s *section) appendNumber(dst []byte, value float64, signed bool) []byte {
	var d decimal
	if d.set(value); d.size > 0 {
		d.point += s.shift
	}
	exponent := 0
	if s.scientific && d.size > 0 {
		exponent = s.exponent(d.point)
		d.point -= exponent
		d.round(s.decimals)
		carried := s.exponent(d.point + exponent)
		d.point, exponent = d.point+exponent-carried, carried
	}
	if d.round(s.decimals); signed && d.size > 0 {
		dst = append(dst, '-')
	}
	// next indexes the digit for the next placeholder. Digits before the first one go out with it.
	next, from, padded := d.point-s.whole, 0, false
	for i, t := range s.tokens {
		switch {
		case t.op == 0:
			dst = append(dst, t.text...)
		case t.op == 'E':
			return appendExponent(dst, exponent, t.text, s.tokens[i+1:])
		case t.op == '.':
			for ; from < d.point; from++ {
				dst = append(dst, d.at(from))
			}
			if d.size > d.point || s.nextIsDigit(i) && s.tokens[i+1].op == '0' {
				dst = append(dst, '.')
			}
		case t.digit() && next >= d.point:
			if next < d.size || t.op == '0' {
				dst = append(dst, d.at(next))
			}
			next++
		case t.digit():
			if padded = padded || t.op == '0'; next >= 0 || padded {
				for from = min(from, next); from <= next; from++ {
					if dst = append(dst, d.at(from)); s.grouped && from < d.point-1 && (d.point-1-from)%3 == 0 {
						dst = append(dst, ',')
					}
				}
			}
			next++
		}
	}
	return dst
}

// exponent is a multiple of the number of whole places, which makes "##0.0E+0" engineering notation.
func (s *section) exponent(point int) int {
	step := max(s.whole, 1)
	return point - 1 - ((point-1)%step+step)%step
}

func appendExponent(dst []byte, exponent int, sign string, rest []token) []byte {
	if dst = append(dst, 'E'); exponent < 0 {
		dst, exponent = append(dst, '-'), -exponent
	} else if sign == "+" {
		dst = append(dst, '+')
	}
	width := 0
	for width < len(rest) && rest[width].digit() {
		width++
	}
	dst = appendPadded(dst, int64(exponent), width)
	for _, t := range rest[width:] {
		dst = append(dst, t.text...)
	}
	return dst
}

func appendPadded(dst []byte, n int64, width int) []byte {
	for rest := n; width > 1; width-- {
		if rest /= 10; rest == 0 {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, n, 10)
}

func (s *section) appendFraction(dst []byte, value float64, signed bool) []byte {
	if signed {
		dst = append(dst, '-')
	}
	if value >= 1e9 {
		return appendGeneral(dst, value)
	}
	i, above := 0, 0
	for ; !s.tokens[i].digit(); i++ {
		dst = append(dst, s.tokens[i].text...)
	}
	first := i
	for ; s.tokens[i].op != '/'; i++ {
		if above++; !s.tokens[i].digit() {
			above = 0
		}
	}
	mixed := i-above > first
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
	numerator := int64(math.Round(value * float64(denominator)))
	if mixed && (numerator >= denominator || numerator == 0) {
		dst = append(strconv.AppendInt(dst, numerator/denominator, 10), ' ')
		numerator %= denominator
	}
	if numerator > 0 || !mixed {
		dst = strconv.AppendInt(append(strconv.AppendInt(dst, numerator, 10), '/'), denominator, 10)
	}
	for _, t := range s.tokens[i:] {
		dst = append(dst, t.text...)
	}
	return dst
}
