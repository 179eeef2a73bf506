// Package xlsx converts SpreadsheetML workbooks.
package xlsx

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/opc"
)

type workbook struct {
	w    *doc.Writer
	pkg  *opc.Package
	part *opc.Part
	grid *grid.Sheet

	strings grid.Strings
	// formats holds the number format of each cell style.
	formats []*numfmt.Format
	people  map[string]string
	// stale is set when the workbook asks for its formulas to be calculated as it opens.
	stale bool

	value, formula []byte
}

type sheetEntry struct {
	part   string
	hidden bool
}

// Convert writes the selected sheets of the workbook in part, at whose root element s stands.
// Errors go to s and pkg.
func Convert(w *doc.Writer, pkg *opc.Package, part *opc.Part, s *xmlscan.Scanner, selection string) {
	b := &workbook{w: w, pkg: pkg, part: part, grid: grid.New(w)}
	var names []string
	var sheets []sheetEntry
	for s.Child(1) {
		switch string(s.Name()) {
		case "workbookPr":
			b.grid.From1904 = b.grid.From1904 || opc.True(s.Attr("date1904"))
		case "calcPr":
			b.stale = opc.True(s.Attr("fullCalcOnLoad"))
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
	if name := part.Related("sharedStrings"); pkg.Has(name) {
		pkg.Read(name, b.readStrings)
	}
	pkg.ReadOptional(part.Related("styles"), b.readStyles)
	for i, sheet := range sheets {
		if selected.Has(i+1) && (!sheet.hidden || !w.OmitHidden("hidden sheets")) {
			w.Sheet(i+1, names[i])
			b.writeSheet(sheet.part)
		}
	}
}

func (b *workbook) readStrings(s *xmlscan.Scanner) {
	for s.Child(1) {
		b.strings.Add(appendString(b.strings.Text, s))
	}
}

// appendString appends the text of a string item, without its formatting or phonetic guide.
func appendString(dst []byte, s *xmlscan.Scanner) []byte {
	start := len(dst)
	for depth := s.Depth(); s.Descendant(depth); {
		if s.Is("t") {
			dst = s.AppendText(dst)
		} else if s.Is("rPh") {
			s.Skip()
		}
	}
	return dst[:start+len(unescape(dst[start:]))]
}

// unescape decodes in place the _xHHHH_ escapes of characters that XML cannot hold.
func unescape(text []byte) []byte {
	first := bytes.IndexByte(text, '_')
	if first < 0 {
		return text
	}
	out := text[:first]
	for rest := text[first:]; len(rest) > 0; {
		r := escaped(rest)
		if r < 0 {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		if rest = rest[len("_x0000_"):]; utf16.IsSurrogate(r) && escaped(rest) >= 0xDC00 {
			r, rest = utf16.DecodeRune(r, escaped(rest)), rest[len("_x0000_"):]
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}

func escaped(text []byte) rune {
	if len(text) >= len("_x0000_") && text[0] == '_' && text[1] == 'x' && text[6] == '_' {
		if code, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(code)
		}
	}
	return -1
}

func (b *workbook) readStyles(s *xmlscan.Scanner) {
	var table numfmt.Table
	for s.Child(1) {
		if s.Is("numFmts") {
			for s.Child(2) {
				table.Define(s.Int("numFmtId", -1), string(s.Attr("formatCode")))
			}
		} else if s.Is("cellXfs") {
			for s.Child(2) {
				b.formats = append(b.formats, table.Get(s.Int("numFmtId", 0)))
			}
			return
		}
	}
}
