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
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// Reader reads the drawings of one part, and writes them.
type Reader struct {
	W       *output.Writer
	Package *opc.Package
	Part    *opc.Part
	// ChartTitlesOnly leaves out the data of charts, which in a workbook repeats its cells.
	ChartTitlesOnly bool
}

// Text is a text body.
type Text struct {
	Levels     Levels
	paragraphs []paragraph
	// unwrapped is set if lines run on past the sides of the shape, and turned if they do not run across it.
	unwrapped, turned bool
}

type paragraph struct {
	level, start int
	own          level
	runs         []run
}

type run struct {
	text, link string
	style      doc.Style
	math       bool
	pen
	highlight color
	// linked is set for a link of any kind, which takes the theme's colour for those.
	linked bool
	// hidden is why a reader would not see the run, or empty.
	hidden string
}

// ReadText reads the text body that has just started.
func (r *Reader) ReadText(s *xmlscan.Scanner) (text Text) {
	var room [8]paragraph
	paragraphs := room[:0]
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "lstStyle":
			text.Levels.Read(s)
		case "bodyPr":
			text.unwrapped = string(s.Attr("wrap")) == "none"
			text.turned = s.Int("rot", 0) != 0 || s.Attr("vert") != nil && string(s.Attr("vert")) != "horz"
		case "p":
			var p paragraph
			r.readParagraph(s, &p)
			paragraphs = append(paragraphs, p)
		}
	}
	text.paragraphs = append(text.paragraphs, paragraphs...)
	return text
}

func (r *Reader) readParagraph(s *xmlscan.Scanner, p *paragraph) {
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "pPr":
			p.level = min(max(s.Int("lvl", 0), 0), len(Levels{})-1)
			p.own, p.start = readLevel(s)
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
	out.size = int32(s.Int("sz", 0))
	tiny := s.Int("sz", usualSize) <= 100
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "hlinkClick":
			out.link, out.linked = r.Part.Link(s, "id").URL, true
		case "sym":
			font = symbol.Named(string(s.Attr("typeface")))
		case "highlight":
			out.highlight = readColor(s)
		default:
			out.read(s)
		}
	}
	if tiny || out.ink.rgb == paint.Clear && !out.marked {
		out.hidden = "transparent or tiny runs"
	}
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
	return piece.hidden != "" && strings.TrimSpace(piece.text) != "" && r.W.OmitHidden(piece.hidden)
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
	var counts [len(t.Levels)]struct {
		scheme      string
		start, next int
	}
	for _, p := range t.paragraphs {
		if p.blank() {
			continue
		}
		bullet, count := cmp.Or(p.own.bullet, t.Levels[p.level].bullet, noBullet), &counts[p.level]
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
