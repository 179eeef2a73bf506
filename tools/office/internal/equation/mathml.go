package equation

import (
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
)

// FromMathML reads the math element that has just started.
func FromMathML(s *xmlscan.Scanner) string {
	tex, _ := mathML(s, s.Depth())
	return tex
}

// mathML also returns an operator as written, since above a base it may be an accent.
func mathML(s *xmlscan.Scanner, top int) (tex, operator string) {
	name := string(s.Name())
	switch name {
	case "mi", "mn", "mo":
		text := strings.TrimSpace(string(s.AppendText(nil)))
		if name == "mo" {
			operator = text
		}
		return symbols(text, false), operator
	case "mtext", "ms":
		return prose(string(s.AppendText(nil))), ""
	case "mspace":
		return `\ `, ""
	case "annotation", "annotation-xml", "mphantom":
		return "", ""
	}
	attribute := func(key, fallback string) string {
		if value := s.Attr(key); value != nil {
			return string(value)
		}
		return fallback
	}
	opener, separator, closer := attribute("open", "("), attribute("separators", ","), attribute("close", ")")
	var items []string
	for depth := s.Depth(); s.Child(depth) && !tooDeep(s, top); {
		tex, operator = mathML(s, top)
		items = append(items, tex)
	}
	var arg [3]string
	copy(arg[:], items)
	switch name {
	case "mfrac":
		tex = `\frac{` + arg[0] + "}{" + arg[1] + "}"
	case "msqrt":
		tex = root("", join(items...))
	case "mroot":
		tex = root(arg[1], arg[0])
	case "msub", "msubsup", "munderover":
		tex = scripts(arg[0], arg[1], arg[2])
	case "msup":
		tex = scripts(arg[0], "", arg[1])
	case "mover", "munder":
		if tex = stack(arg[0], arg[1], name == "mover"); operator != "" {
			tex = accent(arg[0], operator, name == "mover")
		}
	case "mfenced":
		tex = fenced(opener, separator, closer, items)
	case "mtable":
		tex = environment("matrix", items)
	case "mtr":
		tex = strings.Join(items, " & ")
	default:
		tex = join(items...)
	}
	return tex, ""
}
