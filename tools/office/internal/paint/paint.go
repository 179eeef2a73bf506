// Package paint tells whether text has the colour of what lies behind it. Whatever is not known to be
// one colour is Unknown, which is like no other, so that doubt never costs visible text.
package paint

import "github.com/cordon/cordon/tools/internal/likeness"

// Color is a colour, or one of the constants that stand in for one.
type Color uint32

const (
	// Inherit leaves the choice to the next style.
	Inherit Color = iota
	// Clear is no fill. For text it is the automatic colour, which programs choose so that it shows.
	Clear
	// Unknown is a picture, a pattern, or a colour that cannot be worked out.
	Unknown

	solid Color = 1 << 24
	named Color = 1 << 25

	// Black and White are the usual ink and paper.
	Black = solid
	White = solid | 0xFFFFFF
)

// Blended is what a warning calls text that has the colour of its background.
const Blended = "runs in the colour of their background"

// RGB returns the colour with these parts.
func RGB(red, green, blue byte) Color { return solid | Color(red)<<16 | Color(green)<<8 | Color(blue) }

// Named returns a colour of which only a 24-bit name is known. It is like itself alone.
func Named(name int) Color { return named | Color(name)&0xFFFFFF }

// Hex reads "RRGGBB", "#RRGGBB" or "AARRGGBB", whose alpha spreadsheets ignore.
func Hex(text []byte) Color {
	if len(text) < 6 || len(text) > 8 || len(text) == 7 && text[0] != '#' {
		return Unknown
	}
	var c Color
	for _, digit := range text[len(text)-6:] {
		if letter := digit | 0x20 - 'a'; letter < 6 {
			digit = '0' + 10 + letter
		} else if digit-'0' > 9 {
			return Unknown
		}
		c = c<<4 | Color(digit-'0')
	}
	return solid | c
}

// Word reads a colour in hexadecimal, or by its name if that is black or white.
func Word(text []byte) Color {
	switch string(text) {
	case "white", "White", "#fff", "#FFF":
		return White
	case "black", "Black", "#000":
		return Black
	}
	return Hex(text)
}

// Alike reports whether text of one colour cannot be read on the other.
func Alike(a, b Color) bool {
	if a&b&solid == 0 {
		return a == b && a&named != 0
	}
	return likeness.Within(a, b, likeness.Limit)
}

// Parts returns a colour's red, green and blue, if they are known.
func (c Color) Parts() (red, green, blue byte, known bool) {
	return byte(c >> 16), byte(c >> 8), byte(c), c&solid != 0
}

// Paints reports whether a fill covers what lies under it.
func (c Color) Paints() bool { return c > Clear }

// Over returns what shows where a fill lies over another.
func (c Color) Over(under Color) Color {
	if c.Paints() {
		return c
	}
	return under
}

// Either returns the colour of a ground that is a in some places and b in others. Inherit is no place.
func Either(a, b Color) Color {
	switch {
	case a == Inherit:
		return b
	case b == Inherit || a == b || Alike(a, b):
		return a
	}
	return Unknown
}

// Light multiplies a colour's lightness, which runs from 0 to 1, and adds to it. Hue and saturation stay.
func (c Color) Light(times, plus float64) Color {
	if c&solid == 0 || times == 1 && plus == 0 {
		return c
	}
	parts := [3]float64{float64(c>>16&0xFF) / 255, float64(c>>8&0xFF) / 255, float64(c&0xFF) / 255}
	from := (max(parts[0], parts[1], parts[2]) + min(parts[0], parts[1], parts[2])) / 2
	to, spread := min(max(from*times+plus, 0), 1), 0.0
	if room := min(from, 1-from); room > 0 {
		spread = min(to, 1-to) / room
	}
	part := func(i int) byte { return byte((to+(parts[i]-from)*spread)*255 + 0.5) }
	return RGB(part(0), part(1), part(2))
}

// Tint moves a colour towards white by a share up to 1, or towards black by one down to -1.
func (c Color) Tint(share float64) Color {
	if share < 0 {
		return c.Light(1+share, 0)
	}
	return c.Light(1-share, share)
}
