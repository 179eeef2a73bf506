package odf

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// numberStyle is a number format, as one section of Excel's codes.
type numberStyle struct {
	code string
	// cases holds the styles that apply under a condition in place of this one.
	cases []numberCase
}

type numberCase struct{ condition, style string }

func readNumberStyle(s *xmlscan.Scanner) *numberStyle {
	const mostDigits = 30
	st, percent := new(numberStyle), s.Is("percentage-style")
	var code strings.Builder
	digits := func(digit, attribute string, usual int) string {
		return strings.Repeat(digit, min(max(s.Int(attribute, usual), 0), mostDigits))
	}
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "number", "scientific-number":
			if s.Attr("decimal-places") == nil && s.Attr("grouping") == nil && s.Attr("display-factor") == nil && s.Is("number") && !percent {
				code.WriteString("General")
				continue
			}
			if string(s.Attr("grouping")) == "true" {
				code.WriteString("#,##")
			}
			code.WriteString(cmp.Or(digits("0", "min-integer-digits", 1), "#"))
			if decimals := digits("0", "decimal-places", 0); decimals != "" {
				code.WriteString("." + decimals)
			}
			for factor := s.Int("display-factor", 1); factor >= 1000; factor /= 1000 {
				code.WriteByte(',')
			}
			if s.Is("scientific-number") {
				code.WriteString("E+" + cmp.Or(digits("0", "min-exponent-digits", 2), "0"))
			}
		case "fraction":
			if s.Attr("min-integer-digits") != nil {
				code.WriteString("# ")
			}
			if fixed := s.Int("denominator-value", 0); fixed > 0 {
				code.WriteString("?/" + strconv.Itoa(fixed))
			} else {
				code.WriteString("?/" + cmp.Or(digits("?", "min-denominator-digits", 1), "?"))
			}
		case "text", "currency-symbol":
			isCurrency := s.Is("currency-symbol")
			text := strings.ReplaceAll(string(s.AppendText(nil)), `"`, `"\""`)
			if isCurrency && text == "" {
				text = numfmt.LocalCurrency
			} else if percent {
				text = strings.Replace(text, "%", `"%"`, 1)
			}
			code.WriteString(`"` + text + `"`)
		case "text-content":
			code.WriteByte('@')
		case "text-properties":
			if color := s.Attr("color"); paint.Alike(paint.Word(color), paint.White) {
				code.WriteString("[White]")
			} else if color != nil {
				code.WriteString("[Color]")
			}
		case "map":
			condition := strings.TrimPrefix(strings.ReplaceAll(string(s.Attr("condition")), " ", ""), "value()")
			st.cases = append(st.cases, numberCase{strings.Replace(condition, "!=", "<>", 1), string(s.Attr("apply-style-name"))})
		}
	}
	st.code = code.String()
	return st
}

// format returns the number format with a name, or nil. Dates and times are not shown by theirs.
func (t *styles) format(name string) *numfmt.Format {
	st := t.numbers[name]
	if st == nil {
		return nil
	}
	code := ""
	for i, c := range st.cases[:min(len(st.cases), 3)] {
		other := t.numbers[c.style]
		if other == nil {
			return nil
		}
		// These are what sections mean with no condition, and then the second needs no minus sign.
		if usual := c.condition == ">=0" && len(st.cases) == 1 || len(st.cases) > 1 && c.condition == [...]string{">0", "<0", "=0"}[i]; !usual {
			code += "[" + c.condition + "]"
		}
		code += other.code + ";"
	}
	return numfmt.Parse(code + st.code)
}
