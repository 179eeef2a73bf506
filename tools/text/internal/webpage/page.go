// Package webpage converts HTML. It has a parser of its own because golang.org/x/net/html, with its
// call and allocation for each token, is several times slower in Wasm.
package webpage

import (
	"bytes"
	"strings"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// Page is parsed HTML.
type Page struct {
	// Title and Author are what the page's head says.
	Title, Author string

	src    []byte
	nodes  []node
	styles styleRules
	// dark is set if a meta element allows a dark colour scheme.
	dark bool
	// These are nodes outside the tree that stand for elements whose tags the page leaves out, or 0.
	impliedHTML, impliedBody int32
}

// Options say how to read a page.
type Options struct {
	// XML is set for XHTML and SVG.
	XML bool
	// Stylesheet, if set, returns a linked style sheet from the page's own container, or nil.
	Stylesheet func(href string) []byte
}

// Convert writes a file of HTML, XHTML or SVG.
func Convert(f *source.File) error {
	data := f.Bytes()
	text := f.Decode(Declared(data), data)
	head := text[:min(len(text), 1024)]
	page, err := Parse(text, Options{XML: f.Extension == ".xhtml" || bytes.Contains(head, []byte("<?xml"))})
	if err != nil {
		return err
	}
	f.Format = "html"
	page.Write(f, false)
	f.Out.SetProperty(wire.PropertyTitle, page.Title)
	f.Out.SetProperty(wire.PropertyAuthor, page.Author)
	return nil
}

// Fragment writes UTF-8 HTML that is part of another document.
func Fragment(f *source.File, html []byte) error {
	page, err := Parse(html, Options{})
	if err == nil {
		page.Write(f, false)
	}
	return err
}

// Declared returns the encoding that a meta element or an XML declaration names, or nil.
func Declared(data []byte) *charset.Charset {
	head := data[:min(len(data), 8<<10)]
	for i := 0; ; {
		n := bytes.IndexByte(head[i:], '<')
		if n < 0 {
			return nil
		}
		i += n + 1
		word := ""
		switch rest := head[i:]; {
		case startsWithName(rest, "meta"):
			word = "charset"
		case bytes.HasPrefix(rest, []byte("?xml")):
			word = "encoding"
		case bytes.HasPrefix(rest, []byte("!--")):
			i += max(bytes.Index(rest, []byte("-->")), 0)
			continue
		default:
			continue
		}
		_, _, end := scanTag(head, i)
		if _, label, found := strings.Cut(strings.ToLower(string(head[i:end])), word); found {
			label = strings.TrimLeft(label, " \t\r\n=\"'") + " "
			if declared := charset.Named(label[:strings.IndexAny(label, " \"';/")]); declared != nil {
				return declared
			}
		}
	}
}

// IsElement reports whether a name is that of an HTML element which says something of a text's layout.
func IsElement(name string) bool {
	t := tagOf(name)
	return t != unknownTag && t != svgTextTag && name != "xml" && name != "metadata" && name != "desc"
}

// Parse reads UTF-8 HTML, of which it keeps a reference.
func Parse(src []byte, options Options) (*Page, error) {
	nodes, err := parse(src, options.XML)
	if err != nil {
		return nil, err
	}
	p := &Page{src: src, nodes: nodes}
	var hasHTML, hasBody bool
	for i, scriptless := int32(1), int32(0); int(i) < len(nodes); i++ {
		switch t := nodes[i].tag; {
		case t == templateTag:
			i = nodes[i].after - 1
		case t == noscriptTag:
			scriptless = max(scriptless, nodes[i].after)
		case t == htmlTag || t == bodyTag:
			hasHTML, hasBody = hasHTML || t == htmlTag, hasBody || t == bodyTag
		case kinds[t].role != silent:
		case i < scriptless && t != styleTag:
		case t == titleTag && p.Title == "":
			p.Title = string(p.text(i))
		case t == metaTag && equalFold(p.attribute(i, "name"), "author"):
			p.Author = string(p.attribute(i, "content"))
		case t == metaTag && containsFold(p.attribute(i, "name"), "color-scheme"): // Mail has supported-color-schemes too.
			p.dark = p.dark || containsFold(p.attribute(i, "content"), "dark")
		case t == styleTag && nodes[i].after > i+1:
			applies := onScreen(p.attribute(i, "media"))
			if i < scriptless { // It shows what scripts otherwise would.
				applies = min(applies, maybe)
			}
			p.styles.add(src[nodes[i+1].start:nodes[i+1].end], applies)
		case t == linkTag && containsFold(p.attribute(i, "rel"), "stylesheet"):
			var css []byte
			if options.Stylesheet != nil {
				css = options.Stylesheet(string(p.attribute(i, "href")))
			}
			applies := onScreen(p.attribute(i, "media"))
			if containsFold(p.attribute(i, "rel"), "alternate") {
				applies = min(applies, maybe)
			}
			p.styles.add(css, applies)
			p.styles.partial = p.styles.partial || css == nil
		}
	}
	if p.styles.rules > 0 && !hasHTML {
		p.impliedHTML = p.imply(htmlTag)
	}
	if p.styles.rules > 0 && !hasBody {
		p.impliedBody = p.imply(bodyTag)
	}
	return p, nil
}

func (p *Page) imply(t tag) int32 {
	p.nodes = append(p.nodes, node{tag: t})
	return int32(len(p.nodes) - 1)
}

// text returns all the text within an element, with its references resolved.
func (p *Page) text(i int32) []byte {
	var text []byte
	for _, n := range p.nodes[i:p.nodes[i].after] {
		if n.tag == textTag {
			text = appendUnescaped(text, p.src[n.start:n.end], false)
		}
	}
	return text
}

// HasText reports whether the page has any text or picture description, seen or not.
func (p *Page) HasText() bool { return p.hasText(0) }

func (p *Page) hasText(i int32) bool {
	for end := p.nodes[i].after; i < end; i++ {
		switch n := &p.nodes[i]; {
		case kinds[n.tag].role == silent:
			i = n.after - 1
		case n.tag == textTag && !isSpace(p.src[n.start:n.end]), kinds[n.tag].role == image && !isBlank(p.attribute(i, "alt")):
			return true
		}
	}
	return false
}

// isSpace reports whether source text is white space, counting the no-break spaces that pad layouts.
func isSpace(text []byte) bool {
	for {
		text = bytes.TrimSpace(text)
		rest := bytes.TrimPrefix(bytes.TrimPrefix(text, []byte("&nbsp;")), []byte("&#160;"))
		if len(rest) == len(text) {
			return len(rest) == 0
		}
		text = rest
	}
}
