package xlsx

import (
	"bytes"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/opc"
)

func (b *workbook) writeSheet(name string) {
	if name == "" { // Old macro modules are listed as sheets with no part.
		b.w.Omit("sheets with no content in the file")
		return
	}
	part := b.pkg.Part(name)
	b.pkg.Read(name, func(s *xmlscan.Scanner) { b.readSheet(s, part) })
	threads := part.Related("threadedComment")
	b.pkg.ReadOptional(part.Related("comments"), func(s *xmlscan.Scanner) { b.readNotes(s, threads != "") })
	b.pkg.ReadOptional(threads, b.readThreads)
	b.pkg.Fail(b.grid.Write())

	drawing := part.Related("drawing")
	b.pkg.ReadOptional(drawing, func(s *xmlscan.Scanner) {
		reader := drawingml.Reader{W: b.w, Package: b.pkg, Part: b.pkg.Part(drawing), ChartTitlesOnly: true}
		reader.WriteShapes(reader.ReadShapes(s))
	})
}

func (b *workbook) readSheet(s *xmlscan.Scanner, part *opc.Part) {
	for s.Child(1) {
		switch string(s.Name()) {
		case "cols":
			for s.Child(2) {
				if opc.True(s.Attr("hidden")) || string(s.Attr("width")) == "0" && opc.True(s.Attr("customWidth")) {
					b.grid.HideColumns(s.Int("min", 0)-1, s.Int("max", 0)-1)
				}
			}
		case "sheetData":
			for row := -1; s.Child(2); {
				row = b.readRow(s, row+1)
				s.Fail(b.grid.Err())
			}
		case "mergeCells":
			for s.Child(2) {
				b.grid.Merge(parseRange(s.Attr("ref")))
			}
		case "hyperlinks":
			for s.Child(2) {
				url, cells := part.Link(s, "id").URL, parseRange(s.Attr("ref"))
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
}

// readRow returns the row's index. Rows and cells that give no position follow the ones before.
func (b *workbook) readRow(s *xmlscan.Scanner, next int) int {
	row := max(s.Int("r", next+1)-1, 0)
	if s.NumAttrs() > 1 && (opc.True(s.Attr("hidden")) || string(s.Attr("ht")) == "0" && opc.True(s.Attr("customHeight"))) {
		b.grid.HideRow(row)
	}
	for column := -1; s.Child(3); {
		if s.Is("c") {
			row, column = b.readCell(s, row, column+1)
		}
	}
	return row
}

// parseAddress reads a cell's name, such as "B7". What it lacks is -1.
func parseAddress(name []byte) (row, column int) {
	for _, c := range name {
		if c-'0' <= 9 {
			row = min(row*10+int(c-'0'), 1e9)
		} else if letter := (c | 0x20) - 'a'; letter < 26 {
			column = min(column*26+int(letter)+1, 1e9)
		}
	}
	return row - 1, column - 1
}

func parseRange(name []byte) (r grid.Range) {
	first, last, found := bytes.Cut(name, []byte(":"))
	if r.Top, r.Left = parseAddress(first); !found {
		last = first
	}
	r.Bottom, r.Right = parseAddress(last)
	return r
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
			if cells := parseRange(s.Attr("ref")); !threaded || !bytes.HasPrefix(author, []byte("tc=")) {
				b.grid.Note(cells.Top, cells.Left, string(author), string(appendString(nil, s)))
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
		cells, author := parseRange(s.Attr("ref")), b.people[string(s.Attr("personId"))]
		if s.Child(2) && s.Is("text") {
			b.grid.Note(cells.Top, cells.Left, author, string(s.AppendText(nil)))
		}
	}
}
