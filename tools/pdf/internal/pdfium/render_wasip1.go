package pdfium

import "github.com/cordon/cordon/tools/pdf/internal/page"

// Render draws an area of the loaded page, at scale pixels a point, without the given runs and
// without annotations. It reuses the bitmap's storage, and reports whether there was memory enough.
func (d *Document) Render(into *page.Bitmap, area page.Box, scale float32, without []int32) bool {
	const grey, limitedImageCache = 1, 0x200
	c := &d.current
	width, height := max(int32(area.Width()*scale+0.5), 1), max(int32(area.Height()*scale+0.5), 1)
	size := uint32(width) * uint32(height)
	pixels := malloc(size)
	if pixels == 0 {
		return false
	}
	defer free(pixels)
	bitmap := createBitmap(width, height, grey, memset(pixels, 0xFF, size), width)
	if bitmap == 0 {
		return false
	}
	defer destroyBitmap(bitmap)
	for _, run := range without {
		setObjectActive(c.texts[run].handle, 0)
	}
	renderPage(bitmap, c.handle, -int32(area.X0*scale+0.5), -int32(area.Y0*scale+0.5),
		int32(c.Width*scale+0.5), int32(c.Height*scale+0.5), 0, limitedImageCache)
	for _, run := range without {
		setObjectActive(c.texts[run].handle, 1)
	}
	c.rendered = true
	if cap(into.Pixels) < int(size) {
		into.Pixels = make([]byte, size)
	}
	into.Width, into.Height, into.Pixels = int(width), int(height), into.Pixels[:size]
	fetchSlice(pixels, into.Pixels)
	return true
}
