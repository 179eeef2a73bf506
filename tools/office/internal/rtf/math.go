package rtf

import (
	"bytes"
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/equation"
)

var escapeXML = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;")

// readMath reads an equation. RTF spells Office Math's elements as groups whose first word is the
// element's name after an "m", so the groups become that XML again.
func (r *reader) readMath(f *format) {
	display := string(r.value) == "moMathPara"
	s := xmlscan.New(bytes.NewReader(r.appendElement(nil, f, "oMath", 0)), "an equation")
	if s.Root() {
		r.story.add(f, &object{formula: equation.FromOMML(s, r.w), display: display})
	}
	if s.Err() != nil {
		r.w.Omit("damaged equations")
	}
}

// mathValues lists the elements whose text is a value.
const mathValues = " chr begChr endChr sepChr type pos show "

// appendElement appends the rest of the open group as an element.
func (r *reader) appendElement(xml []byte, f *format, name string, depth int) []byte {
	switch {
	case name == "r":
		return append(xml, "<r><t>"+escapeXML.Replace(string(r.substory(f).text))+"</t></r>"...)
	case strings.Contains(mathValues, " "+name+" "):
		return append(xml, "<"+name+` val="`+escapeXML.Replace(r.plain(f))+`"/>`...)
	case depth > equation.MaxDepth:
		r.w.Omit("parts of equations that are nested too deeply")
		r.skipGroup()
		return xml
	}
	xml = append(xml, "<"+name+">"...)
	r.children(func() bool {
		child, isMath := strings.CutPrefix(string(r.value), "m")
		if isMath = isMath && child != "" && !r.numbered; isMath {
			xml = r.appendElement(xml, f, child, depth+1)
		}
		return isMath
	})
	return append(xml, "</"+name+">"...)
}
