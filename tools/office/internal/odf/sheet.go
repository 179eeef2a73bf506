package odf

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
)

// sheet reads the cells of a spreadsheet.
type sheet struct {
	*converter
	grid *grid.Sheet
	// row is the next row, and described the next column to be described.
	row, described int
	shown          plainText
	value          []byte
}

func (c *converter) writeSheets(s *xmlscan.Scanner) {
	selected, err := c.selectParts("table", "sheet")
	s.Fail(err)
	t, count := sheet{converter: c, grid: grid.New(c.w)}, 0
	for depth := s.Depth(); s.Child(depth); {
		if !s.Is("table") {
			continue
		}
		count++
		st := c.styles.get(tableStyle, s.Attr("style-name"))
		if !selected.Has(count) || st.hidden && c.w.OmitHidden("hidden sheets") {
			continue
		}
		if page := c.masterByName[st.master]; page != nil && slices.ContainsFunc(page.margins, func(m margin) bool { return m.shown && m.text != "" }) {
			c.w.Omit("print headers and footers")
		}
		c.w.Sheet(count, string(s.Attr("name")))
		t.row, t.described = 0, 0
		eachRow(s, func() { t.read(s) })
		s.Fail(t.grid.Write())
		c.writeLater(s)
		c.writeNotes(s)
	}
	c.w.SetProperty(wire.PropertySheets, strconv.Itoa(count))
}

func isCollapsed(s *xmlscan.Scanner) bool {
	visibility := s.Attr("visibility")
	return visibility != nil && string(visibility) != "visible"
}

func (t *sheet) read(s *xmlscan.Scanner) {
	switch depth := s.Depth(); string(s.Name()) {
	case "table-row":
		rows, hidden := max(s.Int("number-rows-repeated", 1), 1), isCollapsed(s)
		for column := 0; s.Child(depth); {
			column += t.readCell(s, column, rows, hidden)
		}
		t.row += rows
		s.Fail(t.grid.Err())
	case "table-column":
		first := t.described
		if t.described += max(s.Int("number-columns-repeated", 1), 1); isCollapsed(s) {
			t.grid.HideColumns(first, t.described-1)
		}
	default:
		for s.Child(depth) {
			t.later = append(t.later, s.Capture())
		}
	}
}

// readCell adds a cell, which fills so many rows, and returns how many columns it fills.
func (t *sheet) readCell(s *xmlscan.Scanner, column, rows int, hidden bool) (columns int) {
	columns, t.value, t.shown = 1, t.value[:0], plainText{text: t.shown.text[:0]}
	// kind is the first letter of the attribute that has the value, or 0 for text.
	var kind byte
	var calculated, spans bool
	for i := range s.NumAttrs() {
		switch _, name, value := s.AttrAt(i); string(name) {
		case "value", "date-value", "time-value", "boolean-value", "string-value":
			kind, t.value = name[0], append(t.value[:0], value...)
		case "number-columns-repeated":
			columns = max(s.Int("number-columns-repeated", 1), 1)
		case "number-columns-spanned", "number-rows-spanned":
			spans = true
		case "formula":
			calculated = true
		}
	}
	if spans {
		t.grid.Merge(grid.Range{
			Top: t.row, Left: column, Bottom: t.row + s.Int("number-rows-spanned", 1) - 1, Right: column + s.Int("number-columns-spanned", 1) - 1,
		})
	}
	paragraphs := 0
	for depth := s.Depth(); s.Child(depth); {
		switch {
		case s.Is("p") || s.Is("h"):
			paragraphs++
			t.appendLine(s, &t.shown)
		case s.Is("annotation"):
			author, text := t.readComment(s)
			t.grid.Note(t.row, column, author, text)
		case isShape(s):
			t.later = append(t.later, s.Capture())
		default:
			t.appendPlain(s, &t.shown)
		}
	}
	text := t.cellText(kind, paragraphs > 0)
	if len(text) == 0 {
		if calculated && kind == 0 && paragraphs == 0 {
			t.w.Omit("formulas with no saved result")
		}
		return columns
	}
	if t.shown.link != "" {
		t.grid.Link(t.row, column, t.shown.link)
	}
	cells := grid.Range{Top: t.row, Left: column, Bottom: t.row + rows - 1, Right: column + columns - 1}
	t.grid.Fill(cells, text, kind != 0 && kind != 's' && kind != 'b')
	for row := cells.Top; hidden && row <= cells.Bottom && t.grid.Err() == nil; row++ {
		t.grid.HideRow(row)
	}
	return columns
}

// cellText returns a date or a time in ISO 8601, and anything else as the sheet shows it.
func (t *sheet) cellText(kind byte, hasParagraph bool) []byte {
	shown := bytes.TrimSpace(t.shown.text)
	switch {
	case len(t.value) == 0:
	case hasParagraph && len(shown) == 0 && t.w.OmitHidden("cells that their number format hides"):
		return nil
	case kind == 'd':
		return numfmt.TidyISO(t.value)
	case kind == 't':
		if clock, ok := duration(t.value, bytes.Count(shown, []byte(":")) != 1); ok {
			return clock
		}
	case kind == 'b':
		return bytes.ToUpper(t.value)
	case len(shown) == 0 || kind == 'v' && len(bytes.Trim(shown, "#")) == 0: // A narrow column shows "###".
		return t.value
	}
	return shown
}

// duration turns "PT13H05M00S" into "13:05:00".
func duration(text []byte, withSeconds bool) (clock []byte, ok bool) {
	rest, negative := bytes.CutPrefix(text, []byte("-"))
	total := 0.0
	for rest = bytes.TrimLeft(rest, "PT"); len(rest) > 0; {
		end := bytes.IndexAny(rest, "DHMS")
		number, err := strconv.ParseFloat(string(rest[:max(end, 0)]), 64)
		if err != nil || !(number >= 0 && number < 1e9) {
			return nil, false
		}
		total += number * [...]float64{86400, 3600, 60, 1}[bytes.IndexByte([]byte("DHMS"), rest[end])]
		rest = bytes.TrimPrefix(rest[end+1:], []byte("T"))
	}
	if negative {
		clock = append(clock, '-')
	}
	milliseconds := int64(math.Round(total * 1000))
	if clock = fmt.Appendf(clock, "%02d:%02d", milliseconds/3600e3, milliseconds/60e3%60); withSeconds || milliseconds%60e3 != 0 {
		clock = fmt.Appendf(clock, ":%02d", milliseconds/1000%60)
	}
	if milliseconds%1000 != 0 {
		clock = bytes.TrimRight(fmt.Appendf(clock, ".%03d", milliseconds%1000), "0")
	}
	return clock, true
}
