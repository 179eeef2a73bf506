package paint

import (
	"slices"

	"github.com/cordon/cordon/tools/office/internal/layout"
)

// MaxLayers bounds the filled shapes of a scene. What lies behind text above more is Unknown.
const MaxLayers = 4096

// Layer is a filled shape.
type Layer struct {
	// Box holds all of the shape. A zero one may be anywhere.
	Box  layout.Box
	Fill Color
	// Whole is set if the shape fills its box to the corners.
	Whole bool
}

// Scene is a page, and the shapes that have been drawn on it so far.
type Scene struct {
	Page   Color
	layers []Layer
}

// Add draws a shape over the others.
func (s *Scene) Add(l Layer) {
	if l.Fill.Paints() && len(s.layers) <= MaxLayers {
		s.layers = append(s.layers, l)
	}
}

// Copy returns a scene that can be drawn on without changing s.
func (s *Scene) Copy() Scene { return Scene{s.Page, slices.Clip(s.layers)} }

// Behind returns the colour that shows throughout a box.
func (s *Scene) Behind(box layout.Box) (seen Color) {
	if len(s.layers) > MaxLayers {
		return Unknown
	}
	for i := len(s.layers) - 1; i >= 0; i-- {
		l := &s.layers[i]
		placed := l.Box != layout.Box{} && box != layout.Box{}
		if placed && !l.Box.Overlaps(box) {
			continue
		}
		if seen = Either(seen, l.Fill); seen == Unknown || placed && l.Whole && l.Box.Holds(box) {
			return seen
		}
	}
	return Either(seen, s.Page.Over(Unknown))
}
