package delimited

import "bytes"

// noSeparator is the separator of a file with one column. No byte of UTF-8 has this value.
const noSeparator = 0xFF

// dialect is how a file writes its records.
type dialect struct {
	separator byte
	// backslash is set where a quote within quotes is \" rather than "".
	backslash bool
}

// splitter cuts text into records.
type splitter struct {
	dialect
	// ends is set for the bytes that end a bare field.
	ends [256]bool
	// cells is the latest record. It points into the text, and into unquoted.
	cells    [][]byte
	unquoted []byte
	// stray counts the fields that start with a quote and do not end with one, and unclosed those
	// among them whose quote has no partner at all. Both kinds are kept as typed.
	stray, unclosed int
}

func newSplitter(d dialect) *splitter {
	s := &splitter{dialect: d}
	s.ends['\n'], s.ends['\r'] = true, true
	s.ends[d.separator] = d.separator != noSeparator
	return s
}

// next reads the record that starts text, and returns its length with its line end. It returns 0 if
// more text is needed, which is never so when final is set.
func (s *splitter) next(text []byte, final bool) int {
	cells, ends := s.cells[:0], &s.ends
	s.unquoted = s.unquoted[:0]
	stray, unclosed := 0, 0
	for i := 0; ; i++ {
		start := i
		for i < len(text) && text[i] == ' ' {
			i++
		}
		var cell []byte
		if i < len(text) && text[i] == '"' {
			var end int
			switch cell, end = s.quoted(text, i+1); {
			case end == len(text) && !final:
				return 0
			case cell != nil:
				i = end
			case end == len(text):
				unclosed++
				fallthrough
			default:
				stray++
			}
		}
		if cell == nil {
			for i < len(text) && !ends[text[i]] {
				i++
			}
			cell = text[start:i]
		}
		if len(cells) <= maxCells {
			cells = append(cells, cell)
		}
		if i < len(text) && text[i] == s.separator {
			continue
		}
		if i+1 >= len(text) && !final {
			return 0
		}
		if i+1 < len(text) && text[i] == '\r' && text[i+1] == '\n' {
			i++
		}
		s.cells, s.stray, s.unclosed = cells, s.stray+stray, s.unclosed+unclosed
		return min(i+1, len(text))
	}
}

// quoted reads a field from just after its opening quote. It returns nil if the field does not end
// with a closing quote, and in either case how far it looked.
func (s *splitter) quoted(text []byte, i int) (cell []byte, end int) {
	start, from := i, len(s.unquoted)
	for {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return nil, len(text)
		}
		i += n
		escapes := 0
		for s.backslash && i-escapes > start && text[i-escapes-1] == '\\' {
			escapes++
		}
		switch {
		case escapes%2 == 1:
			s.unquoted = append(append(s.unquoted, text[start:i-1]...), '"')
			i++
		case i+1 < len(text) && text[i+1] == '"':
			s.unquoted = append(s.unquoted, text[start:i+1]...)
			i += 2
		default:
			for end = i + 1; end < len(text) && text[end] == ' '; {
				end++
			}
			if end < len(text) && !s.ends[text[end]] {
				return nil, end
			}
			if from == len(s.unquoted) {
				return text[start:i], end
			}
			s.unquoted = append(s.unquoted, text[start:i]...)
			return s.unquoted[from:], end
		}
		start = i
	}
}
