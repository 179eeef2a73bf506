package docx

import (
	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/field"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/opc"
)

// openField is a field between its begin and end marks, which may lie paragraphs apart.
type openField struct {
	instruction []byte
	// showing is set in the field's result, unless that lies in an outer field's instruction.
	showing bool
	link    string
}

func (c *converter) inInstruction() bool {
	return len(c.fields) > 0 && !c.fields[len(c.fields)-1].showing
}

// target returns where the text at this point links to.
func (c *converter) target() string {
	if c.link == "" && len(c.fields) > 0 {
		return c.fields[len(c.fields)-1].link
	}
	return c.link
}

func (c *converter) fieldTarget(instruction []byte) string {
	url, linksFile := field.Parse(instruction)
	if linksFile {
		c.w.Omit("linked files")
	}
	return url
}

func (c *converter) fieldMark(s *xmlscan.Scanner, format look.Layer) {
	last := len(c.fields) - 1
	switch kind := string(s.Attr("fldCharType")); {
	case kind == "begin":
		if len(c.fields) == xmlscan.MaxDepth {
			s.Fail(sdk.LimitExceeded("the document has more than %d levels of fields, the fixed limit; simplify it", xmlscan.MaxDepth))
		}
		c.text([]byte(formValue(s)), format)
		c.fields = append(c.fields, openField{link: c.target()})
	case kind == "separate" && last >= 0:
		f := &c.fields[last]
		f.showing = last == 0 || c.fields[last-1].showing
		if link := c.fieldTarget(f.instruction); link != "" {
			f.link = link
		}
	case kind == "end" && last >= 0:
		c.fields = c.fields[:last]
	}
}

// formValue returns the state of a legacy check box or drop-down list, which have no result text.
func formValue(s *xmlscan.Scanner) string {
	var entries []string
	var box bool
	chosen := 0
	for depth := s.Depth(); s.Descendant(depth); {
		switch string(s.Name()) {
		case "checkBox":
			box = true
		case "default", "checked", "result":
			if chosen = s.Int("val", 1); opc.False(s.Attr("val")) {
				chosen = 0
			}
		case "listEntry":
			entries = append(entries, string(s.Attr("val")))
		}
	}
	if box {
		entries = []string{"☐", "☒"}
	}
	if chosen < 0 || chosen >= len(entries) {
		return ""
	}
	return entries[chosen]
}
