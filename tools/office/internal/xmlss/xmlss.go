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
	"github.com/cordon/cordon/tools/office/internal/output"
)

// Namespace is that of the format's elements.
const Namespace = "urn:schemas-microsoft-com:office:spreadsheet"

type workbook struct {
	w      *output.Writer
	grid   *grid.Sheet
	styles map[string]style
	// stale is set unless a spreadsheet program has saved the file, with its formulas calculated.
	stale bool

	value, formula []byte
	runs           []grid.Run
}

// Convert writes the selected sheets of a file in UTF-8.
func Convert(w *output.Writer, text []byte, selection string) error {
	b := &workbook{w: w, grid: grid.New(w), styles: map[string]style{}, stale: true}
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
			b.readStyle(s)
		case "ExcelWorkbook":
			b.stale = false
		case "Uncalced":
			b.stale = true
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
