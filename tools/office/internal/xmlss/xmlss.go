// Package xmlss converts Excel 2003's XML spreadsheets, which many programs export under the name .xls.
package xmlss

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/opc"
)

// Namespace is that of the format's elements.
const Namespace = "urn:schemas-microsoft-com:office:spreadsheet"

// namedFormats holds the codes of the number formats that have a name. Other names are of dates,
// which the cells' type tells anyway, or mean General.
var namedFormats = map[string]string{
	"Fixed": "0.00", "Standard": "#,##0.00", "Percent": "0.00%", "Scientific": "0.00E+00", "Currency": "#,##0.00",
	"Euro Currency": "€#,##0.00", "General Number": "General", "Yes/No": `"Yes";"Yes";"No"`,
	"True/False": `"True";"True";"False"`, "On/Off": `"On";"On";"Off"`,
}

type workbook struct {
	w       *doc.Writer
	grid    *grid.Sheet
	formats map[string]*numfmt.Format
	value   []byte
}

// Convert writes the selected sheets of a file in UTF-8.
func Convert(w *doc.Writer, text []byte, selection string) error {
	b := &workbook{w: w, grid: grid.New(w), formats: map[string]*numfmt.Format{}}
	// Whether a sheet shows is told after its cells, so a first pass reads all but those.
	var names []string
	var hidden []bool
	s := xmlscan.New(bytes.NewReader(text), "the file")
	if !s.Root() || !s.Is("Workbook") {
		return sdk.Unrecognized("the file is not an XML spreadsheet")
	}
	for s.Descendant(1) {
		switch string(s.Name()) {
		case "Title":
			w.SetProperty(wire.PropertyTitle, string(s.AppendText(nil)))
		case "Author":
			w.SetProperty(wire.PropertyAuthor, string(s.AppendText(nil)))
		case "Style":
			id := string(s.Attr("ID"))
			for depth := s.Depth(); s.Child(depth); {
				if code := string(s.Attr("Format")); s.Is("NumberFormat") {
					b.formats[id] = numfmt.Parse(cmp.Or(namedFormats[code], code))
				}
			}
		case "Worksheet":
			names, hidden = append(names, string(s.Attr("Name"))), append(hidden, false)
			for depth := s.Depth(); s.Child(depth); {
				for options := s.Is("WorksheetOptions"); options && s.Child(depth+1); {
					if s.Is("Visible") {
						hidden[len(hidden)-1] = bytes.HasSuffix(s.AppendText(nil), []byte("Hidden"))
					}
				}
			}
		}
	}
	selected, err := doc.Select(selection, "sheet", len(names), names)
	if err = cmp.Or(s.Err(), err); err != nil {
		return err
	}
	w.SetProperty(wire.PropertySheets, strconv.Itoa(len(names)))
	s.Reset(bytes.NewReader(text), "the file")
	for i := 0; i < len(names) && s.Descendant(0); {
		if !s.Is("Worksheet") {
			continue
		}
		if i++; selected.Has(i) && (!hidden[i-1] || !w.OmitHidden("hidden sheets")) {
			w.Sheet(i, names[i-1])
			b.writeSheet(s)
		} else {
			s.Skip()
		}
	}
	return s.Err()
}

// writeSheet reads columns, rows and cells, each of which follows the one before unless it has an Index.
func (b *workbook) writeSheet(s *xmlscan.Scanner) {
	row, described := -1, -1
	for depth := s.Depth(); s.Descendant(depth); {
		switch hidden, span := opc.True(s.Attr("Hidden")), max(s.Int("Span", 0), 0); string(s.Name()) {
		case "Column":
			first := s.Int("Index", described+2) - 1
			if described = first + span; hidden {
				b.grid.HideColumns(first, described)
			}
		case "Row":
			if row = s.Int("Index", row+2) - 1; hidden {
				b.grid.HideRow(row)
			}
			for column, within := -1, s.Depth(); s.Child(within); {
				column = b.readCell(s, row, s.Int("Index", column+2)-1)
			}
			row += span
			s.Fail(b.grid.Err())
		}
	}
	s.Fail(b.grid.Write())
}

// readCell returns the last column that the cell covers.
func (b *workbook) readCell(s *xmlscan.Scanner, row, column int) int {
	format, across, down := b.formats[string(s.Attr("StyleID"))], max(s.Int("MergeAcross", 0), 0), s.Int("MergeDown", 0)
	if across > 0 || down > 0 {
		b.grid.Merge(grid.Range{Top: row, Left: column, Bottom: row + down, Right: column + across})
	}
	if url := s.Attr("HRef"); len(url) > 0 && url[0] != '#' {
		b.grid.Link(row, column, string(url))
	}
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("Comment") {
			b.grid.Note(row, column, string(s.Attr("Author")), string(bytes.TrimSpace(s.AppendText(nil))))
		} else if s.Is("Data") {
			kind := string(s.Attr("Type"))
			b.value = s.AppendText(b.value[:0])
			b.add(row, column, kind, format)
		}
	}
	return column + across
}

func (b *workbook) add(row, column int, kind string, format *numfmt.Format) {
	switch kind {
	case "Number":
		if number, err := strconv.ParseFloat(string(b.value), 64); err == nil {
			b.grid.Number(row, column, number, format)
			return
		}
	case "DateTime": // A time alone is on the day before the epoch.
		b.grid.Digits(row, column, numfmt.TidyISO(bytes.TrimPrefix(b.value, []byte("1899-12-31T"))))
		return
	case "Boolean":
		b.value = bytes.ToUpper(strconv.AppendBool(nil, opc.True(b.value)))
	}
	b.grid.Text(row, column, b.value, format)
}
