// Package equation turns Office Math (OMML) and MathML into LaTeX.
package equation

import (
	"strings"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/xmlscan"
)

// MaxDepth bounds the elements around a piece of a formula. Each level copies the text within it.
const MaxDepth = 128

func tooDeep(s *xmlscan.Scanner, top int) bool {
	if s.Depth()-top <= MaxDepth {
		return false
	}
	s.Fail(sdk.LimitExceeded("an equation has more than %d levels of nesting, the fixed limit; simplify it", MaxDepth))
	return true
}

// pairs reads a list of words that are each a character and the name of its command.
func pairs(list string) map[rune]string {
	commands := map[rune]string{}
	for word := range strings.FieldsSeq(list) {
		r, size := utf8.DecodeRuneInString(word)
		commands[r] = `\` + word[size:]
	}
	return commands
}

var (
	commands = pairs(`αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa λlambda
		μmu µmu νnu ξxi πpi ϖvarpi ρrho ϱvarrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega
		ΓGamma ΔDelta ∆Delta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega
		±pm ∓mp ×times ÷div ·cdot ⋅cdot ∙cdot ∘circ ∗ast ⊕oplus ⊗otimes ∩cap ∪cup ∧wedge ∨vee ¬neg ∖setminus
		≤leq ≥geq ≠neq ≈approx ≡equiv ∼sim ≃simeq ≅cong ∝propto ≪ll ≫gg ∈in ∉notin ∋ni ⊂subset ⊃supset ⊆subseteq
		⊇supseteq ⊥perp ∥parallel ∣mid →rightarrow ←leftarrow ↔leftrightarrow ⇒Rightarrow ⇐Leftarrow
		⇔Leftrightarrow ↦mapsto ↑uparrow ↓downarrow ∞infty ∂partial ∇nabla ∀forall ∃exists ∅emptyset ∠angle
		ℏhbar ℓell ℵaleph …ldots ⋯cdots ⋮vdots ⋱ddots ∴therefore ∵because √surd
		∑sum ∏prod ∐coprod ∫int ∬iint ∭iiint ∮oint ⋃bigcup ⋂bigcap ⋁bigvee ⋀bigwedge ⨁bigoplus ⨂bigotimes
		⟨langle ⟩rangle 〈langle 〉rangle ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil ‖Vert ℝmathbb{R} ℕmathbb{N} ℤmathbb{Z}
		ℚmathbb{Q} ℂmathbb{C} {{ }} %% && ## __ $$ \backslash ~sim ^hat{}`)
	accents = pairs("\u0300grave \u0301acute \u0302hat \u0303tilde \u0304bar \u0305bar \u0306breve \u0307dot \u0308ddot " +
		"\u030Ccheck \u20D7vec \u20D6overleftarrow \u20E1overleftrightarrow \u20DBdddot ^hat ˆhat ~tilde ˜tilde " +
		"¯bar ‾bar ˙dot ¨ddot →vec ⏞overbrace ⏟underbrace _underline")
	inText = strings.NewReplacer(`\`, `\textbackslash{}`, "{", `\{`, "}", `\}`, "%", `\%`, "&", `\&`, "#", `\#`,
		"_", `\_`, "$", `\$`, "^", `\^{}`, "~", `\~{}`)
)

const functions = " arccos arcsin arctan arg cos cosh cot coth csc deg det dim exp gcd inf ker lg lim ln log " +
	"max min sec sin sinh sup tan tanh "

// formula builds LaTeX, with a space only where a command would run into a letter.
type formula struct {
	text    []byte
	command bool
}

func (f *formula) add(tex string) {
	if tex == "" {
		return
	}
	if f.command && (letter(tex[0]) || tex[0] >= utf8.RuneSelf) {
		f.text = append(f.text, ' ')
	}
	f.text = append(f.text, tex...)
	i := len(tex)
	for i > 0 && letter(tex[i-1]) {
		i--
	}
	f.command = i > 0 && i < len(tex) && tex[i-1] == '\\'
}

func letter(c byte) bool { return (c|0x20)-'a' < 26 }

func join(pieces ...string) string {
	var f formula
	for _, piece := range pieces {
		f.add(piece)
	}
	return string(f.text)
}

// symbols spells text in math mode. With aligned set, "&" is an alignment point.
func symbols(text string, aligned bool) string {
	if len(text) > 1 && !strings.Contains(text, " ") && strings.Contains(functions, " "+text+" ") {
		return `\` + text
	}
	var f formula
	for _, r := range text {
		switch command := commands[r]; {
		case r == '&' && aligned:
			f.add("&")
		case command != "":
			f.add(command)
		case r == '−':
			f.add("-")
		case r == '′':
			f.add("'")
		case r < '\u2061' || r > '\u2064': // Those between are invisible operators.
			f.add(string(r))
		}
	}
	return string(f.text)
}

func prose(text string) string {
	if text == "" {
		return ""
	}
	return `\text{` + inText.Replace(text) + "}"
}

// scripts attaches a subscript and a superscript, either of which may be empty.
func scripts(base, sub, sup string) string {
	if base == "" || strings.ContainsAny(base, "_^") && !strings.HasPrefix(base, `\underbrace`) {
		base = "{" + base + "}"
	}
	if sub != "" {
		base += "_{" + sub + "}"
	}
	if sup != "" {
		base += "^{" + sup + "}"
	}
	return base
}

// stack puts mark over or under base: as an accent, as an operator's limit, or else stacked.
func stack(base, mark string, over bool) string {
	name := strings.TrimPrefix(base, `\`)
	limits := name != base && strings.Contains(" lim max min sup inf sum prod int bigcup bigcap ", " "+name+" ")
	switch {
	case limits && over:
		return scripts(base, "", mark)
	case limits:
		return scripts(base, mark, "")
	case over:
		return `\overset{` + mark + "}{" + base + "}"
	}
	return `\underset{` + mark + "}{" + base + "}"
}

func accent(base, mark string, over bool) string {
	if r, size := utf8.DecodeRuneInString(mark); size == len(mark) && accents[r] != "" && (over || r == '⏟' || r == '_') {
		return accents[r] + "{" + base + "}"
	}
	return stack(base, symbols(mark, false), over)
}

func root(degree, base string) string {
	if degree != "" {
		degree = "[" + degree + "]"
	}
	return `\sqrt` + degree + "{" + base + "}"
}

func fenced(opener, separator, closer string, items []string) string {
	side := func(command, mark string) string {
		if mark == "" {
			return command + "."
		}
		return command + symbols(mark, false)
	}
	pieces := []string{side(`\left`, opener)}
	for i, item := range items {
		if i > 0 {
			pieces = append(pieces, symbols(separator, false))
		}
		pieces = append(pieces, item)
	}
	return join(append(pieces, side(`\right`, closer))...)
}

func environment(name string, rows []string) string {
	return `\begin{` + name + "}" + strings.Join(rows, ` \\ `) + `\end{` + name + "}"
}
