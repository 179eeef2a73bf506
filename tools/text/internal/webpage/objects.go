package webpage

import (
	"bytes"
	"strings"
)

// object describes an element that is not simply text or blocks.
func (r *renderer) object(i int32, role role) {
	switch role {
	case image:
		r.image(i)
	case input:
		r.input(i)
	case choice:
		r.choice(i)
	case math:
		r.math(i)
	case vector:
		outer, inLine := r.inVector, r.inLine
		r.inVector, r.inLine = true, false
		if !inLine {
			r.children(i)
		}
		r.inVector, r.inLine = outer, inLine
	case ruby:
		r.literal("(")
		r.children(i)
		r.literal(")")
	case quoted:
		r.literal("“")
		r.children(i)
		r.literal("”")
	case embedded:
		r.embedded(i)
	}
}

// embedded hands on a frame's own document, and marks a file that the page holds as data. Anything
// else is only linked to.
func (r *renderer) embedded(i int32) {
	address := r.attribute(i, "src")
	if address == nil {
		address = r.attribute(i, "data")
	}
	switch page := r.attribute(i, "srcdoc"); {
	case !isBlank(page):
		r.w.Attach("frame.html", append([]byte("\uFEFF"), page...))
	case bytes.HasPrefix(address, []byte("data:")):
		r.w.Unread("an embedded file", "the page holds it as a data: address; save it as a file of its own")
	default:
		r.w.Omit("frames, media and embedded objects")
		return
	}
	r.spaced = true
}

func (r *renderer) image(i int32) {
	alt := r.attribute(i, "alt")
	switch {
	case alt != nil && isBlank(alt): // An empty description says that the picture is decoration.
	case r.look.invisible || r.number(i, "width", 2) < 2 && r.number(i, "height", 2) < 2:
		if alt != nil && r.w.OmitHidden("hidden elements") {
			return
		}
		fallthrough
	case !r.inCode:
		if alt == nil {
			alt = r.attribute(i, "title")
		}
		src := r.attribute(i, "src")
		if r.onlyWebLinks && !bytes.HasPrefix(src, []byte("http")) || bytes.HasPrefix(src, []byte("cid:")) {
			src = nil
		}
		r.w.Image(string(alt), string(src))
		r.spaced = r.spaced && len(alt) == 0
	}
}

func (r *renderer) input(i int32) {
	value := r.attribute(i, "value")
	switch kind := strings.ToLower(string(r.attribute(i, "type"))); kind {
	case "checkbox", "radio":
		if r.attribute(i, "checked") != nil {
			r.literal(" [x] ")
		} else {
			r.literal(" [ ] ")
		}
	case "hidden", "password":
		if !isBlank(value) && r.w.OmitHidden("hidden form fields") {
			return
		}
		fallthrough
	default:
		r.literal(" " + string(value) + " ")
	}
}

// choice writes the options of a list that are selected, or else the first, which is the one that shows.
func (r *renderer) choice(list int32) {
	var shown []int32
	chosen := false
	for i := list + 1; i < r.nodes[list].after; i++ {
		if r.nodes[i].tag != optionTag {
			continue
		}
		selected := r.attribute(i, "selected") != nil
		if selected && !chosen {
			chosen = true
			for range shown {
				r.w.Omit("options that are not selected")
			}
			shown = shown[:0]
		}
		if selected || len(shown) == 0 {
			shown = append(shown, i)
		} else {
			r.w.Omit("options that are not selected")
		}
	}
	for _, i := range shown {
		r.literal(" ")
		r.node(i)
		r.literal(" ")
	}
}

func (r *renderer) math(i int32) {
	if r.look.hides && r.w.OmitHidden("hidden elements") {
		return
	}
	tex := string(r.attribute(i, "alttext"))
	for j := i + 1; j < r.nodes[i].after; j++ {
		if r.nodes[j].tag == unknownTag && equalFold(r.name(j), "annotation") && containsFold(r.attribute(j, "encoding"), "x-tex") {
			tex = string(r.text(j))
			break
		}
	}
	if tex == "" {
		tex = r.latex(i)
	}
	switch {
	case r.inCode:
		r.literal(tex)
	case equalFold(r.attribute(i, "display"), "block") && !r.inLine:
		r.w.DisplayMath(tex)
		r.spaced = true
	default:
		r.w.Math(tex)
		r.spaced = false
	}
}

// mathForms holds LaTeX for MathML's layouts, with a digit for each child.
var mathForms = map[string]string{
	"mfrac": `\frac{0}{1}`, "msup": "{0}^{1}", "msub": "{0}_{1}", "msubsup": "{0}_{1}^{2}", "mroot": `\sqrt[1]{0}`,
	"mover": `\overset{1}{0}`, "munder": `\underset{1}{0}`, "munderover": "{0}_{1}^{2}",
}

var texSpecials = strings.NewReplacer("{", `\{`, "}", `\}`, "%", `\%`, "#", `\#`, "&", `\&`, "_", `\_`, `\`, `\backslash `, "\u2061", "", "\u2062", "")

func (r *renderer) latex(i int32) string {
	if n := &r.nodes[i]; n.tag == textTag {
		return texSpecials.Replace(string(bytes.TrimSpace(r.text(i))))
	}
	var parts []string
	for child := i + 1; child < r.nodes[i].after; child = r.nodes[child].after {
		if part := r.latex(child); part != "" || r.nodes[child].tag != textTag {
			parts = append(parts, part)
		}
	}
	name := strings.ToLower(string(r.name(i)))
	if form, ok := mathForms[name]; ok {
		parts = append(parts, "", "", "")
		return strings.NewReplacer("0", parts[0], "1", parts[1], "2", parts[2]).Replace(form)
	}
	switch all := strings.Join(parts, ""); name {
	case "annotation", "annotation-xml", "mphantom", "script", "style":
		return ""
	case "msqrt":
		return `\sqrt{` + all + "}"
	case "mtext":
		return `\text{` + all + "}"
	case "mfenced":
		return "(" + strings.Join(parts, ",") + ")"
	case "mtable":
		return `\begin{matrix}` + strings.Join(parts, ` \\ `) + `\end{matrix}`
	case "mtr":
		return strings.Join(parts, " & ")
	default:
		return all
	}
}
