// Package page is what one PDF page draws, as plain data.
//
// Coordinates are points from the top left corner of the page as a viewer shows it, with y growing
// downwards. They come from an untrusted file, so they may lie anywhere.
package page

// Box is an upright rectangle.
type Box struct{ X0, Y0, X1, Y1 float32 }

// Width returns the box's extent in x.
func (b Box) Width() float32 { return b.X1 - b.X0 }

// Height returns the box's extent in y.
func (b Box) Height() float32 { return b.Y1 - b.Y0 }

// Area returns the box's area, which is zero for an inverted box.
func (b Box) Area() float32 { return Max(b.X1-b.X0, 0) * Max(b.Y1-b.Y0, 0) }

// Holds reports whether the point lies in the box or on its edge.
func (b Box) Holds(x, y float32) bool { return x >= b.X0 && x <= b.X1 && y >= b.Y0 && y <= b.Y1 }

// Union returns the smallest box around both.
func (b Box) Union(o Box) Box {
	return Box{Min(b.X0, o.X0), Min(b.Y0, o.Y0), Max(b.X1, o.X1), Max(b.Y1, o.Y1)}
}

// Intersect returns the part common to both, which is inverted when they are apart.
func (b Box) Intersect(o Box) Box {
	return Box{Max(b.X0, o.X0), Max(b.Y0, o.Y0), Min(b.X1, o.X1), Min(b.Y1, o.Y1)}
}

// Min is min without the care for NaN, which costs a function call in Wasm.
func Min(a, b float32) float32 {
	if a < b {
		return a
	}
	return b
}

// Max is the counterpart of [Min].
func Max(a, b float32) float32 {
	if a > b {
		return a
	}
	return b
}

// Abs returns the magnitude of v.
func Abs(v float32) float32 {
	if v < 0 {
		return -v
	}
	return v
}

// Direction is the way a baseline runs on the page: a number of clockwise quarter turns, or Oblique.
type Direction uint8

// The directions.
const (
	Right Direction = iota
	Down
	Left
	Up
	Oblique
)

// Color is 0xRRGGBB.
type Color uint32

// White is the colour of the paper.
const White Color = 0xFFFFFF

// Glyph is one character. The characters of a ligature share a position.
type Glyph struct {
	Rune rune
	// Run indexes [Page.Runs].
	Run int32
	// X and Y are the origin, on the baseline.
	X, Y float32
	// Box spans the glyph's advance and its ink.
	Box Box
	// Apart is PDFium's guess that a word ends before this glyph, though no space is drawn.
	Apart bool
}

// Run is one text-showing operation, and the style that its glyphs share.
type Run struct {
	Box Box
	// Size is the em, as drawn.
	Size float32
	// Z is the place in the painting order, which runs and fills share.
	Z                  int32
	Color              Color
	Direction          Direction
	Bold, Italic, Mono bool
	// Unpainted text is neither filled nor stroked.
	Unpainted bool
	// Doubtful text may not show: it is clipped away, transparent, or in an optional layer.
	Doubtful bool
	// Substituted text is in a font that the file does not embed.
	Substituted bool
	// Unmapped text has raw character codes, because its font does not say what they mean.
	Unmapped bool
}

// FillKind says how much is known about a painted area.
type FillKind uint8

// The kinds of fill.
const (
	// Solid is an opaque rectangle of one colour.
	Solid FillKind = iota
	// Shape is of one colour, but covers only part of its box or lets the ground show.
	Shape
	// Image is a raster picture.
	Image
	// Gradient has no one colour.
	Gradient
)

// Fill is a painted area.
type Fill struct {
	Box   Box
	Z     int32
	Color Color
	Kind  FillKind
	// Pixels is an Image's width times its height.
	Pixels float32
}

// Link is an area that leads to an address outside the document.
type Link struct {
	Box Box
	URL string
}

// Field is text that lies on top of the page: a form field's value, or a typed annotation.
type Field struct {
	Box    Box
	Text   string
	Hidden bool
}

// Tick is a small hollow square, which may be a check box.
type Tick struct {
	Box Box
	// Marked is set when something is drawn in it.
	Marked bool
}

// Comment is a note that a reader attached to the page.
type Comment struct {
	Author, Text string
	Hidden       bool
}

// File is a file embedded in the document.
type File struct {
	Name string
	// Handle stands for it while the document is open. It is 0 for an entry that leads nowhere.
	Handle uint32
	// Hidden is set if it is pinned to a page by an annotation that does not show.
	Hidden bool
}

// Page holds everything in painting order, except that PDFium sorts the glyphs within a line.
type Page struct {
	Width, Height float32
	Glyphs        []Glyph
	Runs          []Run
	// Rules are horizontal and vertical lines.
	Rules []Box
	// Dots are small marks that may be bullets.
	Dots     []Box
	Fills    []Fill
	Ticks    []Tick
	Links    []Link
	Fields   []Field
	Comments []Comment
	// Curves counts the segments of filled outlines, which may be letters drawn without a font.
	Curves int
	// Files are those pinned to the page.
	Files []File
}

// Bounds returns the visible area.
func (p *Page) Bounds() Box { return Box{0, 0, p.Width, p.Height} }

// Reset empties the page and keeps its storage.
func (p *Page) Reset() {
	*p = Page{Glyphs: p.Glyphs[:0], Runs: p.Runs[:0], Rules: p.Rules[:0], Dots: p.Dots[:0], Fills: p.Fills[:0]}
}

// Bitmap is a greyscale rendering, one byte a pixel, row after row.
type Bitmap struct {
	Width, Height int
	Pixels        []byte
}

// Bookmark is an entry of the document's own outline.
type Bookmark struct {
	Title string
	// Level and Page count from 1.
	Level, Page int
}
