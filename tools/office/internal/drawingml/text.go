// Package drawingml reads what Word, Excel and PowerPoint files share: shapes with text, tables,
// charts and SmartArt diagrams.
package drawingml

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/label"
	"github.com/cordon/cordon/tools/internal/symbol"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/equation"
	"github.com/cordon/cordon/tools/office/internal/opc"
)

// Reader reads the drawings of one part, and writes them.
type Reader struct {
	W       *doc.Writer
	Package *opc.Package
	Part    *opc.Part
	// ChartTitlesOnly leaves out the data of charts, which in a workbook repeats its cells.
	ChartTitlesOnly bool
}

// Bullets holds how paragraphs are marked at each level: "" to inherit, noBullet, plainBullet, or
// a numbering scheme such as "arabicPeriod".
type Bullets [9]string

const noBullet, plainBullet = "none", "bullet"

// Inherit fills the levels that b leaves open.
func (b *Bullets) Inherit(from *Bullets) {
	for i := range b {
		b[i] = cmp.Or(b[i], from[i])
	}
}

// Read reads a list style, such as a:lstStyle or p:bodyStyle.
func (b *Bullets) Read(s *xmlscan.Scanner) {
	for depth := s.Depth(); s.Child(depth); {
		if name := s.Name(); len(name) == len("lvl1pPr") && name[3]-'1' < 9 {
			level := name[3] - '1'
			b[level], _ = readBullet(s)
		}
	}
}

func readBullet(s *xmlscan.Scanner) (bullet string, start int) {
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "buNone":
			bullet = noBullet
		case "buChar", "buBlip":
			bullet = plainBullet
		case "buAutoNum":
			bullet, start = cmp.Or(string(s.Attr("type")), "arabicPeriod"), s.Int("startAt", 1)
		}
	}
	return bullet, start
}

// Text is a text body.
type Text struct {
	Bullets    Bullets
	paragraphs []paragraph
}

type paragraph struct {
	level, start int
	bullet       string
	runs         []run
}

type run struct {
	text, link string
	style      doc.Style
	math       bool
	hidden     bool
}

// ReadText reads the text body that has just started.
func (r *Reader) ReadText(s *xmlscan.Scanner) (text Text) {
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "lstStyle":
			text.Bullets.Read(s)
		case "p":
			var p paragraph
			r.readParagraph(s, &p)
			text.paragraphs = append(text.paragraphs, p)
		}
	}
	return text
}

func (r *Reader) readParagraph(s *xmlscan.Scanner, p *paragraph) {
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "pPr":
			p.level = min(max(s.Int("lvl", 0), 0), len(Bullets{})-1)
			p.bullet, p.start = readBullet(s)
		case "r", "fld":
			p.runs = append(p.runs, r.readRun(s))
		case "br":
			p.runs = append(p.runs, run{text: "\n"})
		case "m", "oMathPara":
			r.readParagraph(s, p)
		case "oMath":
			p.runs = append(p.runs, run{text: equation.FromOMML(s, r.W), math: true})
		case "AlternateContent":
			if opc.Choose(s) {
				r.readParagraph(s, p)
			}
		}
	}
}

func (r *Reader) readRun(s *xmlscan.Scanner) (out run) {
	var font symbol.Font
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "t":
			var room [128]byte
			text := s.AppendText(room[:0])
			if out.text = string(text); font != 0 && bytes.IndexByte(text, 0xEF) >= 0 {
				out.text = strings.Map(func(c rune) rune {
					if c>>8 == 0xF0 {
						return font.Rune(c)
					}
					return c
				}, out.text)
			}
		case "rPr":
			font = r.readRunProperties(s, &out)
		}
	}
	return out
}

func (r *Reader) readRunProperties(s *xmlscan.Scanner, out *run) (font symbol.Font) {
	if opc.True(s.Attr("b")) {
		out.style |= doc.Bold
	}
	if opc.True(s.Attr("i")) {
		out.style |= doc.Italic
	}
	if strike := s.Attr("strike"); strike != nil && string(strike) != "noStrike" {
		out.style |= doc.Strike
	}
	if baseline := s.Int("baseline", 0); baseline > 0 {
		out.style |= doc.Superscript
	} else if baseline < 0 {
		out.style |= doc.Subscript
	}
	tiny := s.Int("sz", 1800) <= 100
	var transparent, outlined bool
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "hlinkClick":
			out.link = r.Part.Link(s, "id").URL
		case "sym":
			font = symbol.Named(string(s.Attr("typeface")))
		case "noFill":
			transparent = true
		case "solidFill":
			for s.Descendant(depth + 1) {
				transparent = transparent || s.Is("alpha") && s.Int("val", 1) == 0
			}
		case "ln":
			for s.Child(depth + 1) {
				outlined = outlined || s.Is("solidFill") || s.Is("gradFill")
			}
		}
	}
	out.hidden = tiny || transparent && !outlined
	return font
}

// Blank reports whether the text has nothing but white space.
func (t *Text) Blank() bool {
	for i := range t.paragraphs {
		if !t.paragraphs[i].blank() {
			return false
		}
	}
	return true
}

func (p *paragraph) blank() bool {
	for i := range p.runs {
		if strings.TrimSpace(p.runs[i].text) != "" {
			return false
		}
	}
	return true
}

func (r *Reader) omits(piece *run) bool {
	return piece.hidden && strings.TrimSpace(piece.text) != "" && r.W.OmitHidden("transparent or tiny runs")
}

// Plain returns the visible text on one line.
func (r *Reader) Plain(t *Text) string {
	var line strings.Builder
	for _, p := range t.paragraphs {
		for i := range p.runs {
			if !r.omits(&p.runs[i]) {
				line.WriteString(p.runs[i].text)
			}
		}
		line.WriteByte(' ')
	}
	return strings.TrimSpace(line.String())
}

// WriteText writes a text body as paragraphs and list items.
func (r *Reader) WriteText(t *Text) {
	w := r.W
	var counts [len(t.Bullets)]struct {
		scheme      string
		start, next int
	}
	for _, p := range t.paragraphs {
		if p.blank() {
			continue
		}
		bullet, count := cmp.Or(p.bullet, t.Bullets[p.level], noBullet), &counts[p.level]
		if clear(counts[p.level+1:]); count.scheme != bullet || count.start != max(p.start, 1) {
			count.scheme, count.start, count.next = bullet, max(p.start, 1), max(p.start, 1)
		}
		switch bullet {
		case noBullet:
			w.Paragraph()
		case plainBullet:
			w.ListItem(p.level, "")
		default:
			w.ListItem(p.level, numbered(bullet, count.next))
			count.next++
		}
		for i := range p.runs {
			switch piece := &p.runs[i]; {
			case piece.math && len(p.runs) == 1 && bullet == noBullet:
				w.DisplayMath(piece.text)
			case piece.math:
				w.Math(piece.text)
			case !r.omits(piece):
				w.SetStyle(piece.style)
				w.SetLink(piece.link)
				w.Text(piece.text)
			}
		}
		w.SetStyle(0)
		w.SetLink("")
	}
}

// numbered spells n in a scheme, whose name joins a kind of numeral and its punctuation.
func numbered(scheme string, n int) string {
	format := ""
	for _, numerals := range [...][2]string{
		{"alphaLc", "lowerLetter"}, {"alphaUc", "upperLetter"}, {"romanLc", "lowerRoman"}, {"romanUc", "upperRoman"},
		{"circleNum", "decimalEnclosedCircle"}, {"ea1Ch", "chineseCounting"}, {"ea1Jpn", "japaneseCounting"},
	} {
		if strings.HasPrefix(scheme, numerals[0]) {
			format = numerals[1]
		}
	}
	switch text := label.Number(format, n); {
	case strings.HasSuffix(scheme, "ParenBoth"):
		return "(" + text + ")"
	case strings.HasSuffix(scheme, "ParenR"):
		return text + ")"
	case strings.HasSuffix(scheme, "Plain"):
		return text
	default:
		return text + "."
	}
}
