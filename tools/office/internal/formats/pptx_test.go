package formats_test

import (
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

func slide(attributes, shapes string) string {
	return `<sld xmlns:r="` + relationships + `" ` + attributes + `><cSld><spTree>` + shapes + "</spTree></cSld></sld>"
}

// pptx returns a deck whose first slide has some shapes. The second, which has the earlier name, has
// only a title. Further members replace the usual ones.
func pptx(shapes string, members ...string) string {
	return parsetest.Zip(append([]string{
		"ppt/presentation.xml", `<presentation xmlns:r="` + relationships + `"><sldIdLst><sldId r:id="x"/><sldId r:id="y"/></sldIdLst>` +
			`<sldSz cx="1000" cy="1000"/></presentation>`,
		"ppt/_rels/presentation.xml.rels", links("y slide slide1.xml", "x slide slide2.xml"),
		"ppt/slide1.xml", slide("", placeholder("title", slideText("", "End"))), "ppt/slide2.xml", slide("", shapes),
	}, members...)...)
}

func slideText(properties, text string) string {
	return "<p>" + properties + "<r><t>" + text + "</t></r></p>"
}

func placeholder(role, paragraphs string) string {
	return `<sp><nvSpPr><nvPr><ph type="` + role + `"/></nvPr></nvSpPr><txBody>` + paragraphs + "</txBody></sp>"
}

func box(y, text string) string {
	return `<sp><spPr><xfrm><off x="0" y="` + y + `"/><ext cx="90" cy="90"/></xfrm></spPr><txBody>` + slideText("", text) + "</txBody></sp>"
}

func frame(content string) string {
	return "<graphicFrame><graphic><graphicData>" + content + "</graphicData></graphic></graphicFrame>"
}

func slideCell(attributes, text string) string {
	return "<tc " + attributes + "><txBody>" + slideText("", text) + "</txBody></tc>"
}

var (
	slideGroup = placeholder("title", slideText("", "Tides")) + "<grpSp>" + box("500", "Lower") + "<grpSp>" + box("100", "Upper") + "</grpSp></grpSp>"
	slideTable = frame("<tbl><tr>" + slideCell(`gridSpan="2"`, "Both") + slideCell(`hMerge="1"`, "") + "</tr><tr>" + slideCell("", "a") + slideCell("", "b") + "</tr></tbl>")
	slideLists = placeholder("body", slideText(`<pPr><buAutoNum type="arabicPeriod" startAt="4"/></pPr>`, "Moor")+slideText(`<pPr lvl="1"><buChar/></pPr>`, "Bow")+
		slideText(`<pPr><buAutoNum type="arabicPeriod" startAt="4"/></pPr>`, "Sail"))
)

const slideChart = `<chartSpace><chart><title><tx><rich><p><r><t>Cargo</t></r></p></rich></tx></title><ser><tx><v>2024</v></tx>` +
	`<cat><pt idx="0"><v>Leith</v></pt><pt idx="1"><v>Oban</v></pt></cat><val><numCache><pt idx="1"><v>7.5</v></pt></numCache></val></ser></chart></chartSpace>`

func TestPPTX(t *testing.T) {
	const first, second = "<!-- slide 1 -->\n\n", "\n\n<!-- slide 2 -->\n\n## End"
	office.Check(t, "a.pptx", []parsetest.Case{
		{
			Name: "order, titles and groups", Input: pptx(slideGroup), Want: first + "## Tides\n\nUpper\n\nLower" + second,
			Outline: []string{"slide 1 Tides", "slide 2 End"}, Properties: map[string]string{"format": "pptx", "slides": "2"},
		},
		{Name: "tables", Input: pptx(slideTable), Want: first + "| Both | |\n| --- | --- |\n| a | b |" + second},
		{Name: "lists", Input: pptx(slideLists), Want: first + "4. Moor\n   - Bow\n5. Sail" + second},
		{
			Name: "chart data", Input: pptx(frame(`<chart r:id="c"/>`), "ppt/_rels/slide2.xml.rels", links("c chart c.xml"), "ppt/c.xml", slideChart),
			Want: first + "**Chart: Cargo**\n\n| Category | 2024 |\n| --- | --- |\n| Leith | |\n| Oban | 7.5 |" + second,
		},
		{
			Name: "notes and comments", Want: first + "**Notes:**\n\n> Speak up\n\n**Comments:**\n\n- Too long" + second,
			Input: pptx("", "ppt/_rels/slide2.xml.rels", links("n notesSlide n.xml", "c comments c.xml"), "ppt/c.xml", "<l><cm><text>Too long</text></cm></l>",
				"ppt/n.xml", slide("", placeholder("body", slideText("", "Speak up"))+placeholder("sldNum", slideText("", "1")))),
		},
		{Name: "alt text", Input: pptx(`<pic><nvPicPr><cNvPr descr="A quay"/></nvPicPr></pic><pic/>`), Want: first + "![A quay]()" + second, Warnings: []string{"no description (1)"}},
		{
			Name: "hidden text", Want: first + "Seen", Revealed: []string{"away", "veiled", "skipped"},
			Input: pptx(box("0", "Seen")+box("5000", "away")+`<sp><nvSpPr><cNvPr hidden="1"/></nvSpPr><txBody>`+slideText("", "veiled")+"</txBody></sp>",
				"ppt/slide1.xml", slide(`show="0"`, box("0", "skipped"))),
			Warnings: []string{"shapes off the slide (1), hidden shapes (1), hidden slides (1)"},
		},
		{Name: "select", Input: pptx(slideGroup), Args: sdktest.Args{"select": "2-"}, Want: second[2:]},
		{Name: "select past the end", Input: pptx(""), Args: sdktest.Args{"select": "3"}, Code: wire.CodeInvalidInput, Cause: "no slide 3"},
		{Name: "a damaged slide spares the others", Input: pptx("<sp>"), Want: first + second[2:], Warnings: []string{"damaged part"}},
		{Name: "deep nesting", Input: pptx(parsetest.Nested("<grpSp>", "", "</grpSp>", 1000)), Code: wire.CodeLimitExceeded, Cause: "1000 levels"},
	})
}

func FuzzPPTX(f *testing.F) {
	office.Fuzz(f, "a.pptx", func(xml string) string {
		return pptx(xml+frame(`<chart r:id="c"/><relIds r:dm="c"/>`), "ppt/_rels/slide2.xml.rels", links("c chart c.xml"), "ppt/c.xml", "<a>"+xml+"</a>")
	}, slideGroup, slideTable, slideLists, slideChart)
}
