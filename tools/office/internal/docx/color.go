package docx

import (
	"bytes"
	"strconv"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// setting is what the open cells and text boxes do to the colours of their text.
type setting struct {
	// ground is their fill. The page shows if it does not paint.
	ground paint.Color
	// inked is set if the style of a table or a shape may give text another colour than the document's usual one.
	inked bool
}

var highlights = map[string]paint.Color{
	"black": paint.Black, "white": paint.White, "lightGray": paint.RGB(192, 192, 192), "darkGray": paint.RGB(128, 128, 128),
	"red": paint.RGB(255, 0, 0), "green": paint.RGB(0, 255, 0), "blue": paint.RGB(0, 0, 255),
	"cyan": paint.RGB(0, 255, 255), "magenta": paint.RGB(255, 0, 255), "yellow": paint.RGB(255, 255, 0),
	"darkRed": paint.RGB(128, 0, 0), "darkGreen": paint.RGB(0, 128, 0), "darkBlue": paint.RGB(0, 0, 128),
	"darkCyan": paint.RGB(0, 128, 128), "darkMagenta": paint.RGB(128, 0, 128), "darkYellow": paint.RGB(128, 128, 0),
}

// themeColors holds the index of each of a theme's colours, plus one.
var themeColors = map[string]int{
	"light1": 1, "dark1": 2, "light2": 3, "dark2": 4, "background1": 1, "text1": 2, "background2": 3, "text2": 4,
	"accent1": 5, "accent2": 6, "accent3": 7, "accent4": 8, "accent5": 9, "accent6": 10, "hyperlink": 11, "followedHyperlink": 12,
}

// color reads a colour, and the attributes with these names that may take it from the theme instead.
func (t *styles) color(s *xmlscan.Scanner, value []byte, theme, tint, shade string) paint.Color {
	saved := paint.Clear
	if len(value) > 0 && string(value) != "auto" {
		saved = paint.Word(value)
	}
	name := s.Attr(theme)
	if name == nil || string(name) == "none" {
		return saved
	}
	share := func(attribute string) float64 {
		if part, err := strconv.ParseUint(string(s.Attr(attribute)), 16, 8); err == nil {
			return 1 - float64(part)/255
		}
		return 0
	}
	lighter, darker := share(tint), share(shade)
	themed := t.theme.Color(themeColors[string(name)] - 1).Tint(lighter).Tint(-darker)
	switch {
	case themed == paint.Unknown:
		return saved
	case saved == paint.Black || saved == paint.Clear: // Libraries leave the value so, and Word takes the theme's.
		return themed
	}
	return paint.Either(saved, themed)
}

// readShade reads a shd element.
func (t *styles) readShade(s *xmlscan.Scanner) paint.Color {
	switch string(s.Attr("val")) {
	case "nil": // Programs differ on whether a fill counts then.
		if t.color(s, s.Attr("fill"), "themeFill", "themeFillTint", "themeFillShade").Paints() {
			return paint.Unknown
		}
		return paint.Clear
	case "", "clear":
		return t.color(s, s.Attr("fill"), "themeFill", "themeFillTint", "themeFillShade")
	case "solid":
		return t.color(s, s.Attr("color"), "themeColor", "themeTint", "themeShade").Over(paint.Unknown)
	}
	return paint.Unknown
}

// fill reads the DrawingML fill that has just started.
func (t *styles) fill(s *xmlscan.Scanner) paint.Color {
	var f drawingml.Fill
	f.Read(s)
	if color, opaque := (drawingml.Palette{Theme: t.theme}).Fill(&f); opaque {
		return color.Over(paint.Unknown)
	}
	return paint.Unknown
}

// readFill is fill for the element around one.
func (t *styles) readFill(s *xmlscan.Scanner) paint.Color {
	if !s.Child(s.Depth()) {
		return paint.Unknown
	}
	return t.fill(s)
}

// vmlFill returns the fill of a VML text box or rectangle, whose colour may read "white [3212]".
func vmlFill(s *xmlscan.Scanner) paint.Color {
	filled := s.Attr("filled")
	if opc.False(filled) || string(filled) == "f" || s.Is("shape") && !bytes.HasSuffix(s.Attr("type"), []byte("_t202")) {
		return paint.Unknown
	}
	color, _, _ := bytes.Cut(s.Attr("fillcolor"), []byte(" "))
	return paint.Word(color)
}

// readTableStyle notes only whether a style has colours, and not which cells get them.
func (t *styles) readTableStyle(s *xmlscan.Scanner) {
	out := &style{id: string(s.Attr("styleId"))}
	t.byID[out.id] = out
	for depth := s.Depth(); (!out.shades || !out.inks) && s.Descendant(depth); {
		switch string(s.Name()) {
		case "basedOn":
			out.basedOn = string(s.Attr("val"))
		case "shd":
			out.shades = out.shades || t.readShade(s).Paints()
		case "color":
			out.inks = true
		}
	}
}

// readTableColors reads the properties of a table, or a row's exceptions to them.
func (c *converter) readTableColors(s *xmlscan.Scanner) {
	unknown := false
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "tblStyle":
			st := c.styles.get(s.Attr("val"))
			unknown, c.inked = unknown || st.shades, c.inked || st.inks
		case "tblpPr": // It floats.
			unknown = true
		case "shd": // A cell may turn it off.
			shade := c.styles.readShade(s)
			unknown = unknown || shade.Paints() && !paint.Alike(shade, c.ground.Over(c.paper))
		}
	}
	if unknown {
		c.ground = paint.Unknown
	}
}

// readBackground returns the page's colour, which shows only under a setting.
func (c *converter) readBackground(s *xmlscan.Scanner) paint.Color {
	color, shown := c.styles.color(s, s.Attr("color"), "themeColor", "themeTint", "themeShade").Over(paint.White), false
	for depth := s.Depth(); s.Descendant(depth); {
		if s.Is("fill") {
			return paint.Unknown
		}
	}
	c.pkg.ReadOptional(c.main.Related("settings"), func(s *xmlscan.Scanner) {
		for !shown && s.Child(1) {
			shown = s.Is("displayBackgroundShape") && !opc.False(s.Attr("val"))
		}
	})
	if shown {
		return color
	}
	return paint.Either(paint.White, color)
}

// hasBackdrop reports whether a drawing may lie behind text. Pages are not laid out, so any text may be over it.
func (c *converter) hasBackdrop() (found bool) {
	search := func(part string, margin bool) {
		c.pkg.ReadOptional(part, func(s *xmlscan.Scanner) {
			for !found && s.Descendant(1) {
				depth, choice := s.Depth(), s.Is("AlternateContent")
				if found = liesBehind(s, margin); !choice || !opc.Choose(s) {
					continue
				}
				for !found && s.Descendant(depth+1) {
					found = liesBehind(s, margin)
				}
				for s.Child(depth) { // The other branches say less of how text flows.
					s.Skip()
				}
			}
		})
	}
	for _, link := range c.main.Links {
		if (link.Kind == "header" || link.Kind == "footer") && c.pkg.Has(link.Part) {
			search(link.Part, true)
		}
	}
	search(c.main.Name, false)
	return found
}

// liesBehind reports whether an element lets text run over a drawing. The body's text flows around any other.
func liesBehind(s *xmlscan.Scanner, margin bool) bool {
	switch string(s.Name()) {
	case "anchor":
		return margin || opc.True(s.Attr("behindDoc"))
	case "wrapNone":
		return true
	case "framePr":
		return margin && s.Attr("h") != nil
	}
	return bytes.Contains(s.Attr("style"), []byte("absolute"))
}
