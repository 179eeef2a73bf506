// Package numfmt shows a spreadsheet's numbers by their format codes. Numbers come out as the sheet
// shows them in an English locale. Dates and times come out in ISO 8601, whatever their layout.
package numfmt

import (
	"strconv"
	"strings"
	"unicode/utf8"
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

	// shift is the power of ten that percent signs and trailing commas scale by.
	shift           int
	grouped         bool
	whole, decimals int
	scientific      bool

	date, clock, seconds bool
	// elapsed is 'h', 'm' or 's' for a duration whose first unit does not wrap.
	elapsed byte
}

// token is a digit placeholder ('0', '#' or '?'), one of ".,/E", 'G' for General, or 0 for literal text.
type token struct {
	op   byte
	text string
}

func (t token) digit() bool { return t.op == '0' || t.op == '#' || t.op == '?' }

var builtIn = map[int]string{
	1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 5: "$#,##0;($#,##0)", 6: "$#,##0;($#,##0)",
	7: "$#,##0.00;($#,##0.00)", 8: "$#,##0.00;($#,##0.00)", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?",
	13: "# ??/??", 18: "h:mm", 19: "h:mm:ss", 20: "h:mm", 21: "h:mm:ss", 22: "d h:mm", 32: "h:mm", 33: "h:mm:ss",
	37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)",
	41: "#,##0;(#,##0);-", 42: "$#,##0;$(#,##0);$-", 43: "#,##0.00;(#,##0.00);-", 44: "$#,##0.00;$(#,##0.00);$-",
	45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0",
}

// Table holds a workbook's formats by id. The zero value has the built-in ones.
type Table struct {
	codes  map[int]string
	parsed map[int]*Format
}

// Define gives an id a code. All ids are defined before the first Get.
func (t *Table) Define(id int, code string) {
	if t.codes == nil {
		t.codes = map[int]string{}
	}
	t.codes[id] = code
}

// Get returns the format with an id.
func (t *Table) Get(id int) *Format {
	if format, ok := t.parsed[id]; ok {
		return format
	}
	code, ok := t.codes[id]
	if !ok {
		// The ranges are dates: the Western ones, then the East Asian and the Thai.
		code = builtIn[id]
		if code == "" && (id >= 14 && id <= 17 || id >= 27 && id <= 36 || id >= 50 && id <= 58 || id >= 71 && id <= 74 || id == 81) {
			code = "d"
		}
	}
	if t.parsed == nil {
		t.parsed = map[int]*Format{}
	}
	t.parsed[id] = Parse(code)
	return t.parsed[id]
}

// Parse reads a format code. It takes what it cannot read for literal text, as spreadsheets do.
func Parse(code string) *Format {
	if code == "" || code == "@" || len(code) > maxCode || strings.EqualFold(code, "General") {
		return nil
	}
	f := new(Format)
	for more := true; more && len(f.sections) < 4; {
		var s section
		code, more = s.parse(code)
		s.classify()
		f.sections = append(f.sections, s)
	}
	return f
}

func (s *section) literal(text string) { s.tokens = append(s.tokens, token{text: text}) }

// parse reads up to a semicolon, and reports whether there was one.
func (s *section) parse(code string) (rest string, more bool) {
	month := false
	defer func() { s.date = s.date || month && !s.clock }() // Beside hours or seconds, "m" is minutes.
	for code != "" {
		c := code[0]
		_, size := utf8.DecodeRuneInString(code)
		text := code[:size]
		code = code[size:]
		switch c {
		case ';':
			return code, true
		case '"':
			text, code, _ = strings.Cut(code, `"`)
			s.literal(text)
		case '\\', '_', '*': // The last two make room with the next character, and do not show it.
			_, size = utf8.DecodeRuneInString(code)
			if c == '\\' {
				s.literal(code[:size])
			}
			code = code[size:]
		case '[':
			text, code, _ = strings.Cut(code, "]")
			s.bracket(text)
		case '0', '#', '?', '.', ',', '/':
			s.tokens = append(s.tokens, token{c, text})
		case '%':
			s.shift += 2
			s.literal(text)
		case '@':
			s.tokens = append(s.tokens, token{op: 'G'})
		case 'G', 'g':
			if len(code) >= 6 && strings.EqualFold(code[:6], "eneral") {
				s.tokens, code = append(s.tokens, token{op: 'G'}), code[6:]
			} else {
				s.literal(text)
			}
		case 'E', 'e':
			if code != "" && (code[0] == '+' || code[0] == '-') && len(s.tokens) > 0 && s.tokens[len(s.tokens)-1].op != 0 {
				s.tokens, code = append(s.tokens, token{'E', code[:1]}), code[1:]
			} else {
				s.date = s.date || c == 'e' // The year of an era.
				s.literal(text)
			}
		case 'y', 'Y', 'd', 'D':
			s.date = true
			s.literal(text)
		case 'm', 'M':
			month = true
			s.literal(text)
		case 'h', 'H', 's', 'S':
			s.clock, s.seconds = true, s.seconds || c|0x20 == 's'
			s.literal(text)
		default:
			s.literal(text)
		}
	}
	return "", false
}

// bracket reads a currency, a condition or a unit of elapsed time. Colours and locales show nothing.
func (s *section) bracket(text string) {
	switch {
	case text == "":
	case text[0] == '$':
		currency, _, _ := strings.Cut(text[1:], "-")
		s.literal(currency)
	case strings.IndexByte("<>=", text[0]) >= 0:
		limit := strings.TrimLeft(text, "<>=")
		s.condition = text[:len(text)-len(limit)]
		s.limit, _ = strconv.ParseFloat(strings.TrimSpace(limit), 64) // A bad limit counts as zero.
	case strings.IndexByte("hms", text[0]|0x20) >= 0 && strings.Trim(text, text[:1]) == "":
		s.elapsed, s.clock, s.seconds = text[0]|0x20, true, s.seconds || text[0]|0x20 == 's'
	}
}

func (s *section) classify() {
	if len(s.tokens) == 0 && !s.clock {
		s.kind = blank
		return
	}
	var point, digits, placeholder bool
	for i := range s.tokens {
		switch t := &s.tokens[i]; {
		case t.op == 'G':
			s.kind = general
		case t.digit() && !s.scientific:
			if digits, placeholder = true, placeholder || t.op != '0'; point {
				s.decimals++
			} else {
				s.whole++
			}
		case t.op == '.' && !point && (s.nextIsDigit(i) || i > 0 && s.tokens[i-1].digit() || !digits && i == 0):
			point = true
		case t.op == 'E':
			s.scientific = true
		case t.op == ',' && digits && (s.tokens[i-1].digit() || s.tokens[i-1].op == ',' || s.tokens[i-1].op == '.'):
			if s.nextIsDigit(i) {
				s.grouped = true
			} else {
				s.shift -= 3
			}
		case t.op == '/' && i > 0 && s.tokens[i-1].digit() && placeholder && s.kind == number:
			s.kind = fraction
		case !t.digit():
			t.op = 0
		}
	}
	// A unit written without quotes, as in "0.0 kWh" or "0 days", does not make a date.
	if (s.date || s.clock) && s.whole == 0 && s.kind != general {
		s.kind = calendar
	}
}

func (s *section) nextIsDigit(i int) bool { return i+1 < len(s.tokens) && s.tokens[i+1].digit() }

// HidesText reports whether the format shows nothing for a cell that holds text.
func (f *Format) HidesText() bool {
	return f != nil && len(f.sections) == 4 && f.sections[3].kind == blank
}

// IsDate reports whether the format shows a date or a time.
func (f *Format) IsDate() bool { return f != nil && f.sections[0].kind == calendar }
