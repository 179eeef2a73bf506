package drawingml

import (
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// slotNames holds a theme's colours, then the roles that a colour map gives to some of them.
var slotNames = [...]string{
	"lt1", "dk1", "lt2", "dk2", "accent1", "accent2", "accent3", "accent4", "accent5", "accent6", "hlink", "folHlink",
	"bg1", "tx1", "bg2", "tx2", "phClr",
}

const (
	themeSlots = 12
	// textSlot is the colour of text that has no other.
	textSlot = 13
	// givenSlot stands, in a theme's fill, for the colour that the reference to it gives.
	givenSlot = 16
)

func slotOf(name []byte) int {
	for i := range slotNames {
		if slotNames[i] == string(name) {
			return i
		}
	}
	return -1
}

// Theme is a document's colours and fills. It reads its part when it is first asked, and no more of it than it must.
type Theme struct {
	pkg  *opc.Package
	part string

	colors              [themeSlots]paint.Color
	fills, backgrounds  []Fill
	hasColors, hasFills bool
}

// NewTheme returns the theme that a part points to. If there is none, all its colours are unknown.
func NewTheme(pkg *opc.Package, from *opc.Part) *Theme {
	t := &Theme{pkg: pkg}
	if name := from.Related("theme"); pkg.Has(name) {
		t.part = name
	}
	return t
}

// Color returns a colour by the index that workbooks use: light and dark 1, light and dark 2, then the accents.
func (t *Theme) Color(index int) paint.Color {
	if !t.hasColors {
		t.read(false)
	}
	if uint(index) >= themeSlots {
		return paint.Unknown
	}
	return t.colors[index].Over(paint.Unknown)
}

// fill returns the fill that a reference has the index of, or nil.
func (t *Theme) fill(index int) *Fill {
	if !t.hasFills {
		t.read(true)
	}
	list := t.fills
	if index > 1000 {
		list, index = t.backgrounds, index-1000
	}
	if index < 1 || index > len(list) {
		return nil
	}
	return &list[index-1]
}

func (t *Theme) read(fills bool) {
	t.hasColors, t.hasFills = true, fills
	t.pkg.ReadOptional(t.part, func(s *xmlscan.Scanner) {
		for s.Descendant(1) {
			switch depth := s.Depth(); string(s.Name()) {
			case "clrScheme":
				for s.Child(depth) {
					if slot := slotOf(s.Name()); uint(slot) < themeSlots {
						t.colors[slot] = readColor(s).rgb
					}
				}
				if !fills {
					return
				}
			case "fontScheme", "lnStyleLst", "effectStyleLst":
				s.Skip()
			case "fillStyleLst":
				t.fills = readFills(s)
			case "bgFillStyleLst":
				t.backgrounds = readFills(s)
				return
			}
		}
	})
}

func readFills(s *xmlscan.Scanner) (all []Fill) {
	for depth := s.Depth(); s.Child(depth); {
		var f Fill
		f.Read(s)
		all = append(all, f)
	}
	return all
}

// ColorMap gives some of a theme's colours the roles of background and text. The zero value is the usual map.
type ColorMap map[int]int

// ReadColorMap reads the attributes of a clrMap element.
func ReadColorMap(s *xmlscan.Scanner) ColorMap {
	m := ColorMap{}
	for i := range s.NumAttrs() {
		if _, role, slot := s.AttrAt(i); string(role) != string(slot) {
			m[slotOf(role)] = slotOf(slot)
		}
	}
	return m
}

// Palette works out the colours of one slide or sheet.
type Palette struct {
	Theme *Theme
	Map   ColorMap
}

func (p Palette) slot(index int) paint.Color {
	if mapped, ok := p.Map[index]; ok {
		return p.Theme.Color(mapped)
	}
	return p.Theme.Color(index % themeSlots)
}
