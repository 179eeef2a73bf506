package drawingml

import (
	"bytes"
	"cmp"
	"math"
	"strconv"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// DrawingML counts in thousandths of a percent. Tenths are enough here, and full is 100% in those.
const full, perTenth = 1000, 100

// color is a colour as the file gives it. One from the theme is worked out later, since a slide may
// change the roles of the theme's colours for all that it inherits. The zero value inherits.
type color struct {
	// rgb is Unknown for a colour from the theme, and slot is then its index plus one.
	rgb  paint.Color
	slot int8
	// sheer is set if what lies under it shows through, and vivid if its hue or saturation is changed.
	sheer, vivid bool
	// Its lightness loses the share dim, and then gains lift. tint and shade mix in that much white and black.
	dim, lift, tint, shade int16
}

func percentage(s *xmlscan.Scanner) int16 {
	if text, strict := bytes.CutSuffix(s.Attr("val"), []byte("%")); strict {
		value, _ := strconv.ParseFloat(string(text), 64) // A bad one counts as zero.
		return int16(min(max(value, -1e3), 1e3) * 10)
	}
	return int16(min(max(s.Int("val", full*perTenth)/perTenth, -10*full), 10*full))
}

// readColor reads the colour within the element that has just started.
func readColor(s *xmlscan.Scanner) (c color) {
	const faintest = full / 20
	depth := s.Depth()
	if !s.Child(depth) {
		return c
	}
	switch c.rgb = paint.Unknown; string(s.Name()) {
	case "srgbClr", "prstClr":
		c.rgb = paint.Word(s.Attr("val"))
	case "sysClr":
		if c.rgb = paint.Hex(s.Attr("lastClr")); string(s.Attr("val")) == "window" {
			c.rgb = paint.White
		} else if string(s.Attr("val")) == "windowText" {
			c.rgb = paint.Black
		}
	case "schemeClr":
		c.slot = int8(slotOf(s.Attr("val")) + 1)
	case "scrgbClr":
		part := func(name string) byte { return fromLinear(float64(s.Int(name, full*perTenth/2)) / (full * perTenth)) }
		c.rgb = paint.RGB(part("r"), part("g"), part("b"))
	}
	for s.Child(depth + 1) {
		switch value := percentage(s); string(s.Name()) {
		case "lumMod":
			c.dim = full - value
		case "lumOff":
			c.lift = value
		case "tint":
			c.tint = full - value
		case "shade":
			c.shade = full - value
		case "alpha":
			if c.sheer = value < full; value <= faintest {
				return color{rgb: paint.Clear}
			}
		case "satMod", "hueMod", "hueOff":
			c.vivid = true
		default:
			c.rgb, c.slot = paint.Unknown, 0
		}
	}
	return c
}

const gamma = 2.2

func fromLinear(share float64) byte { return byte(math.Pow(min(max(share, 0), 1), 1/gamma)*255 + 0.5) }

// color works out a colour. given is what a theme's fill has been given.
func (p Palette) color(c color, given paint.Color) paint.Color {
	out := c.rgb
	if c.slot == givenSlot+1 {
		out = given
	} else if c.slot > 0 {
		out = p.slot(int(c.slot - 1))
	}
	red, green, blue, known := out.Parts()
	switch {
	case !known:
		return out
	case c.vivid && (red != green || green != blue):
		return paint.Unknown
	case c.tint != 0 || c.shade != 0:
		mix := func(part byte) byte {
			light := math.Pow(float64(part)/255, gamma)
			return fromLinear((light + (1-light)*float64(c.tint)/full) * (1 - float64(c.shade)/full))
		}
		out = paint.RGB(mix(red), mix(green), mix(blue))
	}
	return out.Light(1-float64(c.dim)/full, float64(c.lift)/full)
}

// Fill is what a shape, a cell or a background is painted with. The zero value inherits.
type Fill struct {
	color color
	// stops holds the colours of a gradient, which may all be one.
	stops []color
	// style is the index of one of the theme's fills, which takes color.
	style int
	// ofGroup is set if the fill is that of the shape's group.
	ofGroup bool
}

// IsSet reports whether the fill is its own.
func (f *Fill) IsSet() bool { return f.color.rgb != paint.Inherit }

// Read reads the element that has just started, if that is a fill.
func (f *Fill) Read(s *xmlscan.Scanner) {
	const maxStops = 16
	unknown := color{rgb: paint.Unknown}
	switch string(s.Name()) {
	case "noFill":
		*f = Fill{color: color{rgb: paint.Clear}}
	case "solidFill":
		*f = Fill{color: cmp.Or(readColor(s), unknown)}
	case "gradFill":
		*f = Fill{color: unknown}
		for depth := s.Depth(); s.Descendant(depth); {
			if s.Is("gs") {
				f.stops = append(f.stops, readColor(s))
			}
			if len(f.stops) > maxStops {
				f.stops = nil
				return
			}
		}
	case "blipFill", "pattFill", "grpFill":
		*f = Fill{color: unknown, ofGroup: s.Is("grpFill")}
	case "fillRef", "bgRef":
		if index := s.Int("idx", 0); index%1000 != 0 {
			*f = Fill{style: index, color: cmp.Or(readColor(s), unknown)}
		}
	}
}

// Fill works out a fill, and reports whether it hides all that lies under it.
func (p Palette) Fill(f *Fill) (c paint.Color, opaque bool) {
	given, opaque := paint.Unknown, true
	if f.style != 0 {
		given, opaque = p.color(f.color, given), !f.color.sheer
		if f = p.Theme.fill(f.style); f == nil || f.style != 0 {
			return paint.Unknown, false
		}
	}
	if f.stops == nil {
		return p.color(f.color, given), opaque && !f.color.sheer
	}
	for _, stop := range f.stops {
		c, opaque = paint.Either(c, p.color(stop, given).Over(paint.Unknown)), opaque && !stop.sheer
	}
	return c, opaque
}
