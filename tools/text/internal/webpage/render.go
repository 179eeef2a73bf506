package webpage

import (
	"bytes"
	"slices"
	"strings"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// renderer walks a page's tree and describes it to the writer.
type renderer struct {
	*Page
	*source.File
	w *doc.Writer
	// onlyWebLinks drops the links that lead to other files of a container.
	onlyWebLinks bool
	content      *content

	path []element
	look look
	// hiding is set from the first hidden text of a stretch, so that the stretch counts once.
	hiding bool

	style doc.Style
	link  string
	// spaced is set where white space would add nothing: after a space, and at a line's start.
	spaced bool
	// code gathers the text of a preformatted element while inCode is set.
	code   []byte
	inCode bool
	// inLine is set within a heading, where blocks are only words apart.
	inLine   bool
	inVector bool
	list     numbering
	// grid is set within a table of data, as against one that lays out the page.
	grid bool

	declarations     []declaration
	inlineStyles     map[string][]declaration
	scratch, lowered []byte
}

// Write describes the page to the file's writer. contained is set for a page within a container,
// whose links to its other files lead nowhere in the Markdown.
func (p *Page) Write(f *source.File, contained bool) {
	r := renderer{Page: p, File: f, w: f.Out, onlyWebLinks: contained, inlineStyles: map[string][]declaration{}}
	r.look = look{color: schemeInk, background: white, dark: p.dark}
	if p.dark {
		r.look.background = unknown
	}
	if f.MainContent {
		r.content = p.findContent()
	}
	if p.styles.crowded && !f.IncludeHidden {
		f.Call.Warn("the page has too many style rules to apply them all, so some hidden text may be included")
	}
	r.paragraph()
	if p.impliedHTML != 0 {
		r.enter(p.impliedHTML)
		r.enterImpliedBody()
	}
	r.children(0)
	r.paragraph()
}

func (r *renderer) enterImpliedBody() {
	if r.impliedBody != 0 {
		r.enter(r.impliedBody)
	}
}

func (r *renderer) children(parent int32) {
	for i, end := parent+1, r.nodes[parent].after; i < end; i = r.nodes[i].after {
		r.node(i)
	}
}

func (r *renderer) node(i int32) {
	n := &r.nodes[i]
	if r.content != nil && r.content.excludes(r.Page, i) {
		if r.hasText(i) {
			r.w.Omit("parts of the page outside its main content")
		}
		return
	}
	if n.tag == textTag {
		r.words(r.src[n.start:n.end], n.literal)
		return
	}
	role := kinds[n.tag].role
	if role == silent || i == r.list.adopted {
		return
	}
	outer, depth := r.look, len(r.path)
	if r.enter(i) && (role != unseen || r.IncludeHidden) {
		if n.tag == htmlTag {
			r.enterImpliedBody()
		}
		r.element(i, role)
	} else if r.hasText(i) {
		r.w.OmitHidden("hidden elements")
	}
	r.look, r.path = outer, r.path[:depth]
}

// words adds source text.
func (r *renderer) words(text []byte, literal bool) {
	if r.spaced && !r.inCode && isBlank(text) || r.inVector && !r.inLine {
		return
	}
	if r.look.hides && !isSpace(text) {
		if !r.hiding {
			r.hiding = r.w.OmitHidden("hidden elements")
		}
		return
	}
	if r.hiding = false; r.inCode {
		if literal {
			r.code = append(r.code, text...)
		} else {
			r.code = appendUnescaped(r.code, text, false)
		}
		return
	}
	// A reference can be a little longer than its name, so there is room to spare.
	out := slices.Grow(r.scratch[:0], 2*len(text))
	out = out[:cap(out)]
	n, spaced := 0, r.spaced
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c > '&' || c > ' ' && (c != '&' || literal):
			out[n], spaced = c, false
			n++
		case c == '&':
			grown, size := appendReference(out[:n], text[i:], false)
			if i += size - 1; len(grown) != n+1 || grown[n] > ' ' {
				n, spaced = len(grown), false
			} else if !spaced {
				out[n], spaced = ' ', true
				n++
			}
		case !spaced:
			out[n], spaced = ' ', true
			n++
		}
	}
	r.scratch, r.spaced = out, spaced
	r.w.Bytes(out[:n])
}

func (r *renderer) literal(text string) { r.words([]byte(text), true) }

// paragraph marks the edge of a block.
func (r *renderer) paragraph() {
	switch {
	case r.inCode:
		if n := len(r.code); n > 0 && r.code[n-1] != '\n' {
			r.code = append(r.code, '\n')
		}
	case r.inLine:
		r.literal(" ")
	default:
		r.w.Paragraph()
		r.spaced = true
	}
}

func (r *renderer) block(i int32) {
	r.paragraph()
	r.children(i)
	r.paragraph()
}

func (r *renderer) element(i int32, role role) {
	if (r.inCode || r.inLine) && (role >= heading && role <= preformatted || role == table || role == row || role == rule) {
		role = block
	}
	switch role {
	case block, unseen:
		r.block(i)
	case heading:
		r.w.Heading(int(kinds[r.nodes[i].tag].name[1] - '0'))
		r.inLine, r.spaced = true, true
		r.children(i)
		r.inLine = false
		r.paragraph()
	case list:
		r.listOf(i)
	case listItem:
		r.item(i)
	case term:
		r.paragraph()
		r.styled(i, doc.Bold)
		r.paragraph()
	case quote:
		r.w.BeginQuote()
		r.block(i)
		r.w.EndQuote()
	case preformatted:
		r.code, r.inCode = r.code[:0], true
		r.children(i)
		r.inCode, r.spaced = false, true
		r.w.CodeBlock(r.language(i), r.code)
	case styled:
		r.styled(i, styles[r.nodes[i].tag])
	case anchor:
		r.anchor(i)
	case lineBreak:
		r.lineBreak()
	case rule:
		r.w.Rule()
		r.spaced = true
	case table:
		r.table(i)
	case row:
		r.row(i)
	case cell:
		r.cell(i)
	case inline:
		r.inline(i)
	default:
		r.object(i, role)
	}
}

func (r *renderer) inline(i int32) {
	switch t := r.nodes[i].tag; {
	case t == svgTextTag && r.inVector && !r.inLine:
		r.paragraph()
		r.inLine = true
		r.children(i)
		r.inLine = false
		r.paragraph()
	case t == buttonTag:
		r.literal(" ")
		r.children(i)
		r.literal(" ")
	case string(r.path[len(r.path)-1].class) != "katex-html": // That is a drawing of the formula beside it.
		r.children(i)
	}
}

func (r *renderer) lineBreak() {
	if r.inCode {
		r.code = append(r.code, '\n')
		return
	}
	r.w.LineBreak()
	r.spaced = true
}

var styles = func() (byTag [256]doc.Style) {
	for style, names := range map[doc.Style]string{
		doc.Bold: "b strong", doc.Italic: "i em var cite dfn", doc.Strike: "s strike del", doc.Code: "code tt kbd samp",
		doc.Superscript: "sup", doc.Subscript: "sub",
	} {
		for name := range strings.FieldsSeq(names) {
			byTag[tagOf(name)] = style
		}
	}
	return byTag
}()

func (r *renderer) styled(i int32, style doc.Style) {
	// Google Docs wraps all that is copied from it in a <b> of normal weight.
	if n := &r.nodes[i]; style == doc.Bold && n.end-n.start > 20 && containsFold(r.src[n.start:n.end], "weight:normal", "weight: normal") {
		style = 0
	}
	outer := r.style
	r.style |= style
	r.w.SetStyle(r.style)
	r.children(i)
	r.style = outer
	r.w.SetStyle(outer)
}

func (r *renderer) anchor(i int32) {
	href := bytes.TrimSpace(r.attribute(i, "href"))
	if len(href) > 0 && href[0] == '#' { // The Markdown has no anchors for it to lead to.
		if n := &r.nodes[i]; r.inLine && n.after == i+2 {
			if text := string(bytes.TrimSpace(r.text(i))); text == "¶" || text == "#" || text == "§" {
				return
			}
		}
		href = nil
	}
	if len(href) == 0 || r.inCode || r.onlyWebLinks && bytes.IndexByte(href, ':') < 0 {
		r.children(i)
		return
	}
	outer := r.link
	r.link = string(href)
	r.w.SetLink(r.link)
	r.children(i)
	r.link = outer
	r.w.SetLink(outer)
}

// language finds the name that highlighters put in a class of a code block, its child or its wrappers.
func (r *renderer) language(i int32) string {
	var classes [][]byte
	if i+1 < r.nodes[i].after && r.nodes[i+1].tag == codeTag {
		classes = append(classes, r.attribute(i+1, "class"))
	}
	for _, e := range slices.Backward(r.path[max(len(r.path)-3, 0):]) {
		classes = append(classes, e.class)
	}
	for _, list := range classes {
		for class, rest := cutWord(list); len(class) > 0; class, rest = cutWord(rest) {
			for _, prefix := range []string{"language-", "lang-", "highlight-source-", "highlight-"} {
				if name, ok := bytes.CutPrefix(class, []byte(prefix)); ok {
					return string(name)
				}
			}
		}
	}
	return ""
}
