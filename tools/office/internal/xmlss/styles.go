package xmlss

import (
	"cmp"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// namedFormats holds the codes of the number formats that have a name. Other names mean General.
var namedFormats = map[string]string{
	"Fixed": "0.00", "Standard": "#,##0.00", "Percent": "0.00%", "Scientific": "0.00E+00", "Currency": "#,##0.00",
	"Euro Currency": "€#,##0.00", "Yes/No": `"Yes";"Yes";"No"`,
	"True/False": `"True";"True";"False"`, "On/Off": `"On";"On";"Off"`,
	"General Date": "d h:mm", "Long Date": "d", "Medium Date": "d", "Short Date": "d", "Long Time": "h:mm:ss", "Medium Time": "h:mm", "Short Time": "h:mm",
}

// defaultStyle is what other styles build on, and that of a cell with none.
const defaultStyle = "Default"

type style struct {
	format    *numfmt.Format
	ink, fill paint.Color
	cell      *grid.Style
}

// readStyle reads a style, which follows its parent.
func (b *workbook) readStyle(s *xmlscan.Scanner) {
	id, st := string(s.Attr("ID")), b.styles[cmp.Or(string(s.Attr("Parent")), defaultStyle)]
	for depth := s.Depth(); s.Child(depth); {
		switch color := s.Attr("Color"); string(s.Name()) {
		case "NumberFormat":
			code := string(s.Attr("Format"))
			st.format = numfmt.Parse(cmp.Or(namedFormats[code], code))
		case "Font":
			st.ink = paint.Word(color)
		case "Interior":
			switch pattern := string(s.Attr("Pattern")); {
			case pattern == "Solid":
				st.fill = paint.Word(color)
			case pattern == "None" || pattern == "" && color == nil:
				st.fill = paint.Clear
			default:
				st.fill = paint.Unknown
			}
		}
	}
	st.cell = grid.NewStyle(st.format, st.ink, st.fill)
	b.styles[id] = st
}

// style returns the style that an element names, or nil.
func (b *workbook) style(s *xmlscan.Scanner) *grid.Style {
	return b.styles[string(s.Attr("StyleID"))].cell
}

// readRich reads a cell's data, whose parts may be in HTML's Font elements.
func (b *workbook) readRich(s *xmlscan.Scanner, ink paint.Color) {
	for depth := s.Depth(); s.Depth() >= depth; {
		switch s.Next() {
		case xmlscan.EOF:
			return
		case xmlscan.Text:
			b.value = append(b.value, s.Text()...)
		case xmlscan.Start:
			inner := ink
			if s.Is("Font") && (s.Attr("Color") != nil || ink == paint.Inherit) {
				inner = paint.Word(s.Attr("Color"))
			}
			b.runs = append(b.runs, grid.Run{Start: len(b.value), Ink: inner})
			b.readRich(s, inner)
			b.runs = append(b.runs, grid.Run{Start: len(b.value), Ink: ink})
		}
	}
}
