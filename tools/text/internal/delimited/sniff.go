package delimited

import (
	"bytes"
	"strings"
)

const (
	// sampleRows is how many records decide a file's layout.
	sampleRows = 100
	// maxTitleRows is the most records that may stand above the header.
	maxTitleRows = 20
)

// separators are in order of preference: of two that fit equally, the rarer in text is no accident.
const separators = "\t;|,\x1f\x01"

// shape describes one record that is not blank.
type shape struct {
	cells, filled int
	// leading is set if the first cell is filled, and afterBlank if a blank record precedes.
	leading, afterBlank bool
}

// layout is how the start of a file reads in one dialect.
type layout struct {
	dialect
	rows []shape
	// width is the commonest number of cells above 1, and regular how many rows have it.
	width, regular int
	// split counts the rows with several cells, and spaced the cells that follow a separator and a space.
	split, spaced int
	// misquoted counts the cells with a quote that does not enclose them.
	misquoted int
	// decimals counts the rows that are one number with a decimal comma.
	decimals int
}

func measure(d dialect, text []byte, final bool) layout {
	l := layout{dialect: d}
	s := newSplitter(d)
	for blank := false; len(text) > 0 && len(l.rows) < sampleRows; {
		n := s.next(text, final || len(l.rows) == 0)
		if n == 0 {
			break
		}
		row := shape{cells: len(s.cells), afterBlank: blank}
		for i, cell := range s.cells {
			if isBlank(cell) {
				continue
			}
			row.filled, row.leading = row.filled+1, row.leading || i == 0
			if i > 0 && cell[0] == ' ' {
				l.spaced++
			}
			if cell[len(cell)-1] == '"' && bytes.Count(cell, []byte(`"`))%2 == 1 {
				l.misquoted++
			}
		}
		if row.cells == 2 && d.separator == ',' && len(bytes.Trim(text[:n], "0123456789,.-\r\n")) == 0 {
			l.decimals++
		}
		// A line of another dialect's separators alone is blank too.
		if blank = row.filled == 0 || len(bytes.Trim(text[:n], separators+" \r\n")) == 0; !blank {
			l.rows = append(l.rows, row)
		}
		text = text[n:]
	}
	l.misquoted += s.stray
	for _, row := range l.rows {
		if row.cells < 2 {
			continue
		}
		if l.split++; row.cells == l.width {
			continue
		}
		same := 0
		for _, other := range l.rows {
			if other.cells == row.cells {
				same++
			}
		}
		if same > l.regular || same == l.regular && row.cells > l.width {
			l.width, l.regular = row.cells, same
		}
	}
	return l
}

func isBlank(cell []byte) bool {
	for _, c := range cell {
		if c > ' ' {
			return false
		}
	}
	return true
}

// fit rates a layout, up to about 200.
func (l *layout) fit() int {
	if l.split == 0 {
		return 0
	}
	return max(100*(l.regular+l.split-min(l.misquoted, l.split))/len(l.rows)+min(l.width, 12)/4, 1)
}

// sniff finds the layout that fits the start of a file best.
func sniff(text []byte, final bool, extension string) layout {
	var best layout
	for _, separator := range []byte(separators) {
		if bytes.IndexByte(text[:min(len(text), 16<<10)], separator) < 0 {
			continue
		}
		l := measure(dialect{separator: separator}, text, final)
		if l.misquoted > 0 && bytes.Contains(text, []byte(`\"`)) {
			if other := measure(dialect{separator, true}, text, final); other.misquoted < l.misquoted {
				l = other
			}
		}
		// A comma before a space is punctuation rather than a separator, where there is a choice.
		if l.fit() > best.fit() && (best.split < l.split || 2*l.spaced < l.split*(l.width-1) || best.regular < l.regular) {
			best = l
		}
	}
	switch {
	case best.split == 0:
	case best.rows[0].cells > 1:
		return best
	case best.decimals == best.split && best.split == len(best.rows)-1 && !best.rows[1].afterBlank:
	case best.separator == '\t' && extension == ".tsv", 2*best.split > len(best.rows), best.titleRows() > 0 && best.regular >= 2 && best.regular == len(best.rows)-best.titleRows():
		return best
	}
	return layout{dialect: dialect{separator: noSeparator}}
}

// titleRows counts the records above the header.
func (l *layout) titleRows() int {
	titles := 0
	for i, row := range l.rows[:min(len(l.rows), maxTitleRows+1)] {
		lone := row.filled == 1 && row.leading && (row.cells == 1 || l.width > 2 || i+1 < len(l.rows) && l.rows[i+1].afterBlank)
		narrow := row.leading && (2*row.filled <= l.width || row.cells < l.width && row.filled <= 2)
		// Lines such as "Exported,2024-01-31" are told from a short header by the gap below them.
		if row.afterBlank && !narrow {
			return i
		}
		if lone && titles == i {
			titles++
		} else if !narrow {
			return titles
		}
	}
	return 0
}

// declared reads Excel's "sep=;" line, and returns its length, or 0.
func declared(text []byte) (separator byte, size int) {
	line := text[:min(len(text), 12)]
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		if value, ok := strings.CutPrefix(strings.ToLower(strings.Trim(string(line[:end]), `"`)), "sep="); ok && len(value) == 1 && value != " " && value != `"` {
			return value[0], end
		}
	}
	return 0, 0
}

// Matches reports whether the start of a text, whatever its name, is plainly a table.
func Matches(head []byte, final bool) bool {
	if _, size := declared(head); size > 0 {
		return true
	}
	l := sniff(head, final, "")
	if l.split == 0 {
		return false
	}
	rows := l.rows[l.titleRows():]
	header := rows[0]
	return header.cells == l.width && header.filled >= max(l.width-1, 2) && (header.leading || l.separator != '|') &&
		(len(rows) >= 3 || len(rows) == 2 && l.spaced == 0) && 10*l.regular >= 9*len(rows) && 2*l.spaced < l.regular &&
		len(l.rows)-len(rows) <= len(rows) && !logLine(head)
}

// logLine reports whether a text starts with a time such as "12:00:01,250", whose comma parts nothing.
func logLine(text []byte) bool {
	i := bytes.IndexByte(text[:min(len(text), 40)], ',')
	return i >= 8 && text[i-3] == ':' && text[i-6] == ':' && i+4 < len(text) && (text[i+4] == ' ' || text[i+4] == ']')
}
