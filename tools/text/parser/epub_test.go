package parser_test

import (
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

const bookPackage = `<package><metadata><dc:title>Tides</dc:title><dc:creator>Ann</dc:creator></metadata><manifest>` +
	`<item id="a" href="a.xhtml"/><item id="b" href="b%20c.xhtml"/><item id="n" href="nav.xhtml" properties="nav"/></manifest>` +
	`<spine><itemref idref="b"/><itemref idref="a"/></spine></package>`

// book returns an EPUB of two chapters, whose spine is not in the order of their names. Further
// members replace the usual ones.
func book(members ...string) string {
	return parsetest.Zip(append([]string{
		"mimetype", "application/epub+zip", "META-INF/container.xml", `<container><rootfile full-path="text/book.opf"/></container>`,
		"text/book.opf", bookPackage, "text/nav.xhtml", `<nav><a href="a.xhtml#top">Ebb</a><a href="b%20c.xhtml">Flood</a></nav>`,
		"text/a.xhtml", `<html><body><p>Last</p></body></html>`,
		"text/b c.xhtml", `<html><head><title/></head><body><h1>First</h1><p><a href="a.xhtml">On</a></p></body></html>`,
	}, members...)...)
}

func TestEPUB(t *testing.T) {
	text.Check(t, "a.epub", []parsetest.Case{
		{
			Name: "chapters in spine order", Input: book(), Want: "# First\n\nOn\n\nLast", Outline: []string{"chapter 1 Flood", "heading 1 First", "chapter 2 Ebb"},
			Properties: map[string]string{"format": "epub", "title": "Tides", "author": "Ann"},
		},
		{Name: "select", Input: book(), Args: sdktest.Args{"select": "ebb"}, Want: "Last"},
		{
			Name: "text that a style sheet hides", Want: "# First\n\nOn", Warnings: []string{"hidden elements (1)"}, Revealed: []string{"obey"},
			Input: book("text/a.xhtml", `<html><link rel="stylesheet" href="../s.css"/><p class="x">obey</p></html>`, "s.css", ".x{display:none}"),
		},
		{
			Name: "a missing chapter", Want: "Last\n\n[Not read: chapter 2: the EPUB lacks \"gone\"; get a fresh copy of the file]",
			Warnings: []string{"chapter 2 is left out"}, Outline: []string{"chapter 1", "chapter 2"},
			Input: book("text/book.opf", `<package><item id="a" href="a.xhtml"/><itemref idref="a"/><itemref idref="gone"/></package>`),
		},
		{Name: "DRM", Input: book("META-INF/encryption.xml", `<e><CipherReference URI="text/a.xhtml"/></e>`), Code: wire.CodeUnsupported, Cause: "DRM"},
		{Name: "no spine", Input: book("text/book.opf", "<package/>"), Code: wire.CodeInvalidInput, Cause: "no chapters"},
		{Name: "truncated", Input: book()[:400], Code: wire.CodeInvalidInput, Cause: "truncated"},
		{Name: "zip bomb", Input: parsetest.Inflated(book()), Code: wire.CodeLimitExceeded, Cause: "zip bomb"},
	})
}

func FuzzEPUB(f *testing.F) {
	text.Fuzz(f, "a.epub", func(xml string) string { return book("text/book.opf", xml, "text/nav.xhtml", xml, "text/a.xhtml", xml) }, bookPackage)
}
