package main

import (
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/pdf/internal/layout"
	"github.com/cordon/cordon/tools/pdf/internal/page"
)

func writePage(w *doc.Writer, p *layout.Page) {
	w.Page(p.Number)
	for _, mark := range p.Bookmarks {
		w.Bookmark(min(mark.Level, 6), mark.Title)
	}
	for i := range p.Blocks {
		switch b := &p.Blocks[i]; b.Kind {
		case layout.Paragraph:
			w.Paragraph()
			writeText(w, b.Text, p.URLs)
		case layout.Heading:
			w.Heading(b.Level)
			writeText(w, b.Text, p.URLs)
		case layout.Item:
			w.ListItem(b.Level, b.Label)
			writeText(w, b.Text, p.URLs)
		case layout.Code:
			w.CodeBlock("", []byte(b.Text))
		case layout.Footnote:
			w.BeginFootnote(b.Label)
			writeText(w, b.Text, p.URLs)
			w.EndFootnote()
		case layout.Table:
			w.BeginTable(0)
			for _, row := range b.Rows {
				w.Row()
				for _, cell := range row {
					w.Cell(cell.Columns, 1)
					writeText(w, cell.Text, p.URLs)
				}
			}
			w.EndTable()
		}
	}
}

func writeText(w *doc.Writer, text layout.Text, urls []string) {
	if text.IsPlain() {
		w.Text(string(text))
		return
	}
	for span := range text.Spans() {
		if span.Note {
			w.FootnoteRef(span.Text)
			continue
		}
		if span.Link > 0 {
			w.SetLink(urls[span.Link-1])
		}
		if span.Superscript && !readsLevel(span.Text) {
			w.SetStyle(doc.Superscript)
		}
		w.Text(span.Text)
		w.SetLink("")
		w.SetStyle(0)
	}
}

// readsLevel reports whether raised text means the same on the baseline, as the end of "2nd" does.
func readsLevel(text string) bool {
	switch text {
	case "st", "nd", "rd", "th", "er", "TM":
		return true
	}
	return strings.Trim(text, " ®™©°*∗†‡′'’\"”") == ""
}

func writeComments(w *doc.Writer, comments []page.Comment) {
	for _, c := range comments {
		w.BeginQuote()
		if w.Text("Comment"); c.Author != "" {
			w.Text(" by " + c.Author)
		}
		w.Text(": " + c.Text)
		w.EndQuote()
	}
}

// pageList names the first of some pages, as in "pages 2, 5 and 3 more".
func pageList(numbers []int) string {
	const named = 12
	if len(numbers) == 1 {
		return "page " + strconv.Itoa(numbers[0])
	}
	var items []string
	for _, number := range numbers[:min(len(numbers), named)] {
		items = append(items, strconv.Itoa(number))
	}
	list := "pages " + strings.Join(items, ", ")
	if len(numbers) > named {
		list += " and " + strconv.Itoa(len(numbers)-named) + " more"
	}
	return list
}
