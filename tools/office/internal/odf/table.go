package odf

import (
	"bytes"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// Outside a spreadsheet, a row or a cell repeats at most maxRepeat times, and all repeats together
// stand for at most maxRepeated bytes of XML.
const maxRepeat, maxRepeated = 1024, 16 << 20

var errRepeats = sdk.LimitExceeded("a table repeats its cells more than %d times or to more than %d MiB, the fixed limits; simplify it",
	maxRepeat, maxRepeated>>20)

// eachRow calls visit at each row, column, layer of shapes and list of conditional formats of the open table,
// with the number of groups around it.
func eachRow(s *xmlscan.Scanner, level int, visit func(level int)) {
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "table-row", "table-column", "shapes", "conditional-formats":
			visit(level)
		case "table-rows", "table-header-rows", "table-columns", "table-header-columns":
			eachRow(s, level, visit)
		case "table-row-group", "table-column-group":
			eachRow(s, level+1, visit)
		}
	}
}

// writeTable writes a table in a text, on a slide or in a chart.
func (c *converter) writeTable(s *xmlscan.Scanner) {
	st, outer := c.styles.get(tableStyle, s.Attr("style-name")), c.setting
	if st.master != "" {
		c.useMaster(st.master)
	}
	c.setting = setting{ground: st.fill.color().Over(c.ground)}
	if c.onSlide { // A template may fill its cells.
		c.ground = paint.Unknown
	}
	c.wrapper.Close()
	c.w.BeginTable(0)
	c.tables++
	eachRow(s, 0, func(int) {
		if s.Attr("default-cell-style-name") != nil {
			c.ground = paint.Unknown
		}
		if s.Is("table-row") {
			c.repeat(s, s.Int("number-rows-repeated", 1), c.writeRow)
		}
	})
	c.tables, c.setting = c.tables-1, outer
	c.w.EndTable()
}

func (c *converter) writeRow(s *xmlscan.Scanner) {
	c.w.Row()
	table := c.setting
	row := c.styles.get(rowStyle, s.Attr("style-name")).fill.color().Over(c.ground)
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("table-cell") || s.Is("covered-table-cell") {
			st := c.styles.get(cellStyle, s.Attr("style-name"))
			c.setting = setting{ground: st.fill.color().Over(row), letters: colorsOf(st)}
			c.repeat(s, s.Int("number-columns-repeated", 1), c.writeCell)
		}
	}
	c.setting = table
}

// writeCell writes one position. The file has an element for each, also under a merged cell.
func (c *converter) writeCell(s *xmlscan.Scanner) {
	if c.w.Cell(1, 1); s.Is("table-cell") {
		c.story(s)
	} else if element := s.Capture(); hasText(s, element) && !c.w.OmitHidden("cells under a merged cell") {
		s.Replay(element, c.story)
	}
}

// repeat writes the element that has just started so many times. Repeats within repeats multiply,
// so they share one allowance.
func (c *converter) repeat(s *xmlscan.Scanner, times int, write func(*xmlscan.Scanner)) {
	if times <= 1 {
		write(s)
		return
	}
	element := s.Capture()
	for range min(times, maxRepeat) {
		if c.repeated += len(element); c.repeated > maxRepeated {
			s.Fail(errRepeats)
			return
		}
		s.Replay(element, write)
	}
	if times > maxRepeat && hasText(s, element) {
		s.Fail(errRepeats)
	}
}

// textOf returns all the text within a captured element.
func textOf(s *xmlscan.Scanner, element []byte) (text string) {
	s.Replay(element, func(s *xmlscan.Scanner) { text = string(bytes.TrimSpace(s.AppendText(nil))) })
	return text
}

func hasText(s *xmlscan.Scanner, element []byte) bool { return textOf(s, element) != "" }
