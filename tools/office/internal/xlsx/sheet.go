package xlsx

import (
	"bytes"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

func (b *workbook) writeSheet(name string) {
	if name == "" { // Old macro modules are listed as sheets with no part.
		b.w.Omit("sheets with no content in the file")
		return
	}
	part := b.pkg.Part(name)
	b.grid.Stale, b.array = b.stale, grid.Range{Bottom: -1}
	b.pkg.Read(name, func(s *xmlscan.Scanner) { b.readSheet(s, part) })
	drawing := part.Related("drawing")
	for _, link := range part.Links {
		if (link.Kind == "table" || link.Kind == "pivotTable") && (b.grid.Doubts() || drawing != "") {
			b.pkg.ReadOptional(link.Part, b.readTable)
		}
	}
	scene := paint.Scene{Page: paint.Unknown}
	if !b.filled && b.grid.Bare() {
		scene.Page = paint.White
	}
	threads := part.Related("threadedComment")
	b.pkg.ReadOptional(part.Related("comments"), func(s *xmlscan.Scanner) { b.readNotes(s, threads != "") })
	b.pkg.ReadOptional(threads, b.readThreads)
	b.pkg.Fail(b.grid.Write())

	b.pkg.ReadOptional(drawing, func(s *xmlscan.Scanner) {
		reader := drawingml.Reader{W: b.w, Package: b.pkg, Part: b.pkg.Part(drawing), ChartTitlesOnly: true}
		shapes := reader.ReadShapes(s)
		canvas := drawingml.Canvas{Palette: drawingml.Palette{Theme: b.theme}, Scene: scene}
		canvas.Draw(shapes)
		reader.WriteShapes(shapes)
	})
}

func (b *workbook) readSheet(s *xmlscan.Scanner, part *opc.Part) {
	filtered := false
	for s.Child(1) {
		switch string(s.Name()) {
		case "cols":
			for s.Child(2) {
				b.grid.Columns(grid.Lines{
					First: s.Int("min", 0) - 1, Last: s.Int("max", 0) - 1, Level: s.Int("outlineLevel", 0),
					Hidden: opc.True(s.Attr("hidden")) || string(s.Attr("width")) == "0" && opc.True(s.Attr("customWidth")),
				})
			}
		case "sheetPr":
			filtered = opc.True(s.Attr("filterMode"))
		case "autoFilter":
			b.readFilter(s, filtered)
			filtered = false
		case "sheetCalcPr":
			b.grid.Stale = b.grid.Stale || opc.True(s.Attr("fullCalcOnLoad"))
		case "conditionalFormatting":
			b.paint(s.Attr("sqref"))
		case "extLst":
			for inRule := false; s.Descendant(2); {
				if inRule = inRule || s.Is("conditionalFormatting"); inRule && s.Is("sqref") {
					b.paint(s.AppendText(nil))
					inRule = false
				}
			}
		case "picture":
			b.grid.Picture()
		case "sheetData":
			for row := -1; s.Child(2); {
				row = b.readRow(s, row+1)
				s.Fail(b.grid.Err())
			}
		case "mergeCells":
			for s.Child(2) {
				b.grid.Merge(grid.ParseRange(s.Attr("ref")))
			}
		case "hyperlinks":
			for s.Child(2) {
				url, cells := part.Link(s, "id").URL, grid.ParseRange(s.Attr("ref"))
				if location := s.Attr("location"); url != "" && len(location) > 0 {
					url += "#" + string(location)
				}
				b.grid.Link(cells.Top, cells.Left, url)
			}
		case "headerFooter":
			if len(bytes.TrimSpace(s.AppendText(nil))) > 0 {
				b.w.Omit("print headers and footers")
			}
		case "oleObjects", "controls":
			b.w.Omit("embedded objects")
		}
	}
	if filtered { // An advanced filter has no buttons, and so no range here.
		b.grid.Filter(0, grid.MaxRows)
	}
}

// readRow returns the row's index. Rows and cells that give no position follow the ones before.
func (b *workbook) readRow(s *xmlscan.Scanner, next int) int {
	row := max(s.Int("r", next+1)-1, 0)
	lines := grid.Lines{First: row, Last: row}
	for i := range s.NumAttrs() {
		switch _, name, value := s.AttrAt(i); string(name) {
		case "hidden":
			lines.Hidden = lines.Hidden || opc.True(value)
		case "ht":
			lines.Hidden = lines.Hidden || string(value) == "0" && opc.True(s.Attr("customHeight"))
		case "outlineLevel":
			lines.Level = index(value)
		}
	}
	b.grid.Rows(lines)
	for column := -1; s.Child(3); {
		if s.Is("c") {
			row, column = b.readCell(s, row, column+1)
		}
	}
	return row
}

// readFilter reads the autoFilter of a sheet or a table. One with no criteria is only its buttons.
func (b *workbook) readFilter(s *xmlscan.Scanner, atWork bool) {
	cells := grid.ParseRange(s.Attr("ref"))
	for depth := s.Depth(); !atWork && s.Child(depth); {
		atWork = s.Is("filterColumn") && s.Child(depth+1)
	}
	if atWork {
		b.grid.FilterBelow(cells)
	}
}

func (b *workbook) paint(ranges []byte) {
	for name := range bytes.FieldsSeq(ranges) {
		b.grid.Paint(grid.ParseRange(name))
	}
}

// readTable reads a table or a pivot table for its filter and its style.
func (b *workbook) readTable(s *xmlscan.Scanner) {
	cells := grid.ParseRange(s.Attr("ref"))
	for s.Child(1) {
		switch string(s.Name()) {
		case "autoFilter":
			b.readFilter(s, false)
		case "tableStyleInfo":
			if len(s.Attr("name")) > 0 {
				b.grid.Paint(cells)
			}
		case "location": // A pivot table's report filters lie above it.
			cells = grid.ParseRange(s.Attr("ref"))
			cells.Top = 0
			b.grid.Paint(cells)
			return
		}
	}
}

// readNotes reads a sheet's notes. A threaded comment has a stand-in among them, for older readers.
func (b *workbook) readNotes(s *xmlscan.Scanner, threaded bool) {
	var authors [][]byte
	for s.Descendant(1) {
		if s.Is("author") {
			authors = append(authors, s.AppendText(nil))
		} else if s.Is("comment") {
			var author []byte
			if i := s.Int("authorId", -1); i >= 0 && i < len(authors) {
				author = authors[i]
			}
			if cells := grid.ParseRange(s.Attr("ref")); !threaded || !bytes.HasPrefix(author, []byte("tc=")) {
				text, _ := b.appendString(nil, s)
				b.grid.Note(cells.Top, cells.Left, string(author), string(text))
			}
		}
	}
}

func (b *workbook) readThreads(s *xmlscan.Scanner) {
	if b.people == nil {
		b.people = map[string]string{}
		b.pkg.ReadOptional(b.part.Related("person"), func(s *xmlscan.Scanner) {
			for s.Child(1) {
				b.people[string(s.Attr("id"))] = string(s.Attr("displayName"))
			}
		})
	}
	for s.Child(1) {
		cells, author := grid.ParseRange(s.Attr("ref")), b.people[string(s.Attr("personId"))]
		if s.Child(2) && s.Is("text") {
			b.grid.Note(cells.Top, cells.Left, author, string(s.AppendText(nil)))
		}
	}
}
