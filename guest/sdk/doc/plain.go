package doc

import "bytes"

// PlainText writes a whole text whose lines and indentation matter, such as a text file or the body
// of a mail. What would be Markdown is escaped, except for the marks of lists and quotes, which mean
// the same in both.
func (w *Writer) PlainText(text []byte) {
	if w.table.depth > 0 || len(w.containers) > 0 {
		w.Bytes(text)
		return
	}
	w.endText()
	text = w.cleanCopy(text)
	// Within a list, indentation does not make a code block.
	inList := false
	for len(text) > 0 {
		var paragraph []byte
		var classes uint8
		if paragraph, text, classes = cutParagraph(text); len(paragraph) == 0 {
			continue
		}
		w.beginBlock()
		if classes&(markup|opener) == 0 && (!inList || paragraph[0] <= ' ') {
			w.writeLines(paragraph)
			continue
		}
		var e escaper
		if classes&markup != 0 {
			e.survey(paragraph)
		}
		inList = inList && paragraph[0] <= ' '
		code := !inList
		for more := true; more; {
			line, rest := paragraph, paragraph
			if end := bytes.IndexByte(line, '\n'); end >= 0 {
				line, paragraph = line[:end], line[end+1:]
			} else {
				more = false
			}
			if code = code && (line[0] == '\t' || bytes.HasPrefix(line, []byte("    "))); code {
				w.out = append(w.out, line...)
			} else if w.plainLine(&e, line, rest, classes&markup != 0) {
				inList = true
			}
			if w.out = append(w.out, '\n'); len(w.out) >= flushSize {
				w.flush()
			}
		}
	}
}

// cutParagraph returns the lines up to a blank one, and the rest. classes has markup if they hold any,
// and opener if one may start a block.
func cutParagraph(text []byte) (paragraph, rest []byte, classes uint8) {
	for start := 0; ; {
		i := start
		for i < len(text) && (text[i] == ' ' || text[i] == '\t') {
			i++
		}
		if i == len(text) || text[i] == '\n' {
			return text[:max(start-1, 0)], text[min(i+1, len(text)):], classes
		}
		classes |= class[text[i]] & opener
		for i = nextMarkup(text, i); i < len(text) && text[i] != '\n'; i = nextMarkup(text, i+1) {
			classes |= markup
		}
		if i == len(text) {
			return text, nil, classes
		}
		start = i + 1
	}
}

// plainLine writes a line that is not blank, and reports whether it starts a list item.
// onward is the paragraph from that line on.
func (w *Writer) plainLine(e *escaper, line, onward []byte, hasMarkup bool) (item bool) {
	start := 0
	for start < len(line) {
		rest := line[start:]
		c, size := rest[0], 0
		if c == ' ' || c == '\t' || c == '>' {
			start++
			continue
		}
		if c == '-' || c == '+' || c == '*' {
			size = 1
		} else if c-'0' < 10 {
			size = listNumber(rest)
		}
		if size == 0 || size+1 >= len(rest) || rest[size] != ' ' && rest[size] != '\t' || only(rest, "-* \t") {
			break
		}
		start, item = start+size, true
	}
	w.out = append(w.out, line[:start]...)
	at, line := len(w.out), line[start:]
	if hasMarkup {
		w.out = e.escape(w.out, line)
	} else {
		w.out = append(w.out, line...)
	}
	if len(line) > 0 && class[line[0]]&opener != 0 && line[0]-'0' >= 10 {
		for w.out[len(w.out)-1] <= ' ' {
			w.out = w.out[:len(w.out)-1]
		}
		if blockStart(w.out[at:], true) == 0 || w.out[at] == line[0] && rawBlockStart(onward[start:], false) {
			w.out = escapeRun(w.out, at)
		}
	}
	return item
}
