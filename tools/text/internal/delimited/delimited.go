// Package delimited converts CSV, TSV and their kin to a table. It holds one chunk of the file at a time.
package delimited

import (
	"bytes"
	"fmt"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// maxCells keeps one cell more than a table does, so that the writer marks the rest.
const maxCells = doc.MaxColumns

// Convert writes the file as a table, below its title if it has one.
func Convert(f *source.File) error {
	encoding := charset.DetectFile(f, f.Size())
	f.NoteEncoding(encoding)
	stream := encoding.Stream(f, f.Size())
	buffer := stream.Append(nil)

	text := buffer
	var l layout
	if separator, size := declared(text); size > 0 {
		text = text[size:]
		l = measure(dialect{separator: separator}, text, stream.Done())
	} else {
		l = sniff(text, stream.Done(), f.Extension)
	}
	if f.Format = "csv"; l.separator == '\t' {
		f.Format = "tsv"
	}

	s, titles := newSplitter(l.dialect), l.titleRows()
	if titles == 0 {
		f.Out.BeginTable(0)
	}
	firstUnclosed := 0
	for record := 1; len(text) > 0 || !stream.Done(); {
		n := s.next(text, stream.Done())
		if n == 0 {
			// Doubling keeps the work linear when one record is longer than a chunk.
			buffer = append(buffer[:0], text...)
			for want := 2 * len(buffer); len(buffer) <= want && !stream.Done(); {
				before := stream.Offset() >> 23
				if buffer = stream.Append(buffer); stream.Offset()>>23 > before {
					f.Call.Progress(int(stream.Offset()), int(f.Size()), "bytes")
				}
			}
			text = buffer
			continue
		}
		if titles == 0 {
			f.Out.TextRow(s.cells)
		} else if title := bytes.Trim(bytes.Join(s.cells, []byte{l.separator}), separators+" "); len(title) > 0 {
			f.Out.Paragraph()
			f.Out.Bytes(title)
			if titles--; titles == 0 {
				f.Out.BeginTable(0)
			}
		}
		if s.unclosed > 0 && firstUnclosed == 0 {
			firstUnclosed = record
		}
		text = text[n:]
		record++
	}
	f.Out.EndTable()
	if firstUnclosed > 0 {
		f.Call.Warn(fmt.Sprintf("a quote in row %d is never closed, and was kept as text; the file may be truncated", firstUnclosed))
	} else if s.stray > 0 && l.separator != '\t' {
		f.Call.Warn(fmt.Sprintf("quotes that do not enclose a whole value were kept as text (%d); check the columns of those rows", s.stray))
	}
	return nil
}
