package doc

import (
	"bytes"
	"strings"

	"github.com/cordon/cordon/guest/wire"
)

// maxNesting bounds the indentation of a line. Deeper lists and quotes continue at this depth.
const maxNesting = 24

type containerKind uint8

const (
	item containerKind = iota
	flatItem
	quote
	footnote
)

// container is a block that holds blocks, and puts a prefix on their lines.
type container struct {
	kind containerKind
	// marker starts the first line.
	marker string
	// level is a flat item's.
	level int
	// started is set once the marker is written, and hasItems once an item within has started.
	started, hasItems bool
}

// Paragraph ends the open block. The text that follows starts a paragraph.
func (w *Writer) Paragraph() {
	if w.midLine {
		w.endLine()
	}
	if len(w.text) > 0 || w.heading > 0 {
		w.endBlock()
	}
	if w.table.depth == 0 && len(w.containers) > 0 {
		w.endFlatItems(0)
	}
}

// endText is Paragraph before something that cannot follow an item's label on its line.
func (w *Writer) endText() {
	w.labelEnd = 0
	w.Paragraph()
}

// Heading starts a heading of level 1 to 6, and adds it to the outline.
func (w *Writer) Heading(level int) {
	w.Paragraph()
	if w.table.depth == 0 {
		w.heading = min(max(level, 1), 6)
	}
}

// ListItem starts an item of one paragraph, for formats whose lists are paragraphs with a level.
// Levels count from 0. The marker is the item's label, such as "3." or "a)", or empty for a bullet.
// The list ends at the next block of another kind.
func (w *Writer) ListItem(level int, marker string) {
	w.endBlock()
	if w.table.depth == 0 {
		w.endFlatItems(level)
	}
	w.beginItem(container{kind: flatItem, level: max(level, 0)}, marker)
}

// BeginItem starts a list item that holds any blocks, other items too. See ListItem for the marker.
func (w *Writer) BeginItem(marker string) {
	w.endText()
	w.beginItem(container{kind: item}, marker)
}

// EndItem ends what BeginItem started.
func (w *Writer) EndItem() { w.end(item) }

func (w *Writer) beginItem(c container, marker string) {
	label := ""
	if marker = w.oneLine(marker); marker == "" {
		c.marker = "- "
	} else if c.marker = marker + " "; listNumber([]byte(marker)) != len(marker) {
		// Markdown numbers lists in one way only, so any other label follows a bullet.
		c.marker, label = "- ", c.marker
	}
	if w.table.depth > 0 && label == "" {
		label = c.marker
	}
	w.begin(c)
	if label != "" {
		style, link := w.style, w.link
		w.style, w.link = 0, ""
		w.Text(label)
		w.style, w.link = style, link
		if c.kind == item {
			w.labelEnd = len(w.text)
		}
	}
}

// BeginQuote starts a block quote.
func (w *Writer) BeginQuote() {
	w.endText()
	w.begin(container{kind: quote, marker: "> "})
}

// EndQuote ends what BeginQuote started.
func (w *Writer) EndQuote() { w.end(quote) }

// BeginFootnote starts the text of the note that [Writer.FootnoteRef] refers to by the same label.
func (w *Writer) BeginFootnote(label string) {
	w.endAll()
	w.begin(container{kind: footnote, marker: "[^" + footnoteLabel(label) + "]: "})
}

// EndFootnote ends what BeginFootnote started.
func (w *Writer) EndFootnote() { w.end(footnote) }

func (w *Writer) begin(c container) {
	switch {
	case w.table.depth > 0:
	case len(w.containers) < maxNesting:
		w.containers = append(w.containers, c)
	case c.kind != flatItem:
		w.overflow++
	}
}

func (w *Writer) end(kind containerKind) {
	w.endText()
	if w.table.depth > 0 {
		return
	}
	if w.overflow > 0 {
		w.overflow--
		return
	}
	for i := len(w.containers) - 1; i >= 0; i-- {
		if w.containers[i].kind == kind {
			w.containers = w.containers[:i]
			return
		}
	}
}

func (w *Writer) endFlatItems(level int) {
	n := len(w.containers)
	for n > 0 && w.containers[n-1].kind == flatItem && w.containers[n-1].level >= level {
		n--
	}
	w.containers = w.containers[:n]
}

// Rule writes a horizontal rule.
func (w *Writer) Rule() {
	if w.endText(); w.table.depth == 0 {
		w.writeBlock([]byte("***")) // After a bullet, "---" would swallow the bullet.
	}
}

// CodeBlock writes preformatted text. The language may be empty.
func (w *Writer) CodeBlock(language string, code []byte) {
	w.endText()
	if w.table.depth > 0 {
		style := w.style
		w.style = Code
		w.Bytes(code)
		w.style = style
		w.endBlock()
		return
	}
	code = w.cleanCopy(code)
	for len(code) > 0 && code[0] == '\n' {
		code = code[1:]
	}
	for len(code) > 0 && code[len(code)-1] <= ' ' {
		code = code[:len(code)-1]
	}
	if len(code) == 0 {
		return
	}
	if strings.ContainsFunc(language, func(r rune) bool { return r <= ' ' || r > 'z' || r == '`' }) {
		language = ""
	}
	fence := w.rendered[:0]
	for range max(3, longestRun(code, '`')+1) {
		fence = append(fence, '`')
	}
	w.rendered = append(fence, language...)
	w.writeBlock(w.rendered)
	w.writeLines(code)
	w.writeLines(fence)
}

// DisplayMath writes a LaTeX formula on a line of its own.
func (w *Writer) DisplayMath(tex string) {
	w.endBlock()
	w.math("$$", tex)
	w.endBlock()
}

// endBlock writes the open paragraph or heading. In a table it ends a line of the cell.
func (w *Writer) endBlock() {
	switch {
	case len(w.text) == 0:
		w.heading = 0
		return
	case len(w.text) == w.labelEnd: // An item's label waits for the item's first text.
		return
	case w.table.depth > 0:
		if w.text[len(w.text)-1] != '\n' {
			w.text = append(w.text, '\n')
		}
		return
	case w.heading > 0:
		w.writeHeading()
	default:
		if w.rendered = w.render(w.rendered[:0], inParagraph); len(w.rendered) > 0 {
			w.writeBlock(w.rendered)
		}
	}
	w.resetBlock()
}

func (w *Writer) resetBlock() {
	w.text, w.runs, w.heading, w.last, w.labelEnd = w.text[:0], w.runs[:0], 0, 0, 0
}

func (w *Writer) writeHeading() {
	w.rendered = w.render(append(w.rendered[:0], "###### "[6-w.heading:]...), inHeading)
	if len(w.rendered) == w.heading+1 {
		return
	}
	title := w.cleaned[:0]
	for i, r := range w.runs {
		if r.style != verbatim {
			title = append(title, w.text[r.start:w.runEnd(i)]...)
		}
	}
	w.cleaned = title
	w.beginBlock()
	w.flush()
	w.call.MarkSection(wire.SectionHeading, w.heading, strings.Join(strings.Fields(string(title)), " "))
	w.writeLines(w.rendered)
}

func (w *Writer) writeBlock(lines []byte) {
	w.beginBlock()
	w.writeLines(lines)
}

// beginBlock writes the blank line between two blocks, unless they are items of a tight list.
func (w *Writer) beginBlock() {
	w.endLine()
	started := 0
	for started < len(w.containers) && w.containers[started].started {
		started++
	}
	if started < len(w.containers) && w.containers[started].kind <= flatItem {
		// A nested list may follow its parent's text directly only if it starts with a bullet or 1.
		marker := w.containers[started].marker
		if w.inItem && (started == 0 || w.containers[started-1].hasItems || marker == "- " || marker == "1. ") {
			w.gap = false
		}
		if started > 0 {
			w.containers[started-1].hasItems = true
		}
	} else if started > 0 {
		w.containers[started-1].hasItems = false
	}
	if w.gap {
		w.blankLine(started)
	}
	w.gap = true
	w.inItem = len(w.containers) > 0 && w.containers[len(w.containers)-1].kind <= flatItem
}

func (w *Writer) blankLine(depth int) {
	for depth > 0 && w.containers[depth-1].kind != quote {
		depth--
	}
	if depth > 0 {
		w.prefix(depth)
		w.out = w.out[:len(w.out)-1]
	}
	w.out = append(w.out, '\n')
}

func (w *Writer) prefix(depth int) {
	for i := range depth {
		switch c := &w.containers[i]; {
		case !c.started || c.kind == quote:
			w.out, c.started = append(w.out, c.marker...), true
		case c.kind == footnote:
			w.out = append(w.out, "    "...)
		default:
			w.out = append(w.out, "           "[:len(c.marker)]...)
		}
	}
}

// writeLines writes text and a line end, with the containers' prefix on each line.
func (w *Writer) writeLines(text []byte) {
	if len(w.containers) == 0 {
		if len(text) >= flushSize {
			w.flush()
			_, _ = w.call.Write(text)
			text = nil
		}
		w.out = append(append(w.out, text...), '\n')
	} else {
		for more := true; more; {
			var line []byte
			if line, text, more = bytes.Cut(text, []byte("\n")); len(line) == 0 {
				w.blankLine(len(w.containers))
				continue
			}
			w.prefix(len(w.containers))
			w.out = append(append(w.out, line...), '\n')
		}
	}
	if len(w.out) >= flushSize {
		w.flush()
	}
}
