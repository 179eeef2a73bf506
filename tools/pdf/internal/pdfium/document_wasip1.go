package pdfium

import (
	"cmp"
	"errors"
	"strings"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// The reasons why a file, or one embedded in it, does not open.
var (
	ErrDamaged  = errors.New("the file is damaged")
	ErrPassword = errors.New("the password is missing or wrong")
	ErrSecurity = errors.New("the security scheme is unknown")
	ErrMemory   = errors.New("out of memory")
)

const (
	// maxBookmarks also ends an outline that loops.
	maxBookmarks     = 20_000
	maxBookmarkDepth = 16
	// maxPinned bounds the pages that stay open for the sake of their fonts.
	maxPinned = 12
)

// Document is an open file. One page at a time is loaded.
type Document struct {
	handle uint32
	// form is the handle for reading fields, opened at the first one.
	form    uint32
	current loaded
	// PDFium drops a font with the last page that uses it, and parsing it again costs more than the
	// page does. So pages that brought a font stay open, and fonts holds those that they keep alive.
	pinned []uint32
	fonts  map[uint32]*font
}

// Open copies a named input of the call into PDFium, and opens it.
func Open(input string, size int64, password string) (*Document, error) {
	if size >= 1<<31 {
		return nil, ErrMemory
	}
	data := malloc(uint32(size))
	if data == 0 {
		return nil, ErrMemory
	}
	return open(data, libraryLoad(library, data, input, 0, uint32(size)), password)
}

func open(data, size uint32, password string) (*Document, error) {
	const errPassword, errSecurity = 4, 5
	handle := loadDocument(data, size, cString(password))
	if handle == 0 && password != "" && lastError() == errPassword {
		// One password is often given for many files, some of which need none.
		handle = loadDocument(data, size, 0)
	}
	switch {
	case handle != 0:
		return &Document{handle: handle, fonts: map[uint32]*font{}}, nil
	case lastError() == errPassword:
		return nil, ErrPassword
	case lastError() == errSecurity:
		return nil, ErrSecurity
	}
	return nil, ErrDamaged
}

// Pages returns the number of pages.
func (d *Document) Pages() int { return int(pageCount(d.handle)) }

// Repaired reports whether PDFium had to rebuild the file's table of objects.
func (d *Document) Repaired() bool { return hasValidIndex(d.handle) == 0 }

// DynamicForm reports whether the document's real content is an XFA form, which this build cannot read.
func (d *Document) DynamicForm() bool {
	const fullXFA = 2
	return formType(d.handle) == fullXFA
}

// Title returns the title in the file's metadata.
func (d *Document) Title() string { return d.meta(keyTitle) }

// Author returns the author in the file's metadata.
func (d *Document) Author() string { return d.meta(keyAuthor) }

func (d *Document) meta(key uint32) string {
	return oneLine(wideString(func(into, size uint32) uint32 { return metaText(d.handle, key, into, size) }))
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r == '\u00a0' }), " ")
}

// Bookmarks returns the entries of the document's outline that lead to a page, in order.
func (d *Document) Bookmarks() []page.Bookmark {
	var all []page.Bookmark
	seen := map[uint32]bool{}
	var visit func(parent uint32, level int)
	visit = func(parent uint32, level int) {
		at := bookmarkChild(d.handle, parent)
		for ; at != 0 && !seen[at] && len(seen) < maxBookmarks; at = bookmarkSibling(d.handle, at) {
			seen[at] = true
			title := oneLine(wideString(func(into, size uint32) uint32 { return bookmarkTitle(at, into, size) }))
			if index := destinationPage(d.handle, bookmarkDestination(d.handle, at)); index >= 0 && title != "" {
				all = append(all, page.Bookmark{Title: title, Level: level, Page: int(index) + 1})
			}
			if level < maxBookmarkDepth {
				visit(at, level+1)
			}
		}
	}
	visit(0, 1)
	return all
}

// Attachments returns the files that are embedded in the document as a whole.
func (d *Document) Attachments() []page.File {
	files := make([]page.File, attachmentCount(d.handle))
	for i := range files {
		files[i] = embedded(attachmentAt(d.handle, int32(i)), false)
	}
	return files
}

func embedded(handle uint32, hidden bool) page.File {
	name := oneLine(wideString(func(into, size uint32) uint32 { return attachmentName(handle, into, size) }))
	return page.File{Name: cmp.Or(name, "file"), Handle: handle, Hidden: hidden}
}

// Content returns an embedded file's bytes. It fails with ErrDamaged, or with ErrMemory for one that
// is longer than limit or than PDFium has room for.
func (d *Document) Content(file page.File, limit int) ([]byte, error) {
	if attachmentFile(file.Handle, 0, 0, scratch) == 0 {
		return nil, ErrDamaged
	}
	var size uint32
	if fetch(&size); size == 0 {
		return nil, nil
	} else if int(size) > limit {
		return nil, ErrMemory
	}
	address := malloc(size)
	if address == 0 {
		return nil, ErrMemory
	}
	defer free(address)
	attachmentFile(file.Handle, address, size, scratch)
	data := make([]byte, size)
	fetchSlice(address, data)
	return data, nil
}

// loaded is the page at hand.
type loaded struct {
	*page.Page
	handle uint32
	// view maps the page's own coordinates to those of package page.
	view matrix
	// texts holds the object behind each of Page.Runs, and its font.
	texts []textObject
	z     int32
	// newFont is set when the page uses a font that no pinned page does.
	newFont bool
	// rendered pages hold decoded images.
	rendered bool
	clips    map[uint32]page.Box
}

// Load reads the page with the given index into p, and reports whether there is such a page.
func (d *Document) Load(index int, p *page.Page) bool {
	p.Reset()
	handle := loadPage(d.handle, int32(index))
	d.release()
	if handle == 0 {
		return false
	}
	d.current = loaded{Page: p, handle: handle, texts: d.current.texts[:0], clips: map[uint32]page.Box{}}
	d.measure()
	context := holder{toView: d.current.view, clip: p.Bounds()}
	for i := range pageObjectCount(handle) {
		d.readObject(pageObject(handle, i), &context)
	}
	d.readGlyphs()
	d.readAnnotations()
	return true
}

// release closes or pins the page at hand.
func (d *Document) release() {
	const light = 20_000 // A page with more objects than this is too large to keep.
	switch c := &d.current; {
	case c.handle == 0:
	case !c.newFont:
		closePage(c.handle)
	case len(d.pinned) < maxPinned && c.z < light && !c.rendered:
		d.pinned = append(d.pinned, c.handle)
	default:
		for _, handle := range append(d.pinned, c.handle) {
			closePage(handle)
		}
		d.pinned = d.pinned[:0]
		clear(d.fonts)
	}
	d.current.handle = 0
}

func (d *Document) measure() {
	c := &d.current
	pageBox(c.handle, scratch)
	var r struct{ left, top, right, bottom float32 }
	fetch(&r)
	c.Width, c.Height = r.right-r.left, r.top-r.bottom
	switch pageRotation(c.handle) {
	case 1:
		c.view = matrix{0, 1, 1, 0, -r.bottom, -r.left}
		c.Width, c.Height = c.Height, c.Width
	case 2:
		c.view = matrix{-1, 0, 0, 1, r.right, -r.bottom}
	case 3:
		c.view = matrix{0, -1, -1, 0, r.top, r.right}
		c.Width, c.Height = c.Height, c.Width
	default:
		c.view = matrix{1, 0, 0, -1, -r.left, r.top}
	}
}

// warmUp reads a small file before the module is snapshotted, so that no call pays for what PDFium
// sets up on first use: its font mapper, and the standard fonts with their glyph tables.
func warmUp() {
	var fonts, content strings.Builder
	for _, name := range strings.Fields(`Helvetica Helvetica-Bold Helvetica-Oblique Times-Roman Times-Bold
		Times-Italic Courier Unknown`) {
		fonts.WriteString("/" + name + "<</Type/Font/Subtype/Type1/BaseFont/" + name + ">>")
		content.WriteString("/" + name + " 9 Tf (a) Tj ")
	}
	file := "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Count 1/Kids[3 0 R]>>endobj\n" +
		"3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<<" + fonts.String() + ">>>>>>endobj\n" +
		"4 0 obj<<>>stream\nBT " + content.String() + "ET\nendstream endobj\ntrailer<</Root 1 0 R>>"
	d, err := open(store([]byte(file)), uint32(len(file)), "")
	if err != nil || !d.Load(0, new(page.Page)) {
		panic("PDFium does not read its first file")
	}
	// The document stays open, and so do its fonts.
}
