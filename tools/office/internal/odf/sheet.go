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
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// sheet reads the cells of a spreadsheet.
type sheet struct {
	*converter
	grid *grid.Sheet
	// row is the next row, and described the next column to be described.
	row, described            int
	shown                     plainText
	value, formula, formatted []byte

	// cells holds the cell styles by name, and columns those that the columns give.
	cells   map[string]*grid.Style
	columns grid.ColumnStyles
	// decimalMark is the one that the workbook's numbers were saved with, once that is known.
	decimalMark byte
}

func (c *converter) writeSheets(s *xmlscan.Scanner) {
	selected, err := c.selectParts("table", "sheet")
	s.Fail(err)
	t, count := sheet{converter: c, grid: grid.New(c.w), cells: map[string]*grid.Style{}}, 0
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
		t.row, t.described, t.columns, t.grid.Stale = 0, 0, nil, c.stale
		if st.fill.color().Paints() {
			t.grid.Picture()
		}
		eachRow(s, 0, func(level int) { t.read(s, level) })
		s.Fail(t.grid.Write())
		c.writeLater(s)
		c.writeNotes(s)
	}
	c.w.SetProperty(wire.PropertySheets, strconv.Itoa(count))
}

// style returns the cell style with a name, or nil for no name.
func (t *sheet) style(name []byte) *grid.Style {
	if len(name) == 0 {
		return nil
	}
	cell := t.cells[string(name)]
	if cell == nil {
		st := t.styles.get(cellStyle, name)
		ink, fill := st.run.Ink, st.fill.color()
		if st.run.On&look.Outlined != 0 {
			fill = paint.Unknown
		}
		cell = grid.NewStyle(t.styles.format(st.numbers), ink, fill)
		t.cells[string(name)] = cell
	}
	return cell
}

// lines describes the rows or the columns that have just started.
func lines(s *xmlscan.Scanner, first int, repeated string, level int) grid.Lines {
	visibility := s.Attr("visibility")
	return grid.Lines{
		First: first, Last: first + max(s.Int(repeated, 1), 1) - 1, Level: level, Hidden: visibility != nil && string(visibility) != "visible",
	}
}

// paint marks ranges such as "Sheet1.A1:Sheet1.B9 'My sheet'.D4".
func (t *sheet) paint(ranges []byte) {
	var bare []byte
	for i, part := range bytes.Split(ranges, []byte("'")) {
		if i%2 == 0 {
			bare = append(bare, part...)
		}
	}
	for name := range bytes.FieldsSeq(bare) {
		ends := bytes.Split(name, []byte(":"))
		for i, end := range ends {
			ends[i] = end[bytes.LastIndexByte(end, '.')+1:]
		}
		t.grid.Paint(grid.ParseRange(bytes.Join(ends, []byte(":"))))
	}
}

func (t *sheet) read(s *xmlscan.Scanner, level int) {
	switch depth := s.Depth(); string(s.Name()) {
	case "table-row":
		rows, own := lines(s, t.row, "number-rows-repeated", level), t.style(s.Attr("default-cell-style-name"))
		if t.grid.Rows(rows); rows.Hidden && string(s.Attr("visibility")) == "filter" {
			t.grid.Filter(rows.First, rows.Last)
		}
		for column := 0; s.Child(depth); {
			column = t.readCell(s, grid.Range{Top: rows.First, Left: column, Bottom: rows.Last, Right: column}, own) + 1
		}
		t.row = rows.Last + 1
		s.Fail(t.grid.Err())
	case "table-column":
		columns := lines(s, t.described, "number-columns-repeated", level)
		t.grid.Columns(columns)
		t.columns.Set(columns.First, columns.Last, t.style(s.Attr("default-cell-style-name")))
		t.described = columns.Last + 1
	case "conditional-formats":
		for s.Child(depth) {
			t.paint(s.Attr("target-range-address"))
		}
	default:
		for s.Child(depth) {
			t.later = append(t.later, s.Capture())
		}
	}
}

// readCell adds a cell at the left of a range of rows, and returns the last column that it fills.
// style, unless it is nil, is the row's.
func (t *sheet) readCell(s *xmlscan.Scanner, cells grid.Range, style *grid.Style) (last int) {
	column := cells.Left
	t.value, t.formula, t.shown = t.value[:0], t.formula[:0], plainText{text: t.shown.text[:0], inCell: true}
	// kind is the first letter of the attribute that has the value, or 0 for text.
	var kind byte
	var spans bool
	for i := range s.NumAttrs() {
		_, name, value := s.AttrAt(i)
		if len(name) == len("value-type") && name[0] == 'v' { // Most cells have it twice, and comparing is slow.
			continue
		}
		switch string(name) {
		case "value", "date-value", "time-value", "boolean-value", "string-value":
			kind, t.value = name[0], append(t.value[:0], value...)
		case "number-columns-repeated":
			cells.Right += max(s.Int("number-columns-repeated", 1), 1) - 1
		case "number-columns-spanned", "number-rows-spanned":
			spans = true
		case "style-name":
			style = t.style(value)
		case "formula": // A prefix names its syntax.
			t.formula = append(append(t.formula, '='), value[bytes.IndexByte(value, '=')+1:]...)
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
			t.readLine(s, &t.shown)
		case s.Is("annotation"):
			author, text := t.readComment(s)
			t.grid.Note(t.row, column, author, text)
		case isShape(s):
			t.later = append(t.later, s.Capture())
		default:
			t.appendPlain(s, &t.shown)
		}
	}
	if t.shown.link != "" {
		t.grid.Link(t.row, column, t.shown.link)
	}
	t.trim()
	switch size := len(t.shown.text) + len(t.value) + len(t.formula); {
	case size == 0:
		t.grid.Blank(t.row, column, t.styleAt(column, style))
	case len(t.value) > 0 && paragraphs > 0 && len(t.shown.text) == 0 && t.w.OmitHidden("cells that their number format hides"):
	case cells.Top == cells.Bottom && cells.Left == cells.Right:
		t.add(t.row, column, kind, paragraphs > 0, t.styleAt(column, style))
	default:
		t.grid.Repeat(cells, size, func(row, column int) { t.add(row, column, kind, paragraphs > 0, t.styleAt(column, style)) })
	}
	return cells.Right
}

// styleAt returns own, or else the style that a cell gets from its column.
func (t *sheet) styleAt(column int, own *grid.Style) *grid.Style {
	if own == nil {
		own = t.columns.At(column)
	}
	if own == nil {
		own = t.style([]byte("Default"))
	}
	return own
}

// trim drops the white space around the cell's text.
func (t *sheet) trim() {
	text := bytes.TrimSpace(t.shown.text)
	if len(text) == len(t.shown.text) {
		return
	}
	for i := range t.shown.runs {
		t.shown.runs[i].Start -= cap(t.shown.text) - cap(text)
	}
	t.shown.text = append(t.shown.text[:0], text...)
}

// add adds a date or a time in ISO 8601, and anything else as the sheet shows it.
func (t *sheet) add(row, column int, kind byte, hasParagraph bool, style *grid.Style) {
	shown, calculated := t.shown.text, len(t.formula) > 0
	if kind == 'v' && !calculated && len(shown) > 0 && !style.Format().Colored() && string(shown) == string(t.value) {
		t.grid.Digits(row, column, shown, 0, style)
		return
	}
	value, isNumber := 0.0, false
	if kind == 'v' && len(t.value) > 0 {
		value, isNumber = grid.ParseNumber(t.value)
	}
	switch zero := calculated && isNumber && value == 0; {
	case calculated && !hasParagraph && len(t.value) == 0 && (kind != 's' || t.stale):
		t.grid.Uncalculated(row, column, t.formula, style)
		return
	case zero && t.stale && !t.grid.Calculated:
		t.grid.Zero(row, column, t.formula, style)
		return
	case calculated && !zero:
		t.grid.Calculated = true
	}
	switch {
	case isNumber:
		t.addNumber(row, column, value, style)
	case len(t.value) == 0:
		t.grid.Text(row, column, shown, t.shown.runs, style)
	case kind == 'd':
		t.formatted = append(t.formatted[:0], t.value...)
		t.grid.Digits(row, column, numfmt.TidyISO(t.formatted), 1, style)
	case kind == 'b':
		t.grid.Text(row, column, bytes.ToUpper(t.value), nil, style)
	default:
		if len(shown) == 0 {
			shown = t.value
		}
		if kind != 't' {
			t.grid.Text(row, column, shown, t.shown.runs, style)
		} else if clock, ok := duration(t.value, bytes.Count(t.shown.text, []byte(":")) != 1); ok {
			t.grid.Digits(row, column, clock, 1, style)
		} else {
			t.grid.Digits(row, column, shown, 1, style)
		}
	}
}

// addNumber adds the text that was saved for a number, unless that hides its value or is the "###" of a narrow column.
func (t *sheet) addNumber(row, column int, value float64, style *grid.Style) {
	text := t.shown.text
	if t.decimalMark == 0 {
		t.decimalMark = numfmt.DecimalMark(text)
	}
	switch {
	case len(text) > 0 && text[0] != '#' && style.Format().Conveys(text, value):
	case grid.IsLongInteger(t.value, value):
		text = t.value
	default:
		t.formatted, _ = style.Format().Append(t.formatted[:0], value, false)
		if text = t.formatted; t.decimalMark == ',' {
			numfmt.SwapMarks(text)
		}
		text = numfmt.FillCurrency(text, t.shown.text)
	}
	t.grid.Digits(row, column, text, value, style)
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
