// Package numfmt shows a spreadsheet's numbers by their format codes. Numbers come out as the sheet
// shows them in an English locale, but with more digits where the format would hide the value: a whole
// number stays exact, and any other keeps three significant digits.
//
// Dates and times come out in ISO 8601, whatever their layout.
package numfmt

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cordon/cordon/tools/office/internal/paint"
)

// maxCode is far beyond the 255 characters that Excel allows.
const maxCode = 1024

// Format is a parsed format code. A nil Format is "General".
type Format struct{ sections []section }

type kind uint8

const (
	number kind = iota
	general
	calendar
	fraction
	// label is a section of literal text alone.
	label
	// blank is an empty section, which shows nothing.
	blank
)

// section is the part of a code that applies to positive, negative or zero values, or to text.
type section struct {
	kind   kind
	tokens []token
	// condition is a comparison such as ">=" with limit, or empty.
	condition string
	limit     float64
	ink       paint.Color

	// mark is the character of the section's own text that reads as a minus sign, or 0.
	mark      rune
	markLeads bool
	// numeral is set if that text has digits, as "m2" does.
	numeral bool

	// scale is the power of ten that trailing commas divide by. unnamedScale is set if the text does
	// not say so, and withValue if the stored value then follows the text.
	scale                   int
	unnamedScale, withValue bool

	// shift is the power of ten that the number is shown multiplied by.
	shift           int
	grouped         bool
	whole, decimals int
	scientific      bool
	// first and last index the tokens that the digits start and end with, before any exponent.
	first, last int

	date, clock, seconds bool
	// elapsed is 'h', 'm' or 's' for a duration whose first unit does not wrap.
	elapsed byte
	// byValue is set where the value alone tells a date from a time.
	byValue bool
}

// token is a digit placeholder ('0', '#' or '?'), one of ".,/E", 'G' for General, or 0 for literal text.
type token struct {
	op   byte
	text string
}

func (t token) digit() bool { return t.op == '0' || t.op == '#' || t.op == '?' }

// Parse reads a format code. One that it does not know is General, which shows the stored value.
func Parse(code string) *Format {
	if code == "" || code == "@" || len(code) > maxCode || strings.EqualFold(code, "General") {
		return nil
	}
	f := new(Format)
	for more := true; more && len(f.sections) < 4; {
		var p parser
		if code, more = p.parse(code); p.unclosed {
			return nil
		}
		p.classify()
		f.sections = append(f.sections, p.section)
	}
	return f
}

// parser reads one section.
type parser struct {
	section
	// lettered is set by any letter outside quotes, and worded by one that no date has. Words are most
	// often another language's name for General.
	lettered, worded bool
	// doubled is set by a part of a date such as "mm", and leads if that comes before any digit.
	doubled, leads             bool
	month, bracketed, unclosed bool
}

func (s *section) literal(text string) { s.tokens = append(s.tokens, token{text: text}) }

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// parse reads up to a semicolon, and reports whether there was one.
func (p *parser) parse(code string) (rest string, more bool) {
	for code != "" {
		c, size := utf8.DecodeRuneInString(code)
		from, text, closed := code, code[:size], true
		switch code = code[size:]; c {
		case ';':
			return code, true
		case '"':
			text, code, closed = strings.Cut(code, `"`)
			p.literal(text)
		case '\\', '_', '*': // The last two make room with the next character, and do not show it.
			_, size = utf8.DecodeRuneInString(code)
			if c == '\\' {
				p.literal(code[:size])
			}
			code = code[size:]
		case '[':
			text, code, closed = strings.Cut(code, "]")
			p.bracket(text)
		case '0', '#', '?', '.', ',', '/':
			p.tokens = append(p.tokens, token{byte(c), text})
		case '%':
			p.shift += 2
			p.literal(text)
		case '@':
			p.tokens = append(p.tokens, token{op: 'G'})
		default:
			if unicode.IsLetter(c) {
				code = p.letter(from, size)
			} else {
				p.literal(text)
			}
		}
		p.unclosed = p.unclosed || !closed
	}
	return "", false
}

// letter reads what starts with a letter of so many bytes, and returns the rest of the code.
func (p *parser) letter(code string, size int) string {
	text, rest := code[:size], code[size:]
	c, _ := utf8.DecodeRuneInString(strings.ToLower(text))
	next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(rest, "/"))
	switch {
	// East Asia writes General as "G/" and a word.
	case hasPrefixFold(code, "General") || hasPrefixFold(code, "G/") && next >= utf8.RuneSelf:
		p.tokens = append(p.tokens, token{op: 'G'})
		return strings.TrimLeftFunc(code[2:], unicode.IsLetter)
	case c == 'e' && (next == '+' || next == '-') && rest[0] != '/' && len(p.tokens) > 0 && p.tokens[len(p.tokens)-1].op != 0:
		p.tokens = append(p.tokens, token{'E', rest[:1]})
		return rest[1:]
	case c == 't' && len(p.tokens) == 0 && (next == '0' || next == '#'): // It asks for Thai digits.
		return rest
	case hasPrefixFold(code, "AM/PM"):
		p.clock = true
		return code[len("AM/PM"):]
	case hasPrefixFold(code, "A/P"):
		p.clock = true
		return code[len("A/P"):]
	case hasPrefixFold(code, "aaa"): // The day of the week.
		p.date = true
		return strings.TrimLeft(code, "aA")
	}
	p.lettered = true
	p.literal(text)
	switch c {
	case 'e', 'g', 'b': // The year of an era, the era, and the Buddhist year.
		p.date = true
		return rest
	case 'y', 'd', 'ป', 'ด', 'ว':
		p.date = true
	case 'm':
		p.month = true
	case 'h', 'ช', 'น':
		p.clock = true
	case 's', 'ท':
		p.clock, p.seconds = true, true
	default:
		p.worded = p.worded || !unicode.In(c, unicode.Han, unicode.Hangul)
		return rest
	}
	if !p.doubled && strings.HasPrefix(rest, text) {
		p.doubled, p.leads = true, !slices.ContainsFunc(p.tokens, token.digit)
	}
	return rest
}

// bracket reads a currency, a condition, a unit of elapsed time or a colour. Locales, calendars and
// other numerals change nothing that is shown here.
func (p *parser) bracket(text string) {
	p.bracketed = true
	switch text = strings.ReplaceAll(text, "ช", "h"); {
	case text == "":
	case text[0] == '$':
		if currency, _, _ := strings.Cut(text[1:], "-"); currency != "" {
			p.literal(currency)
		}
	case strings.IndexByte("<>=", text[0]) >= 0:
		limit := strings.TrimLeft(text, "<>=")
		p.condition = text[:len(text)-len(limit)]
		p.limit, _ = strconv.ParseFloat(strings.TrimSpace(limit), 64) // A bad limit counts as zero.
	case strings.IndexByte("hms", text[0]|0x20) >= 0 && strings.Trim(text, text[:1]) == "":
		p.elapsed, p.clock, p.seconds = text[0]|0x20, true, p.seconds || text[0]|0x20 == 's'
	case strings.EqualFold(text, "White") || strings.EqualFold(text, "Color2"):
		p.ink = paint.White
	default:
		p.ink = paint.Unknown
	}
}

func (p *parser) classify() {
	s := &p.section
	s.findDigits()
	s.date = s.date || p.month && !s.clock // Beside hours or seconds, "m" is minutes.
	switch dated, digits := s.date || s.clock, s.whole+s.decimals > 0; {
	case s.kind == general:
	// A unit written without quotes, as in "0.0 kWh" or "0 days", does not make a date.
	case dated && s.whole == 0 && (p.doubled || !p.worded), dated && p.leads && !p.worded:
		s.kind = calendar
	case digits:
	case p.lettered || p.bracketed && len(s.tokens) == 0:
		s.kind, s.tokens = general, []token{{op: 'G'}}
	case slices.ContainsFunc(s.tokens, func(t token) bool { return strings.TrimSpace(t.text) != "" }):
		s.kind = label
	default:
		s.kind = blank
	}
	if s.kind == number || s.kind == fraction || s.kind == general {
		s.findSign()
	}
	if s.scale > 0 && (s.kind == number || s.kind == fraction) {
		s.settleScale()
	}
	s.numeral = slices.ContainsFunc(s.tokens, func(t token) bool { return t.op == 0 && strings.ContainsAny(t.text, "0123456789") })
}

// findDigits tells which points, commas and slashes belong to the number. The others are literal.
func (s *section) findDigits() {
	var point, digits, placeholder bool
	for i := range s.tokens {
		switch t := &s.tokens[i]; {
		case t.op == 'G':
			s.kind = general
		case t.digit() && !s.scientific:
			if s.last = i; !digits && !point {
				s.first = i
			}
			if digits, placeholder = true, placeholder || t.op != '0'; point {
				s.decimals++
			} else {
				s.whole++
			}
		case t.op == '.' && !point && !s.scientific && (s.nextIsDigit(i) || i > 0 && s.tokens[i-1].digit() || !digits && i == 0):
			if point, s.last = true, i; !digits {
				s.first = i
			}
		case t.op == 'E':
			s.scientific = true
		case t.op == ',' && digits && (s.tokens[i-1].digit() || s.tokens[i-1].op == ',' || s.tokens[i-1].op == '.'):
			if s.nextIsDigit(i) {
				s.grouped = true
			} else {
				s.scale += 3
			}
		case t.op == '/' && i > 0 && s.tokens[i-1].digit() && placeholder && s.kind == number:
			s.kind = fraction
		case !t.digit():
			t.op = 0
		}
	}
}

func (s *section) nextIsDigit(i int) bool { return i+1 < len(s.tokens) && s.tokens[i+1].digit() }

// HidesText reports whether the format shows nothing for a cell that holds text.
func (f *Format) HidesText() bool {
	return f != nil && len(f.sections) == 4 && f.sections[3].kind == blank
}

// Hides reports whether the format shows nothing for a number.
func (f *Format) Hides(value float64) bool {
	_, hidden := f.Append(nil, value, false)
	return hidden
}

// IsDate reports whether the format shows a date or a time.
func (f *Format) IsDate() bool { return f != nil && f.sections[0].kind == calendar }

// Colored reports whether the format shows some values in a colour of its own.
func (f *Format) Colored() bool {
	return f != nil && slices.ContainsFunc(f.sections, func(s section) bool { return s.ink != paint.Inherit })
}

// Ink returns the colour that the format gives a number.
func (f *Format) Ink(value float64) paint.Color {
	if f != nil {
		if s, _ := f.pick(value); s != nil {
			return s.ink
		}
	}
	return paint.Inherit
}

// TextInk returns the colour that the format gives text.
func (f *Format) TextInk() paint.Color {
	if f != nil {
		if last := &f.sections[len(f.sections)-1]; len(f.sections) == 4 || last.kind == general {
			return last.ink
		}
	}
	return paint.Inherit
}
