// Package xlsx converts SpreadsheetML workbooks.
package xlsx

import (
	"bytes"
	"strconv"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

type workbook struct {
	w    *output.Writer
	pkg  *opc.Package
	part *opc.Part
	grid *grid.Sheet

	strings grid.Strings
	styles  []*grid.Style
	theme   *drawingml.Theme
	palette paint.Palette
	// filled is set if any cell style has a fill.
	filled bool
	people map[string]string
	calculation

	// array is the range of the sheet's latest array formula.
	array          grid.Range
	value, formula []byte
}

// calculation is what a workbook says of its formulas' results.
type calculation struct {
	// stated is set if it says anything, as every spreadsheet program does.
	stated bool
	// stale is set if the results are yet to be calculated.
	stale bool
	// byHand is set for XlsxWriter and its kin, which never calculate. They save the result that their
	// caller gives for a formula, or else 0, so one result says nothing of the next.
	byHand bool
}

func readCalculation(s *xmlscan.Scanner) calculation {
	const excel2007 = 124519 // Those libraries all give this version's number.
	stale := opc.True(s.Attr("fullCalcOnLoad")) || opc.False(s.Attr("calcOnSave")) || opc.False(s.Attr("calcCompleted"))
	return calculation{stated: true, stale: stale, byHand: stale && s.Int("calcId", 0) == excel2007}
}

type sheetEntry struct {
	part   string
	hidden bool
}

// Convert writes the selected sheets of the workbook in part, at whose root element s stands.
// Errors go to s and pkg.
func Convert(w *output.Writer, pkg *opc.Package, part *opc.Part, s *xmlscan.Scanner, selection string) {
	b := &workbook{w: w, pkg: pkg, part: part, grid: grid.New(w), theme: drawingml.NewTheme(pkg, part)}
	var names []string
	var sheets []sheetEntry
	for s.Child(1) {
		switch string(s.Name()) {
		case "workbookPr":
			b.grid.From1904 = b.grid.From1904 || opc.True(s.Attr("date1904"))
		case "calcPr":
			b.calculation = readCalculation(s)
		case "sheets":
			for s.Child(2) {
				state := string(s.Attr("state"))
				names = append(names, string(unescape(bytes.Clone(s.Attr("name")))))
				sheets = append(sheets, sheetEntry{part.Link(s, "id").Part, state == "hidden" || state == "veryHidden"})
			}
		}
	}
	pkg.Fail(s.Err())
	w.SetProperty(wire.PropertySheets, strconv.Itoa(len(sheets)))
	selected, err := doc.Select(selection, "sheet", len(names), names)
	pkg.Fail(err)
	pkg.ReadOptional(part.Related("styles"), b.readStyles)
	if name := part.Related("sharedStrings"); pkg.Has(name) {
		pkg.Read(name, b.readStrings)
	}
	for i, sheet := range sheets {
		if selected.Has(i+1) && (!sheet.hidden || !w.OmitHidden("hidden sheets")) {
			w.Sheet(i+1, names[i])
			b.writeSheet(sheet.part)
		}
	}
}
