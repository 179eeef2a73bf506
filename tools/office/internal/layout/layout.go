// Package layout puts the shapes of a slide in reading order.
package layout

import (
	"cmp"
	"math"
	"slices"
)

// maxCut bounds the shapes that are cut into blocks, which takes quadratic time. More go top to bottom.
const maxCut = 256

// Box is a shape's place, in any unit, with Y growing downwards.
type Box struct{ X, Y, Width, Height int }

// Outside reports whether the box lies wholly off a page. No box is off a page of unknown size.
func (b Box) Outside(width, height int) bool {
	return width > 0 && height > 0 && (b.X > width || b.Y > height || b.X+b.Width < 0 || b.Y+b.Height < 0)
}

// Overlaps reports whether two boxes share more than an edge.
func (b Box) Overlaps(o Box) bool {
	return b.X < o.X+o.Width && o.X < b.X+b.Width && b.Y < o.Y+o.Height && o.Y < b.Y+b.Height
}

// Holds reports whether all of o lies within b.
func (b Box) Holds(o Box) bool {
	return b.X <= o.X && b.Y <= o.Y && o.X+o.Width <= b.X+b.Width && o.Y+o.Height <= b.Y+b.Height
}

// Grown returns the box with a margin at each side. A box with no place stays so.
func (b Box) Grown(across, down int) Box {
	if b == (Box{}) {
		return b
	}
	return Box{b.X - across, b.Y - down, b.Width + 2*across, b.Height + 2*down}
}

// Turned returns a box that holds b however it is turned about its centre.
func (b Box) Turned() Box {
	diagonal := int(math.Hypot(float64(b.Width), float64(b.Height)))
	return b.Grown((diagonal-b.Width)/2, (diagonal-b.Height)/2)
}

// Sort orders items by cutting the page along its widest gap, again and again, so that a column is
// read to its end before the next. Items with the same box keep their order.
func Sort[T any](items []T, box func(T) Box) {
	if len(items) < 2 {
		return
	}
	down := func(item T) (int, int) { b := box(item); return b.Y, b.Height }
	across := func(item T) (int, int) { b := box(item); return b.X, b.Width }
	columnCut, columnGap := widestGap(items, across)
	rowCut, rowGap := widestGap(items, down)
	cut := rowCut
	// Rows win unless the columns stand clearly further apart.
	if columnCut > 0 && (rowCut == 0 || columnGap > 2*rowGap) {
		cut, _ = widestGap(items, across)
	}
	if cut > 0 && len(items) <= maxCut {
		Sort(items[:cut], box)
		Sort(items[cut:], box)
	}
}

// widestGap sorts items along an axis, and returns the index after the widest gap, or 0.
func widestGap[T any](items []T, extent func(T) (start, size int)) (cut, widest int) {
	slices.SortStableFunc(items, func(a, b T) int {
		first, _ := extent(a)
		second, _ := extent(b)
		return cmp.Compare(first, second)
	})
	reach := 0
	for i, item := range items {
		start, size := extent(item)
		// Frames are larger than their text, and often overlap a little.
		margin := size / 32
		if gap := start + margin - reach; i > 0 && gap > widest {
			cut, widest = i, gap
		}
		if end := start + size - margin; i == 0 || end > reach {
			reach = end
		}
	}
	return cut, widest
}
