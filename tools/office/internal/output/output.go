// Package output is the Markdown writer of the office formats. It marks a document, a slide or a
// sheet that holds nothing but pictures, which would otherwise read as blank.
package output

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"

	"github.com/cordon/cordon/guest/sdk/doc"
)

// Writer is a [doc.Writer] that watches what the open body has given. A body is a document's main
// text, a slide or a sheet.
type Writer struct {
	*doc.Writer
	// name is what a mark calls the body.
	name string
	// told is set once the body has given some text, and pictured once it has lost a picture.
	told, pictured bool
}

// New returns a Writer whose open body has a name, such as "the document".
func New(w *doc.Writer, name string) *Writer { return &Writer{Writer: w, name: name} }

func shows(c rune) bool { return unicode.IsGraphic(c) && !unicode.IsSpace(c) }

func (w *Writer) note(text string) { w.told = w.told || strings.ContainsFunc(text, shows) }

func (w *Writer) noteBytes(text []byte) { w.told = w.told || bytes.ContainsFunc(text, shows) }

// Text is [doc.Writer.Text].
func (w *Writer) Text(text string) {
	w.note(text)
	w.Writer.Text(text)
}

// Bytes is [doc.Writer.Bytes].
func (w *Writer) Bytes(text []byte) {
	w.noteBytes(text)
	w.Writer.Bytes(text)
}

// TextCell is [doc.Writer.TextCell].
func (w *Writer) TextCell(text []byte) {
	w.noteBytes(text)
	w.Writer.TextCell(text)
}

// TextRow is [doc.Writer.TextRow].
func (w *Writer) TextRow(cells [][]byte) {
	for i := 0; !w.told && i < len(cells); i++ {
		w.noteBytes(cells[i])
	}
	w.Writer.TextRow(cells)
}

// CodeBlock is [doc.Writer.CodeBlock].
func (w *Writer) CodeBlock(language string, code []byte) {
	w.noteBytes(code)
	w.Writer.CodeBlock(language, code)
}

// Attach is [doc.Writer.Attach].
func (w *Writer) Attach(name string, data []byte) {
	w.told = true
	w.Writer.Attach(name, data)
}

// Math is [doc.Writer.Math].
func (w *Writer) Math(tex string) {
	w.note(tex)
	w.Writer.Math(tex)
}

// DisplayMath is [doc.Writer.DisplayMath].
func (w *Writer) DisplayMath(tex string) {
	w.note(tex)
	w.Writer.DisplayMath(tex)
}

// Image is [doc.Writer.Image].
func (w *Writer) Image(alt, url string) {
	w.note(alt)
	w.Pictured()
	w.Writer.Image(alt, url)
}

// Pictured says that the body has a picture.
func (w *Writer) Pictured() { w.pictured = true }

// Slide is [doc.Writer.Slide], and starts a body.
func (w *Writer) Slide(number int, title string) {
	w.begin("slide", number)
	w.note(title)
	w.Writer.Slide(number, title)
}

// Sheet is [doc.Writer.Sheet], and starts a body.
func (w *Writer) Sheet(number int, name string) {
	w.begin("sheet", number)
	w.Writer.Sheet(number, name)
}

func (w *Writer) begin(kind string, number int) {
	w.EndBody()
	w.name, w.told, w.pictured = kind+" "+strconv.Itoa(number), false, false
}

// EndBody marks the body as not read if it held only pictures. What follows, such as a footer or a
// speaker's notes, is no part of it.
func (w *Writer) EndBody() {
	if w.pictured && !w.told {
		w.Unread(w.name, "it holds only pictures with no description; if they are scans, export it as PDF to read them with OCR")
	}
	w.told = true
}

// Close is [doc.Writer.Close].
func (w *Writer) Close() {
	w.EndBody()
	w.Writer.Close()
}
