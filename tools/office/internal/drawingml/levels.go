package drawingml

import (
	"cmp"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// Levels holds how paragraphs look at each level of a list.
type Levels [9]level

type level struct {
	// bullet is "" to inherit, noBullet, plainBullet, or a numbering scheme such as "arabicPeriod".
	bullet string
	pen
}

const noBullet, plainBullet = "none", "bullet"

// pen is what tells whether letters show. Its zero parts inherit.
type pen struct {
	ink color
	// size is in hundredths of a point.
	size int32
	// marked is set if an outline, a shadow or a glow brings the letters out whatever their colour.
	marked bool
}

func (p pen) over(base pen) pen {
	return pen{cmp.Or(p.ink, base.ink), cmp.Or(p.size, base.size), p.marked || base.marked}
}

// read reads a child of a run's properties.
func (p *pen) read(s *xmlscan.Scanner) {
	switch depth := s.Depth(); string(s.Name()) {
	case "noFill":
		p.ink = color{rgb: paint.Clear}
	case "solidFill":
		p.ink = cmp.Or(readColor(s), color{rgb: paint.Unknown})
	case "gradFill", "blipFill", "pattFill", "grpFill":
		p.ink = color{rgb: paint.Unknown}
	case "ln":
		for s.Child(depth) {
			p.marked = p.marked || s.Is("solidFill") || s.Is("gradFill")
		}
	case "effectLst", "effectDag", "highlight":
		p.marked = p.marked || s.Child(depth)
	}
}

// Inherit fills what the levels leave open.
func (l *Levels) Inherit(from *Levels) {
	for i := range l {
		l[i] = level{cmp.Or(l[i].bullet, from[i].bullet), l[i].over(from[i].pen)}
	}
}

// InheritLetters is Inherit for all but the bullets.
func (l *Levels) InheritLetters(from *Levels) {
	for i := range l {
		l[i].pen = l[i].over(from[i].pen)
	}
}

// Read reads a list style, such as a:lstStyle or p:bodyStyle.
func (l *Levels) Read(s *xmlscan.Scanner) {
	for depth := s.Depth(); s.Child(depth); {
		if name := s.Name(); len(name) == len("lvl1pPr") && name[3]-'1' < 9 {
			at := name[3] - '1'
			l[at], _ = readLevel(s)
		}
	}
}

// readLevel reads a paragraph's properties.
func readLevel(s *xmlscan.Scanner) (l level, start int) {
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "buNone":
			l.bullet = noBullet
		case "buChar", "buBlip":
			l.bullet = plainBullet
		case "buAutoNum":
			l.bullet, start = cmp.Or(string(s.Attr("type")), "arabicPeriod"), s.Int("startAt", 1)
		case "defRPr":
			for l.size = int32(s.Int("sz", 0)); s.Child(depth + 1); {
				l.read(s)
			}
		}
	}
	return l, start
}
