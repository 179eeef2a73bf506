package xmlss

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// writeSheet reads columns, rows and cells, each of which follows the one before unless it has an Index.
func (b *workbook) writeSheet(s *xmlscan.Scanner) {
	row, described := -1, -1
	table := cmp.Or(b.styles[defaultStyle].cell, grid.Plain)
	var columns grid.ColumnStyles
	var filter grid.Range
	var filtered bool
	b.grid.Stale = b.stale
	for depth := s.Depth(); s.Descendant(depth); {
		switch hidden, span := opc.True(s.Attr("Hidden")), max(s.Int("Span", 0), 0); string(s.Name()) {
		case "Table":
			table = cmp.Or(b.style(s), table)
		case "Column":
			first := s.Int("Index", described+2) - 1
			described = first + span
			b.grid.Columns(grid.Lines{First: first, Last: described, Hidden: hidden})
			columns.Set(first, described, b.style(s))
		case "Row":
			row = s.Int("Index", row+2) - 1
			b.grid.Rows(grid.Lines{First: row, Last: row, Hidden: hidden})
			for column, within, own := -1, s.Depth(), b.style(s); s.Child(within); {
				column = s.Int("Index", column+2) - 1
				column = b.readCell(s, row, column, cmp.Or(b.style(s), own, columns.At(column), table))
			}
			row += span
			s.Fail(b.grid.Err())
		case "AutoFilter":
			filter = parseRange(s.Attr("Range"))
		case "FilterOn", "AutoFilterCondition":
			filtered = true
		case "AutoFilterColumn":
			filtered = filtered || string(s.Attr("Type")) != "All" && s.Attr("Type") != nil
		case "ConditionalFormatting":
			if s.Child(s.Depth()) && s.Is("Range") {
				for name := range bytes.SplitSeq(s.AppendText(nil), []byte(",")) {
					b.grid.Paint(parseRange(name))
				}
			}
		}
	}
	if filtered {
		b.grid.FilterBelow(filter)
	}
	s.Fail(b.grid.Write())
}

// parseRange reads a range such as "R1C1:R4C2", "R1C1", "R1:R4" or "C2".
func parseRange(name []byte) grid.Range {
	first, last, found := bytes.Cut(bytes.TrimSpace(name), []byte(":"))
	if !found {
		last = first
	}
	corner := func(name []byte, missing int) (int, int) {
		number := func(digits []byte) int {
			if n, err := strconv.Atoi(string(digits)); err == nil {
				return n - 1
			}
			return missing
		}
		row, column, _ := bytes.Cut(bytes.TrimPrefix(name, []byte("R")), []byte("C"))
		return number(row), number(column)
	}
	var r grid.Range
	r.Top, r.Left = corner(first, 0)
	r.Bottom, r.Right = corner(last, grid.MaxRows)
	return r
}

// readCell returns the last column that the cell covers.
func (b *workbook) readCell(s *xmlscan.Scanner, row, column int, style *grid.Style) int {
	across, down := max(s.Int("MergeAcross", 0), 0), s.Int("MergeDown", 0)
	if across > 0 || down > 0 {
		b.grid.Merge(grid.Range{Top: row, Left: column, Bottom: row + down, Right: column + across})
	}
	if url := s.Attr("HRef"); len(url) > 0 && url[0] != '#' {
		b.grid.Link(row, column, string(url))
	}
	b.value, b.runs, b.formula = b.value[:0], nil, append(b.formula[:0], s.Attr("Formula")...)
	kind := ""
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("Comment") {
			b.grid.Note(row, column, string(s.Attr("Author")), string(bytes.TrimSpace(s.AppendText(nil))))
		} else if s.Is("Data") {
			kind = string(s.Attr("Type"))
			b.readRich(s, paint.Inherit)
		}
	}
	switch calculated := len(b.formula) > 0; {
	case calculated && len(b.value) == 0 && (kind != "String" || b.stale):
		b.grid.Uncalculated(row, column, b.formula, style)
	case calculated && string(b.value) == "0" && !b.grid.Calculated:
		b.grid.Zero(row, column, b.formula, style)
	default:
		b.grid.Calculated = b.grid.Calculated || calculated && len(b.value) > 0
		b.add(row, column, kind, style)
	}
	return column + across
}

func (b *workbook) add(row, column int, kind string, style *grid.Style) {
	switch kind {
	case "Number":
		if b.grid.Decimal(row, column, b.value, style) {
			return
		}
	case "DateTime": // A time alone is on the day before the epoch.
		b.grid.Digits(row, column, numfmt.TidyISO(bytes.TrimPrefix(b.value, []byte("1899-12-31T"))), 1, style)
		return
	case "Boolean":
		b.value = bytes.ToUpper(strconv.AppendBool(nil, opc.True(b.value)))
	}
	b.grid.Text(row, column, b.value, b.runs, style)
}
