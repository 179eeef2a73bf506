package formats_test

import (
	"testing"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

func TestPicturesAloneAreMarked(t *testing.T) {
	mark := func(what string) string {
		return wire.UnreadMark(what, "it holds only pictures with no description; if they are scans, export it as PDF to read them with OCR")
	}
	const drawing, frame = "<w:p><w:r><w:drawing><a:blip/></w:drawing></w:r></w:p>", "<draw:frame><draw:image/></draw:frame>"
	whole, warned := mark("the document"), []string{"only pictures", "no description"}
	office.Check(t, "a", []parsetest.Case{
		{Name: "DOCX", Input: docx(drawing + para(" ") + drawing), Want: whole, Warnings: warned},
		{Name: "DOCX with text", Input: docx(drawing + para("Tide")), Want: "Tide", Warnings: warned[1:]},
		{Name: "DOCX with nothing", Input: docx(para(" "))},
		{Name: "ODT", Input: odf("text", textP(frame), ""), Want: whole, Warnings: warned},
		{Name: "RTF with a footer", Input: `{\rtf1{\footer 1\par}{\pict 00}\par}`, Want: whole + "\n\n**Footer:**\n\n> 1", Warnings: warned},
		{Name: "PPTX", Input: pptx("<pic/>"), Want: "<!-- slide 1 -->\n\n" + mark("slide 1") + "\n\n<!-- slide 2 -->\n\n## End", Warnings: warned},
		{Name: "ODP", Input: odf("presentation", "<draw:page>"+frame+"</draw:page>", ""), Want: "<!-- slide 1 -->\n\n" + mark("slide 1"), Warnings: warned},
		{Name: "ODS", Input: ods("", "<table:shapes>"+frame+"</table:shapes>"), Want: "## A\n\n" + mark("sheet 1"), Warnings: warned},
		{Name: "ODS with cells", Input: ods("", "<table:shapes>"+frame+"</table:shapes>"+odfRow("", odfCell("", "a"))), Want: column("A", "", "a"), Warnings: warned[1:]},
	})
}
