package equation

import (
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/output"
)

// FromOMML reads the m:oMath element that has just started. It tells w of what it leaves out.
func FromOMML(s *xmlscan.Scanner, w *output.Writer) string {
	return (&omml{s: s, w: w, top: s.Depth()}).sequence()
}

type omml struct {
	s       *xmlscan.Scanner
	w       *output.Writer
	top     int
	aligned bool
}

func (o *omml) sequence() string {
	var f formula
	for depth := o.s.Depth(); o.s.Child(depth) && !tooDeep(o.s, o.top); {
		switch name := string(o.s.Name()); name {
		case "r":
			f.add(o.run())
		case "del", "moveFrom":
			o.w.Omit("tracked deletions")
		case "ins", "moveTo", "sdt", "sdtContent", "smartTag", "hyperlink", "oMath":
			f.add(o.sequence())
		default:
			if !strings.HasSuffix(name, "Pr") {
				f.add(o.construct(name))
			}
		}
	}
	return string(f.text)
}

func (o *omml) run() string {
	s := o.s
	var text []byte
	var normal, hidden bool
	font := ""
	for depth := s.Depth(); s.Descendant(depth); {
		switch string(s.Name()) {
		case "t":
			text = s.AppendText(text)
		case "del", "rPrChange":
			s.Skip()
		case "nor":
			normal = !opc.False(s.Attr("val"))
		case "vanish":
			hidden = !opc.False(s.Attr("val"))
		case "scr":
			font = alphabets[string(s.Attr("val"))]
		}
	}
	switch {
	case hidden && len(text) > 0 && o.w.OmitHidden("hidden runs"):
		return ""
	case normal:
		return prose(string(text))
	case font != "":
		return font + "{" + symbols(string(text), o.aligned) + "}"
	}
	return symbols(string(text), o.aligned)
}

var alphabets = map[string]string{"double-struck": `\mathbb`, "script": `\mathcal`, "fraktur": `\mathfrak`}

// arguments is what a construct holds: its e or mr children in order, and the rest by name.
type arguments struct {
	items             []string
	named, properties map[string]string
}

func (a *arguments) property(name, fallback string) string {
	if value, ok := a.properties[name]; ok {
		return value
	}
	return fallback
}

func (o *omml) arguments() arguments {
	s := o.s
	a := arguments{named: map[string]string{}, properties: map[string]string{}}
	for depth := s.Depth(); s.Child(depth) && !tooDeep(s, o.top); {
		switch name := string(s.Name()); {
		case strings.HasSuffix(name, "Pr"):
			for s.Child(depth + 1) {
				a.properties[string(s.Name())] = string(s.Attr("val"))
			}
		case name == "e":
			a.items = append(a.items, o.sequence())
		case name == "mr":
			a.items = append(a.items, strings.Join(o.arguments().items, " & "))
		default:
			a.named[name] = o.sequence()
		}
	}
	return a
}

func (o *omml) construct(name string) string {
	outer := o.aligned
	o.aligned = name == "eqArr"
	a := o.arguments()
	o.aligned = outer
	base, sub, sup := join(a.items...), a.named["sub"], a.named["sup"]
	switch name {
	case "f":
		switch num, den := "{"+a.named["num"]+"}", "{"+a.named["den"]+"}"; a.properties["type"] {
		case "lin", "skw":
			return num + "/" + den
		case "noBar":
			return `\genfrac{}{}{0pt}{}` + num + den
		default:
			return `\frac` + num + den
		}
	case "sSub", "sSup", "sSubSup":
		return scripts(base, sub, sup)
	case "sPre":
		return scripts("", sub, sup) + base
	case "rad":
		return root(a.named["deg"], base)
	case "nary":
		return scripts(symbols(a.property("chr", "∫"), false), sub, sup) + "{" + base + "}"
	case "d":
		return fenced(a.property("begChr", "("), a.property("sepChr", "|"), a.property("endChr", ")"), a.items)
	case "func":
		return a.named["fName"] + "{" + base + "}"
	case "limLow", "limUpp":
		return stack(base, a.named["lim"], name == "limUpp")
	case "acc":
		return accent(base, a.property("chr", "\u0302"), true)
	case "groupChr":
		return accent(base, a.property("chr", "⏟"), a.properties["pos"] == "top")
	case "bar":
		if a.properties["pos"] == "top" {
			return `\overline{` + base + "}"
		}
		return `\underline{` + base + "}"
	case "borderBox":
		return `\boxed{` + base + "}"
	case "m":
		return environment("matrix", a.items)
	case "eqArr":
		return environment("aligned", a.items)
	case "phant":
		if opc.False([]byte(a.properties["show"])) && base != "" && o.w.OmitHidden("hidden runs") {
			return ""
		}
	}
	return base
}
