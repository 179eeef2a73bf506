package webpage

import (
	"bytes"
	"slices"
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
	// backdrop is a picture, a shadow or an outline, against which text of any colour may show.
	backdrop
	// dark is a colour scheme in which the page may be dark, and its text light.
	dark
	// These move a box far off the page. The first three move only one that is positioned.
	left
	right
	top
	marginLeft
	marginTop
	textIndent
	// These cut a box to nothing.
	clip
	clipPath
	transform
	contentVisibility
	// width and height are set when the box has none, which hides text if overflow is set too, unless
	// the box is propped open.
	width
	height
	overflow
	propped
	// positioned boxes may lie over anything, and animated ones may only start out invisible.
	positioned
	animated
	properties
)

// The values of a property, besides the colours.
const (
	no uint32 = iota + 1
	yes
	// inherited takes the parent's value.
	inherited
	// unknown is a colour that is not understood, or a place that may be over anything.
	unknown
	transparent
	// schemeInk is the colour of text that no style sets, which depends on the colour scheme.
	schemeInk
)

// declaration gives a property a value. yes hides, unless the property's comment says otherwise.
type declaration struct {
	property  property
	important bool
	value     uint32
}

// lastOfEach returns a copy of a block's declarations, less those that later ones override.
func lastOfEach(declarations []declaration) []declaration {
	last := make([]declaration, 0, min(len(declarations), 2*int(properties)))
	for _, d := range slices.Backward(declarations) {
		if !slices.ContainsFunc(last, func(later declaration) bool { return later.property == d.property && later.important == d.important }) {
			last = append(last, d)
		}
	}
	return last
}

// mayShow returns what counts of a rule that may or may not apply: all that could make text show.
func mayShow(declarations []declaration) (showing []declaration) {
	for _, d := range declarations {
		switch d.property {
		case color, background, positioned:
			d.value = unknown
		case backdrop, dark, propped, animated:
			if d.value != yes {
				continue
			}
		default:
			if d.value == yes {
				continue
			} else if d.value == inherited {
				d.value = no
			}
		}
		showing = append(showing, d)
	}
	return showing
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
		if read == nil {
			continue
		}
		value, _, important := strings.Cut(strings.ToLower(string(rest)), "!")
		value = strings.TrimSpace(value)
		isKeyword := value == "initial" || value == "unset" || value == "inherit" || value == "revert" || value == "revert-layer"
		for _, r := range read {
			var v uint32
			if isKeyword || r.value == nil {
				v = reset(r.property, value)
			} else {
				v = r.value(value)
			}
			if v != 0 {
				all = append(all, declaration{r.property, important, v})
			}
		}
	}
	return all
}

// reset returns what a keyword that every property takes, such as unset, makes of one. The value that
// revert goes back to is not kept, so it may be any.
func reset(p property, keyword string) uint32 {
	inherits := keyword == "inherit" || keyword == "unset"
	switch p {
	case backdrop, dark, propped, animated: // Each stands for several of CSS's properties, of which another may still hold.
		return 0
	case color, visibility, fontSize:
		if inherits {
			return inherited
		} else if p == color && keyword == "initial" {
			return schemeInk
		} else if p == color {
			return unknown
		}
	case background:
		if inherits || keyword == "initial" {
			return transparent
		}
		return unknown
	case positioned:
		if keyword != "initial" && keyword != "unset" {
			return unknown
		}
	}
	return no
}

func everyProperty() (all []reader) {
	for p := range properties {
		all = append(all, reader{property: p})
	}
	return all
}

// reader reads a value for one property. 0 means that it says nothing. One with no function takes only keywords.
type reader struct {
	property property
	value    func(string) uint32
}

// readers holds, by CSS name, how to read a value. A shorthand for several sides only ever shows.
var readers = map[string][]reader{
	"all":                everyProperty(),
	"display":            {{display, func(v string) uint32 { return when(v == "none") }}},
	"content-visibility": {{contentVisibility, func(v string) uint32 { return when(v == "hidden") }}},
	"visibility":         {{visibility, func(v string) uint32 { return when(v == "hidden" || v == "collapse") }}},
	"opacity":            {{opacity, func(v string) uint32 { return when(below(v, 0.05)) }}},
	"font-size":          {{fontSize, tinyFont}},
	"font":               {{fontSize, shorthandFont}},
	"color":              {{color, textColor}},
	"background":         {{background, backgroundColor}, {backdrop, picture}},
	"background-color":   {{background, backgroundColor}},
	"background-image":   {{backdrop, present}},
	"text-shadow":        {{backdrop, present}},
	"color-scheme":       {{dark, func(v string) uint32 { return onlyYes(strings.Contains(v, "dark") || strings.Contains(v, "(")) }}},
	"mix-blend-mode":     {{backdrop, func(v string) uint32 { return onlyYes(v != "normal") }}},
	"filter":             {{backdrop, present}},
	"backdrop-filter":    {{backdrop, present}},
	"box-shadow":         {{backdrop, func(v string) uint32 { return onlyYes(strings.Contains(v, "inset")) }}},
	"left":               {{left, farOff}},
	"right":              {{right, farOff}},
	"top":                {{top, farOff}},
	"inset":              {{left, shows}, {right, shows}, {top, shows}},
	"margin-left":        {{marginLeft, farOff}},
	"margin-top":         {{marginTop, farOff}},
	"margin":             {{marginLeft, shows}, {marginTop, shows}},
	"text-indent":        {{textIndent, farOff}},
	"clip":               {{clip, clipped}},
	"clip-path":          {{clipPath, clipped}},
	"transform":          {{transform, func(v string) uint32 { return when(v == "scale(0)") }}},
	"width":              {{width, noSize}},
	"max-width":          {{width, noSize}},
	"height":             {{height, noSize}},
	"max-height":         {{height, noSize}},
	"min-height":         {{propped, roomy}},
	"min-width":          {{width, func(v string) uint32 { return onlyNo(roomy(v) == yes) }}},
	"padding-top":        {{propped, roomy}},
	"padding-bottom":     {{propped, roomy}},
	"overflow":           {{overflow, func(v string) uint32 { return when(v == "hidden" || v == "clip") }}},
	"position":           {{positioned, func(v string) uint32 { return when(v != "static") }}},
	"animation":          {{animated, func(v string) uint32 { return when(v != "none") }}},
	"animation-name":     {{animated, func(v string) uint32 { return when(v != "none") }}},

	// These are other names for the sides and sizes above. Which they stand for depends on the direction of writing.
	"inset-inline":        {{left, shows}, {right, shows}},
	"inset-inline-start":  {{left, near}, {right, near}},
	"inset-inline-end":    {{left, near}, {right, near}},
	"inset-block":         {{top, shows}},
	"inset-block-start":   {{top, near}},
	"margin-inline":       {{marginLeft, shows}},
	"margin-inline-start": {{marginLeft, near}},
	"margin-block":        {{marginTop, shows}},
	"margin-block-start":  {{marginTop, near}},
	"inline-size":         {{width, noSize}},
	"max-inline-size":     {{width, noSize}},
	"block-size":          {{height, noSize}},
	"max-block-size":      {{height, noSize}},
	"min-block-size":      {{propped, roomy}},
	"overflow-x":          {{overflow, spills}},
	"overflow-y":          {{overflow, spills}},

	"-webkit-animation":       {{animated, present}},
	"-webkit-clip-path":       {{clipPath, clipped}},
	"-webkit-transform":       {{transform, func(v string) uint32 { return when(v == "scale(0)") }}},
	"-webkit-text-stroke":     {{backdrop, present}},
	"-webkit-text-fill-color": {{backdrop, func(v string) uint32 { return onlyYes(v != "transparent") }}},
}

func shows(string) uint32 { return no }

func near(value string) uint32 { return onlyNo(farOff(value) != yes) }

func spills(value string) uint32 { return onlyNo(value == "visible") }

func present(value string) uint32 { return onlyYes(value != "none") }

func picture(value string) uint32 {
	return onlyYes(strings.Contains(value, "url(") || strings.Contains(value, "gradient("))
}

// roomy tells a length that leaves room for a line of text. A percentage is of the width, which is large.
func roomy(value string) uint32 {
	size, ok := pixels(value)
	return onlyYes(ok && (size >= 12 || size > 0 && strings.HasSuffix(value, "%")))
}

func onlyYes(hides bool) uint32 {
	if hides {
		return yes
	}
	return 0
}

func onlyNo(shows bool) uint32 {
	if shows {
		return no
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
	if _, unit, _ := length(value); ok && size > 1 && (unit == "em" || unit == "%") {
		return inherited // A multiple of nothing is still nothing.
	}
	return when(ok && size <= 1)
}

func shorthandFont(value string) uint32 {
	return when(strings.HasPrefix(value, "0/") || strings.HasPrefix(value, "0 ") || strings.HasPrefix(value, "0px"))
}

func farOff(value string) uint32 {
	distance, ok := pixels(value)
	if ok && distance < 0 && distance > -999 {
		return unknown
	}
	return when(ok && distance < 0)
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
