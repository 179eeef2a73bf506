package docx

import (
	"bytes"
	"cmp"
	"strconv"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/symbol"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/equation"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// paragraph is the open paragraph. Its block begins with its first visible content, so that one
// that is empty, hidden or deleted leaves no bullet behind.
type paragraph struct {
	properties
	format blockFormat
	// base is the format that its runs start from.
	base   look.Layer
	ground paint.Color
	begun  bool
}

func (c *converter) writeParagraph(s *xmlscan.Scanner) {
	p, depth := &c.paragraph, s.Depth()
	*p = paragraph{begun: c.joined}
	more := s.Child(depth)
	if more && s.Is("pPr") {
		p.properties = c.styles.readBlock(s)
		more = s.Child(depth)
	}
	p.style = cmp.Or(p.style, c.styles.normal)
	p.format, p.base = p.own.over(p.style.block), p.style.run.Over(c.styles.defaults)
	if c.inked && (p.style == c.styles.normal || p.style.run.Ink == paint.Inherit) {
		p.base.Ink = paint.Unknown
	}
	if p.ground = c.ground; p.format.framed {
		p.ground = paint.Unknown
	}
	p.ground = cmp.Or(p.format.shade, c.styles.shade).Over(p.ground)
	// A paragraph style's bold or italic is its look, not emphasis.
	p.base.On &^= look.Emphasis
	for ; more; more = s.Child(depth) {
		c.inline(s)
	}

	gone := p.mark.On&look.Removed != 0
	if !p.begun && !gone && p.mark.Over(p.base).On&look.Vanished == 0 {
		c.item()
		c.wrapper.Blank(p.format.role)
	}
	c.joined = p.begun && (gone || p.format.dropCap)
	c.w.SetStyle(0)
	c.w.SetLink("")
	if p.section != nil {
		s.Replay(p.section, c.readSection)
	}
	if later := c.later; later != nil {
		c.later = nil
		for _, write := range later {
			c.wrapper.Close()
			c.joined = false
			write()
		}
	}
}

// item counts the paragraph in its list.
func (c *converter) item() item {
	p := &c.paragraph
	if p.format.list <= 1 {
		return item{}
	}
	if c.numbering == nil {
		c.numbering = new(numbering)
		c.pkg.ReadOptional(c.main.Related("numbering"), c.numbering.read)
	}
	return c.numbering.next(p.format, p.style.id, &c.styles)
}

func (c *converter) begin() {
	p := &c.paragraph
	if p.begun {
		return
	}
	p.begun = true
	it, kind := c.item(), p.format.role
	if c.tables > 0 || c.aside && kind.IsHeading() {
		kind = role.Body
	}
	if it.listed && !kind.IsHeading() {
		c.wrapper.Close()
		c.w.ListItem(c.nesting.Depth(it.definition, it.level, cmp.Or(p.own.indent, it.indent, p.format.indent)), it.marker)
		return
	}
	c.nesting.Reset()
	if c.wrapper.Paragraph(kind); it.marker != "" {
		c.w.Text(it.marker + " ")
	}
}

func (c *converter) inlines(s *xmlscan.Scanner) {
	for depth := s.Depth(); s.Child(depth); {
		c.inline(s)
	}
}

func (c *converter) inline(s *xmlscan.Scanner) {
	outer := c.link
	switch string(s.Name()) {
	case "r":
		c.run(s, c.paragraph.base)
	case "hyperlink":
		if c.link = c.part.Link(s, "id").URL; c.link != "" && len(s.Attr("anchor")) > 0 {
			c.link += "#" + string(s.Attr("anchor"))
		}
		c.inlines(s)
	case "fldSimple":
		c.link = cmp.Or(c.fieldTarget(s.Attr("instr")), outer)
		c.inlines(s)
	case "oMath", "oMathPara":
		c.math(s)
	case "p": // Some libraries put paragraphs within paragraphs, and Word shows them.
		c.text([]byte("\n"), look.Layer{})
		c.inlines(s)
	default:
		if c.enter(s) {
			c.inlines(s)
		}
	}
	c.link = outer
}

func (c *converter) math(s *xmlscan.Scanner) {
	if c.inInstruction() || c.paragraph.base.On&look.Vanished != 0 && c.w.OmitHidden("hidden runs") {
		return
	}
	if s.Is("oMath") {
		if tex := equation.FromOMML(s, c.w); tex != "" {
			c.begin()
			c.w.Math(tex)
		}
		return
	}
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("oMath") {
			if tex := equation.FromOMML(s, c.w); tex != "" {
				c.begin()
				c.w.DisplayMath(tex)
			}
		}
	}
}

func (c *converter) run(s *xmlscan.Scanner, format look.Layer) {
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "rPr":
			format = c.styles.readRun(s).Over(c.paragraph.base)
		case "t":
			c.scratch = s.AppendText(c.scratch[:0])
			c.text(c.scratch, format)
		case "tab", "ptab":
			c.text([]byte("\t"), format)
		case "br", "cr":
			c.text([]byte("\n"), format)
		case "noBreakHyphen":
			c.text([]byte("-"), format)
		case "sym", "symEx":
			if code, err := strconv.ParseUint(string(s.Attr("char")), 16, 21); err == nil {
				shown := symbol.Named(string(s.Attr("font"))).Rune(rune(code))
				decoded := format
				decoded.On &^= look.SymbolFont | look.WingdingsFont
				c.text(utf8.AppendRune(c.scratch[:0], shown), decoded)
			}
		case "fldChar":
			c.fieldMark(s, format)
		case "instrText":
			if last := len(c.fields) - 1; last >= 0 {
				c.fields[last].instruction = s.AppendText(c.fields[last].instruction)
			}
		case "footnoteReference":
			c.refer(footnote, s, format.On)
		case "endnoteReference":
			c.refer(endnote, s, format.On)
		case "commentReference":
			c.refer(comment, s, format.On&^look.Vanished) // Old versions of Word hide every comment's mark.
		case "drawing", "pict", "object":
			c.drawing(s, format.On)
		case "ruby":
			c.ruby(s, format)
		case "AlternateContent":
			if opc.Choose(s) {
				c.run(s, format)
			}
		}
	}
}

// ruby writes a pronunciation guide in brackets after its text.
func (c *converter) ruby(s *xmlscan.Scanner, format look.Layer) {
	var guide []byte
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("rt") {
			guide = s.Capture()
		} else if s.Is("rubyBase") {
			c.inlines(s)
		}
	}
	if guide != nil {
		c.text([]byte("("), format)
		s.Replay(guide, c.inlines)
		c.text([]byte(")"), format)
	}
}

func (c *converter) text(text []byte, format look.Layer) {
	if c.inInstruction() && (len(bytes.TrimSpace(text)) == 0 || c.w.OmitHidden("runs within field codes")) {
		return
	}
	reason := ""
	if format.Suspect() {
		reason = format.Concealment(text, c.paragraph.ground, c.page)
	}
	if reason != "" || !c.paragraph.begun {
		blank := len(bytes.TrimSpace(text)) == 0
		if blank && !c.paragraph.begun && c.paragraph.format.role != role.Code || !blank && reason != "" && c.w.OmitHidden(reason) {
			return
		}
		c.begin()
	}
	c.w.SetStyle(doc.Style(format.On))
	c.w.SetLink(c.target())
	c.wrapper.Text(format.On.Shown(text))
}
