package numfmt

import (
	"bytes"
	"math"
	"strconv"
)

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
	start, withValue := len(dst), s.withValue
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
	case label:
		for _, t := range s.tokens {
			dst = append(dst, t.text...)
		}
		// A word that stands for a whole range of values does not say which one this is.
		withValue = s.condition != "="
	case fraction:
		dst = s.appendFraction(dst, math.Abs(value), signed)
	default:
		dst = s.appendNumber(dst, value, signed)
	}
	if withValue && value != 0 {
		dst = append(dst[:start+len(bytes.TrimRight(dst[start:], " "))], " ("...)
		dst = append(appendGeneral(dst, value), ')')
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
			return s, value < 0 && (!onlyNegative || !f.showsSign(s, value))
		}
	}
	return nil, false
}

func (s *section) isText() bool { return len(s.tokens) == 1 && s.tokens[0].op == 'G' }

func appendLiterals(dst []byte, tokens []token) []byte {
	for _, t := range tokens {
		if t.op == 0 {
			dst = append(dst, t.text...)
		}
	}
	return dst
}

// appendPlain appends all of d's digits in place of the tokens from the first digit up to end.
func (s *section) appendPlain(dst []byte, d *decimal, signed bool, end int) []byte {
	if signed {
		dst = append(dst, '-')
	}
	return appendLiterals(d.append(appendLiterals(dst, s.tokens[:s.first])), s.tokens[end:])
}

func (s *section) appendNumber(dst []byte, value float64, signed bool) []byte {
	var d decimal
	d.set(value)
	keep := min(d.size, significant)
	whole := d.isWhole()
	if whole {
		keep = d.size
	}
	if d.size > 0 {
		d.point += s.shift
	}
	exponent := 0
	if s.scientific && d.size > 0 {
		exponent = s.exponent(d.point)
		// A whole number that does not fit is more often an identifier than a measure.
		if whole && d.point <= highestPoint && d.size > d.point-exponent+s.decimals {
			return s.appendPlain(dst, &d, signed, s.last+1)
		}
		d.point -= exponent
		d.round(max(s.decimals, keep-d.point))
		carried := s.exponent(d.point + exponent)
		d.point, exponent = d.point+exponent-carried, carried
	}
	// least is how many decimals the value needs, which may be more than the format has.
	least := keep - d.point
	if d.round(max(s.decimals, least)); d.point < lowestPoint && least > s.decimals {
		return s.appendPlain(dst, &d, signed, s.last+1)
	}
	if signed && d.size > 0 {
		dst = append(dst, '-')
	}
	// next indexes the digit for the next placeholder. Digits before the first one go out with it.
	next, from, padded, pointed := d.point-s.whole, 0, false, false
	for i, t := range s.tokens {
		switch {
		case t.op == 0:
			dst = append(dst, t.text...)
			// East Asian formats count in ten thousands by putting a literal point among the thousands.
			pointed = pointed || s.shift < 0 && i > s.first && i < s.last && t.text == "."
		case t.op == 'E':
			return appendExponent(dst, exponent, t.text, s.tokens[i+1:])
		case t.op == '.':
			for ; from < d.point; from++ {
				dst = append(dst, d.at(from))
			}
			if pointed = least > 0 || d.size > d.point || s.nextIsDigit(i) && s.tokens[i+1].op == '0'; pointed {
				dst = append(dst, '.')
			}
		case t.digit() && next >= d.point:
			if next < d.size || t.op == '0' || next < d.point+least {
				dst = append(dst, d.at(next))
			}
			next++
		case t.digit():
			if padded = padded || t.op == '0' || least > s.decimals && next == d.point-1; next >= 0 || padded {
				for from = min(from, next); from <= next; from++ {
					if dst = append(dst, d.at(from)); s.grouped && from < d.point-1 && (d.point-1-from)%3 == 0 {
						dst = append(dst, ',')
					}
				}
			}
			next++
		}
		if i == s.last && least > s.decimals {
			if !pointed {
				dst = append(dst, '.')
			}
			for ; next < d.point+least; next++ {
				dst = append(dst, d.at(next))
			}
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
