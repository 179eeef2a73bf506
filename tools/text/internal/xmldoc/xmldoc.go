// Package xmldoc converts XML to a nested list of its elements, and news feeds to articles.
package xmldoc

import (
	"bytes"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// WellFormed reports whether text is XML from start to end.
func WellFormed(text []byte) bool {
	s := xmlscan.New(bytes.NewReader(text), "")
	for s.Next() != xmlscan.EOF {
	}
	return s.Err() == nil && bytes.HasSuffix(bytes.TrimSpace(text), []byte(">"))
}

// Convert writes the file.
func Convert(f *source.File) error {
	data := f.Bytes()
	s := xmlscan.New(bytes.NewReader(f.Decode(charset.DeclaredInXML(data), data)), "the file")
	f.Format = "xml"
	l := lister{s: s, w: f.Out}
	for s.Root() {
		if s.Is("rss") || s.Is("feed") && bytes.HasSuffix(s.Space(), []byte("Atom")) {
			f.Format = "feed"
			feed(f, s, 1)
		} else {
			l.element()
		}
	}
	if s.Unexpanded() {
		f.Call.Warn("external and undefined entities were left as written; none is ever fetched")
	}
	return s.Err()
}

// lister writes elements as list items such as "name (key: value): text".
type lister struct {
	s *xmlscan.Scanner
	w *doc.Writer
	// line is the item so far.
	line []byte
}

// element writes the element that has just started, and all within it.
func (l *lister) element() {
	s := l.s
	top := s.Depth()
	// prose is the depth of an element that has text of its own, whose children are then part of that text.
	prose := 0
	// labelled is set while the line is a label that no text follows yet.
	labelled := false
	for kind := xmlscan.Start; kind != xmlscan.EOF; kind = s.Next() {
		switch {
		case kind == xmlscan.Text:
			text := s.Text()
			if prose == 0 {
				if text = trimLeft(text); len(text) == 0 {
					continue
				}
				if prose = s.Depth(); labelled {
					l.line = append(l.line, ':', ' ')
				} else {
					l.w.ListItem(prose-top+1, "")
				}
			}
			l.line = appendCollapsed(l.line, text)
		case kind == xmlscan.Start && prose > 0:
			l.attributes()
		case kind == xmlscan.Start:
			l.flush()
			l.w.ListItem(s.Depth()-top, "")
			l.line, labelled = appendName(l.line, s.Prefix(), s.Name()), true
			l.attributes()
		case prose == 0 || s.Depth() < prose:
			l.flush()
			if prose, labelled = 0, false; s.Depth() < top {
				return
			}
		}
	}
}

func (l *lister) flush() {
	if len(l.line) > 0 {
		l.w.Bytes(l.line)
		l.line = l.line[:0]
	}
}

func (l *lister) attributes() {
	count := l.s.NumAttrs()
	for i := range count {
		prefix, name, value := l.s.AttrAt(i)
		if i > 0 {
			l.line = append(l.line, ',', ' ')
		} else {
			l.line = append(appendCollapsed(l.line, []byte{' '}), '(')
		}
		l.line = appendCollapsed(append(appendName(l.line, prefix, name), ':', ' '), value)
	}
	if count > 0 {
		l.line = append(l.line, ')')
	}
}

func appendName(line, prefix, name []byte) []byte {
	if len(prefix) > 0 {
		line = append(append(line, prefix...), ':')
	}
	return append(line, name...)
}

func trimLeft(text []byte) []byte {
	i := 0
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	return text[i:]
}

// appendCollapsed appends text with one space for each run of white space.
func appendCollapsed(line, text []byte) []byte {
	n := len(line)
	spaced := n == 0 || line[n-1] == ' '
	line = append(line, text...)
	for _, c := range text {
		if c > ' ' || !spaced {
			line[n] = max(c, ' ')
			n++
		}
		spaced = c <= ' '
	}
	return line[:n]
}
