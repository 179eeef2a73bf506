// Package likeness says when two colours are too close to tell apart, so that every parser leaves
// out the same text.
package likeness

// Limit is how far apart, out of 255, the red, green and blue of two colours may lie for a reader
// not to tell them apart.
const Limit = 16

// Within reports whether the red, green and blue of two colours each differ by at most limit.
// A colour is 0xRRGGBB, and its top byte does not count.
func Within[Color ~uint32](a, b Color, limit int) bool {
	for shift := 0; shift < 24; shift += 8 {
		if difference := int(a>>shift&0xFF) - int(b>>shift&0xFF); difference < -limit || difference > limit {
			return false
		}
	}
	return true
}
