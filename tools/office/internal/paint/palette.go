package paint

// Palette is a workbook's own colours, from index 8 on. Those that it lacks are Excel's usual ones.
type Palette []Color

// usual holds the 56 colours of Excel's palette, the first 8 of which also have the indexes 0 to 7.
var usual = [56]Color{
	0x000000, 0xFFFFFF, 0xFF0000, 0x00FF00, 0x0000FF, 0xFFFF00, 0xFF00FF, 0x00FFFF,
	0x800000, 0x008000, 0x000080, 0x808000, 0x800080, 0x008080, 0xC0C0C0, 0x808080,
	0x9999FF, 0x993366, 0xFFFFCC, 0xCCFFFF, 0x660066, 0xFF8080, 0x0066CC, 0xCCCCFF,
	0x000080, 0xFF00FF, 0xFFFF00, 0x00FFFF, 0x800080, 0x800000, 0x008080, 0x0000FF,
	0x00CCFF, 0xCCFFFF, 0xCCFFCC, 0xFFFF99, 0x99CCFF, 0xFF99CC, 0xCC99FF, 0xFFCC99,
	0x3366FF, 0x33CCCC, 0x99CC00, 0xFFCC00, 0xFF9900, 0xFF6600, 0x666699, 0x969696,
	0x003366, 0x339966, 0x003300, 0x333300, 0x993300, 0x993366, 0x333399, 0x333333,
}

// At returns the colour with an index.
func (p Palette) At(index int) Color {
	const first, window = 8, 65
	switch {
	case uint(index) < first:
		return solid | usual[index]
	case uint(index-first) < uint(min(len(p), len(usual))):
		return p[index-first]
	case uint(index-first) < uint(len(usual)):
		return solid | usual[index-first]
	case index == window:
		return White
	}
	return Unknown
}
