package xmldoc

import (
	"bytes"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/text/internal/source"
	"github.com/cordon/cordon/tools/text/internal/webpage"
)

// article is an RSS or Atom feed, or one of its entries. Its fields come in any order.
type article struct {
	title []byte
	// fields holds lines such as "pubDate: ...", and bodies holds HTML.
	fields, bodies [][]byte
}

// feed writes the feed or entry that has just started, under a heading of this level.
func feed(f *source.File, s *xmlscan.Scanner, level int) {
	var a article
	for depth := s.Depth(); s.Child(depth); {
		switch name := string(s.Name()); {
		case name == "channel":
			feed(f, s, level)
		case name == "item" || name == "entry":
			s.Fail(a.write(f, level))
			a = article{}
			feed(f, s, level+1)
		case name == "title" && a.title == nil:
			a.title = appendCollapsed(nil, s.AppendText(nil))
		case name == "description" || name == "encoded" || name == "subtitle" || name == "summary" || name == "content" && s.Attr("url") == nil:
			a.bodies = append(a.bodies, body(s))
		default:
			if value := field(s); len(value) > 0 {
				a.fields = append(a.fields, append([]byte(name+": "), value...))
			}
		}
	}
	s.Fail(a.write(f, level))
}

// body returns the element that has just started as HTML.
func body(s *xmlscan.Scanner) []byte {
	kind := string(s.Attr("type"))
	if kind == "xhtml" {
		return s.Capture()
	}
	isText := kind == "text" || kind == "" && !s.Is("description") && !s.Is("encoded")
	text := s.AppendText(nil)
	if isText {
		return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("&"), []byte("&amp;")), []byte("<"), []byte("&lt;"))
	}
	return text
}

// field returns the address and the text of the element that has just started, and of all within it.
func field(s *xmlscan.Scanner) []byte {
	var value []byte
	for depth, kind := s.Depth(), xmlscan.Start; kind != xmlscan.EOF && s.Depth() >= depth; kind = s.Next() {
		switch kind {
		case xmlscan.Start:
			for _, name := range []string{"href", "url", "term", "text"} {
				value = appendCollapsed(appendCollapsed(value, s.Attr(name)), []byte{' '})
			}
		case xmlscan.Text:
			value = appendCollapsed(value, s.Text())
		}
	}
	return value
}

func (a *article) write(f *source.File, level int) error {
	if level == 1 {
		f.Out.SetProperty(wire.PropertyTitle, string(a.title))
	}
	f.Out.Heading(level)
	f.Out.Bytes(a.title)
	for _, line := range a.fields {
		f.Out.ListItem(0, "")
		f.Out.Bytes(line)
	}
	for _, html := range a.bodies {
		if err := webpage.Fragment(f, html); err != nil {
			return err
		}
	}
	return nil
}
