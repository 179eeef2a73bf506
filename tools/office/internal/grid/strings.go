package grid

// Strings holds the texts that a workbook's cells refer to by number.
type Strings struct {
	// Text has them end to end.
	Text []byte
	ends []uint32
	runs map[int][]Run
}

// Add takes Text with the next string appended, and that string's runs, which may be nil.
func (s *Strings) Add(grown []byte, runs []Run) {
	if runs != nil {
		if s.runs == nil {
			s.runs = map[int][]Run{}
		}
		s.runs[len(s.ends)] = runs
	}
	s.Text, s.ends = grown, append(s.ends, uint32(len(grown)))
}

// Shared adds a cell whose text is one of the workbook's strings.
func (g *Sheet) Shared(row, column int, strings *Strings, index int, style *Style) {
	if index >= len(strings.ends) {
		g.w.Omit("cells whose text is missing from the file")
		return
	}
	var start uint32
	var runs []Run
	if index > 0 {
		start = strings.ends[index-1]
	}
	if strings.runs != nil {
		runs = strings.runs[index]
	}
	g.Text(row, column, strings.Text[start:strings.ends[index]], runs, style)
}
