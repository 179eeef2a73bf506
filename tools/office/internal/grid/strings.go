package grid

import "github.com/cordon/cordon/tools/office/internal/numfmt"

// Strings holds the texts that a workbook's cells refer to by number.
type Strings struct {
	// Text has them end to end.
	Text []byte
	ends []uint32
}

// Add takes Text with the next string appended.
func (s *Strings) Add(grown []byte) { s.Text, s.ends = grown, append(s.ends, uint32(len(grown))) }

// Shared adds a cell whose text is one of the workbook's strings.
func (g *Sheet) Shared(row, column int, strings *Strings, index int, format *numfmt.Format) {
	switch {
	case index >= len(strings.ends):
		g.w.Omit("cells whose text is missing from the file")
	case index == 0:
		g.Text(row, column, strings.Text[:strings.ends[0]], format)
	default:
		g.Text(row, column, strings.Text[strings.ends[index-1]:strings.ends[index]], format)
	}
}
