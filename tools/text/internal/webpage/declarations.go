package webpage

import (
	"bytes"
	"strconv"
	"strings"
)

// property is something that CSS can say which bears on whether text shows.
type property uint8

const (
	display property = iota
	visibility
	opacity
	fontSize
	color
	background
	// offset moves a box far off the page, and clip cuts it to nothing.
	offset
	clip
	// width and height are set when the box has none, which hides text if overflow is set too.
	width
	height
	overflow
	// positioned boxes may lie over anything, and animated ones may only start out invisible.
	positioned
	animated
	properties
)

// The values of a property. A colour is its RGB value with opaque added.
const (
	no uint32 = iota + 1
	yes
	// unknown is a colour that is not understood, or a picture.
	unknown
	transparent
	opaque = 1 << 24
	white  = opaque | 0xFFFFFF
)

// declaration gives a property a value. For all but colours, yes is the value that hides.
type declaration struct {
	property  property
	important bool
	value     uint32
}

func when(hides bool) uint32 {
	if hides {
		return yes
	}
	return no
}

// appendDeclarations reads a style attribute or the body of a rule.
func appendDeclarations(all []declaration, css []byte) []declaration {
	if bytes.IndexByte(css, '\\') >= 0 || bytes.Contains(css, []byte("/*")) {
		css = unescapeCSS(stripComments(css))
	}
	var lower [24]byte
	for len(css) > 0 {
		var text []byte
		text, css, _ = bytes.Cut(css, []byte(";"))
		name, rest, _ := bytes.Cut(text, []byte(":"))
		name, _ = cutWord(name)
		for i, c := range name[:min(len(name), len(lower))] {
			lower[i] = c | 0x20
		}
		read := readers[string(lower[:min(len(name), len(lower))])]
		if read.value == nil {
			continue
		}
		value, _, important := strings.Cut(strings.ToLower(string(rest)), "!")
		if v := read.value(strings.TrimSpace(value)); v != 0 {
			all = append(all, declaration{read.property, important, v})
		}
	}
	return all
}

// readers holds, by CSS name, how to read a value. 0 means that it says nothing.
var readers = map[string]struct {
	property property
	value    func(string) uint32
}{
	"display":            {display, func(v string) uint32 { return when(v == "none") }},
	"content-visibility": {display, func(v string) uint32 { return onlyYes(v == "hidden") }},
	"visibility":         {visibility, func(v string) uint32 { return when(v == "hidden" || v == "collapse") }},
	"opacity":            {opacity, func(v string) uint32 { return when(below(v, 0.05)) }},
	"font-size":          {fontSize, tinyFont},
	"font":               {fontSize, shorthandFont},
	"color":              {color, parseColor},
	"background":         {background, parseColor},
	"background-color":   {background, parseColor},
	"background-image":   {background, picture},
	"left":               {offset, farOff},
	"right":              {offset, farOff},
	"top":                {offset, farOff},
	"margin-left":        {offset, farOff},
	"margin-top":         {offset, farOff},
	"text-indent":        {offset, farOff},
	"clip":               {clip, clipped},
	"clip-path":          {clip, clipped},
	"width":              {width, noSize},
	"max-width":          {width, noSize},
	"height":             {height, noSize},
	"max-height":         {height, noSize},
	"overflow":           {overflow, func(v string) uint32 { return when(v == "hidden" || v == "clip") }},
	"position":           {positioned, func(v string) uint32 { return when(v == "absolute" || v == "fixed") }},
	"transform":          {clip, func(v string) uint32 { return onlyYes(v == "scale(0)") }},
	"animation":          {animated, func(v string) uint32 { return when(v != "none") }},
	"animation-name":     {animated, func(v string) uint32 { return when(v != "none") }},
}

func onlyYes(hides bool) uint32 {
	if hides {
		return yes
	}
	return 0
}

// length splits a value into a number and its unit.
func length(value string) (number float64, unit string, ok bool) {
	unit = strings.TrimLeft(value, "+-.0123456789")
	if len(unit) == len(value) {
		return 0, unit, false
	}
	number, err := strconv.ParseFloat(value[:len(value)-len(unit)], 64)
	return number, unit, err == nil
}

// pixels returns a length in pixels, roughly.
func pixels(value string) (float64, bool) {
	number, unit, ok := length(value)
	switch unit {
	case "", "px", "pt":
	case "%":
		number *= 0.16
	default:
		number *= 16
	}
	return number, ok
}

func below(value string, limit float64) bool {
	number, unit, ok := length(value)
	return ok && (number < limit || unit == "%" && number < 100*limit)
}

func tinyFont(value string) uint32 {
	size, ok := pixels(value)
	if _, unit, _ := length(value); ok && size > 1 && (unit == "em" || unit == "%") || value == "inherit" {
		return 0 // A multiple of nothing is still nothing.
	}
	return when(ok && size <= 1)
}

func shorthandFont(value string) uint32 {
	return when(strings.HasPrefix(value, "0/") || strings.HasPrefix(value, "0 ") || strings.HasPrefix(value, "0px"))
}

func farOff(value string) uint32 {
	distance, ok := pixels(value)
	return onlyYes(ok && distance <= -999)
}

func noSize(value string) uint32 {
	size, ok := pixels(value)
	return when(ok && size <= 1)
}

func clipped(value string) uint32 {
	inside, isRect := strings.CutPrefix(value, "rect(")
	return when(isRect && strings.Trim(strings.ReplaceAll(strings.ReplaceAll(inside, "1px", ""), "px", ""), "0, )") == "" ||
		value == "inset(50%)" || value == "inset(100%)" || value == "circle(0)")
}

func picture(value string) uint32 {
	if value == "none" {
		return 0
	}
	return unknown
}

func parseColor(value string) uint32 {
	switch value {
	case "white":
		return white
	case "black":
		return opaque
	case "transparent":
		return transparent
	case "", "none", "inherit", "initial", "unset":
		return 0
	}
	if digits, ok := strings.CutPrefix(value, "#"); ok {
		n, err := strconv.ParseUint(digits, 16, 32)
		switch {
		case err == nil && len(digits) == 3:
			return opaque | uint32(n&0xF00<<8|n&0xF0<<4|n&0xF)*0x11
		case err == nil && len(digits) == 6:
			return opaque | uint32(n)
		case err == nil && (len(digits) == 4 && n&0xF == 0 || len(digits) == 8 && n&0xFF == 0):
			return transparent
		}
	}
	if strings.HasPrefix(value, "rgb") {
		parts := strings.FieldsFunc(strings.TrimLeft(value, "rgba"), func(r rune) bool { return strings.ContainsRune("(), /", r) })
		if len(parts) == 4 && below(parts[3], 0.05) {
			return transparent
		}
		if len(parts) == 3 || len(parts) == 4 && parts[3] == "1" {
			rgb := uint32(1)
			for _, part := range parts[:3] {
				n, err := strconv.ParseUint(part, 10, 8)
				if err != nil {
					return unknown
				}
				rgb = rgb<<8 | uint32(n)
			}
			return rgb
		}
	}
	return unknown
}

// alike reports whether two colours are known, and too close to tell apart.
func alike(a, b uint32) bool {
	for shift := 0; shift < 24; shift += 8 {
		if difference := int(a>>shift&0xFF) - int(b>>shift&0xFF); difference < -6 || difference > 6 {
			return false
		}
	}
	return a&b&opaque != 0
}

func stripComments(css []byte) []byte {
	var kept []byte
	for {
		before, after, found := bytes.Cut(css, []byte("/*"))
		if !found && kept == nil {
			return css
		}
		if kept = append(kept, before...); !found {
			return kept
		}
		if _, css, _ = bytes.Cut(after, []byte("*/")); kept == nil {
			kept = []byte{}
		}
	}
}

// unescapeCSS resolves escapes such as "\6e " and "\:".
func unescapeCSS(css []byte) []byte {
	plain := make([]byte, 0, len(css))
	for i := 0; i < len(css); i++ {
		if css[i] != '\\' || i+1 == len(css) {
			plain = append(plain, css[i])
			continue
		}
		digits := css[i+1 : min(i+7, len(css))]
		digits = digits[:len(digits)-len(bytes.TrimLeft(digits, "0123456789abcdefABCDEF"))]
		if code, err := strconv.ParseUint(string(digits), 16, 31); err == nil {
			plain = append(plain, string(rune(code))...)
			if i += len(digits); i+1 < len(css) && css[i+1] == ' ' {
				i++
			}
		} else {
			i++
			plain = append(plain, css[i])
		}
	}
	return plain
}
