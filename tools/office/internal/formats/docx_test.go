package formats_test

import (
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

const wordSpaces = ` xmlns:w="w" xmlns:r="` + relationships + `" xmlns:wps="x/wordprocessingShape"`

const wordStyles = `<w:styles>
<w:style w:type="paragraph" w:styleId="Titre1"><w:name w:val="heading 1"/><w:rPr><w:b/></w:rPr></w:style>
<w:style w:type="paragraph" w:styleId="Mine"><w:name w:val="Mine"/><w:basedOn w:val="Titre1"/></w:style>
<w:style w:type="paragraph" w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>
<w:style w:type="character" w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style></w:styles>`

const wordNumbering = `<w:numbering><w:abstractNum w:abstractNumId="0">
<w:lvl w:ilvl="0"><w:start w:val="3"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerRoman"/><w:lvlText w:val="%1(%2)"/></w:lvl>
<w:lvl w:ilvl="2"><w:numFmt w:val="bullet"/></w:lvl></w:abstractNum>
<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
<w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num></w:numbering>`

// docx returns a document with a body. Further members replace the usual ones.
func docx(body string, members ...string) string {
	return parsetest.Zip(append([]string{
		"_rels/.rels", links("a officeDocument word/document.xml", "b core-properties core.xml", "c extended-properties app.xml"),
		"core.xml", "<p><title>Tides</title><creator>Ann</creator></p>", "app.xml", "<p><Pages>4</Pages><Words>90</Words></p>",
		"word/document.xml", "<w:document" + wordSpaces + "><w:body>" + body + "</w:body></w:document>",
		"word/_rels/document.xml.rels", links("s styles styles.xml", "n numbering numbering.xml", "web hyperlink https://example.com/",
			"f footnotes f.xml", "e endnotes e.xml", "c comments c.xml", "top header top.xml", "end footer end.xml", "far image file:///etc/passwd"),
		"word/styles.xml", wordStyles, "word/numbering.xml", wordNumbering, "word/f.xml", "<n/>", "word/e.xml", "<n/>", "word/c.xml", "<n/>",
	}, members...)...)
}

func run(properties, text string) string {
	return "<w:r><w:rPr>" + properties + "</w:rPr><w:t>" + text + "</w:t></w:r>"
}

func para(text string) string { return "<w:p>" + run("", text) + "</w:p>" }

func styled(style, text string) string {
	return `<w:p><w:pPr><w:pStyle w:val="` + style + `"/></w:pPr>` + run("", text) + "</w:p>"
}

func listed(list, level, text string) string {
	return `<w:p><w:pPr><w:numPr><w:ilvl w:val="` + level + `"/><w:numId w:val="` + list + `"/></w:numPr></w:pPr>` + run("", text) + "</w:p>"
}

func wordCell(properties, content string) string {
	return "<w:tc><w:tcPr>" + properties + "</w:tcPr>" + content + "</w:tc>"
}

func fieldMark(kind string) string { return `<w:r><w:fldChar w:fldCharType="` + kind + `"/></w:r>` }

var (
	wordLists = listed("1", "0", "Moor") + listed("1", "1", "Bow") + listed("1", "1", "Stern") + listed("1", "2", "Rope") +
		para("Then") + listed("1", "0", "Unload") + para("Again") + listed("2", "0", "Sail")
	wordTable = "<w:tbl><w:tr>" + wordCell(`<w:gridSpan w:val="2"/>`, para("Wide")) + wordCell(`<w:vMerge w:val="restart"/>`, para("Tall")) + "</w:tr><w:tr>" +
		wordCell("", para("a|b")+para("c")) +
		wordCell("", "<w:tbl><w:tr>"+wordCell("", para("x"))+wordCell("", para("y"))+"</w:tr></w:tbl>") + wordCell("<w:vMerge/>", "<w:p/>") + "</w:tr></w:tbl>"
	wordLinks = `<w:p><w:hyperlink r:id="web" w:anchor="top">` + run("", "one") + "</w:hyperlink>" + run("", " ") + fieldMark("begin") +
		`<w:r><w:instrText>HYPERLINK "https://example.org"</w:instrText></w:r>` + fieldMark("separate") + run("", "two") + fieldMark("end") + "</w:p>"
	wordBox = `<w:p>` + run("", "Anchor") + `<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><w:txbxContent>` + para("Boxed") +
		`</w:txbxContent></w:drawing></mc:Choice><mc:Fallback><w:pict><w:txbxContent>` + para("Boxed") +
		`</w:txbxContent></w:pict></mc:Fallback></mc:AlternateContent></w:r></w:p>`
	wordMath = "<w:p>" + run("", "So ") + `<m:oMath><m:sSup><m:e><m:r><m:t>π</m:t></m:r></m:e><m:sup><m:r><m:t>2</m:t></m:r></m:sup></m:sSup></m:oMath></w:p>` +
		`<w:p><m:oMathPara><m:oMath><m:f><m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:rad><m:deg/><m:e><m:r><m:t>b</m:t></m:r></m:e></m:rad></m:den></m:f>` +
		`</m:oMath></m:oMathPara></w:p>`
	wordChanges = "<w:p>" + run("", "Pay ") + "<w:del><w:r><w:delText>10</w:delText></w:r></w:del><w:ins>" + run("", "20") + "</w:ins></w:p>"
)

func TestDOCX(t *testing.T) {
	office.Check(t, "a.docx", []parsetest.Case{
		{
			Name: "headings, outline and properties", Input: docx(styled("Mine", "Tides") + styled("Heading2", "Neap") + styled("Loop", "Low")),
			Want: "# Tides\n\n## Neap\n\nLow", Outline: []string{"heading 1 Tides", "heading 2 Neap"},
			Properties: map[string]string{"format": "docx", "title": "Tides", "author": "Ann", "pages": "4"},
		},
		{
			Name: "emphasis", Want: "**high** *low* ~~old~~ m<sup>2</sup> α",
			Input: docx("<w:p>" + run("<w:b/>", "high ") + run("<w:i/>", "low ") + run("<w:strike/>", "old") + run(`<w:b w:val="0"/>`, " m") +
				run(`<w:vertAlign w:val="superscript"/>`, "2") + run(`<w:rFonts w:ascii="Symbol"/>`, " a") + "</w:p>"),
		},
		{
			Name: "real list numbers", Input: docx(wordLists),
			Want: "3. Moor\n   - 3(i) Bow\n   - 3(ii) Stern\n     - Rope\n\nThen\n\n4. Unload\n\nAgain\n\n1. Sail",
		},
		{Name: "merged and nested cells", Input: docx(wordTable), Want: "| Wide | | Tall |\n| --- | --- | --- |\n| a\\|b<br>c | x \\| y | |"},
		{Name: "links", Input: docx(wordLinks), Want: "[one](https://example.com/#top) [two](https://example.org)"},
		{
			Name: "notes, comments, headers and footers",
			Input: docx(`<w:p>`+run("", "Body")+`<w:r><w:footnoteReference w:id="7"/><w:endnoteReference w:id="2"/><w:commentReference w:id="0"/></w:r></w:p>`+
				`<w:sectPr><w:headerReference w:type="default" r:id="top"/><w:footerReference w:type="default" r:id="end"/></w:sectPr>`,
				"word/f.xml", `<n><w:footnote w:id="7">`+para("Foot")+`</w:footnote></n>`, "word/e.xml", `<n><w:endnote w:id="2">`+para("End")+`</w:endnote></n>`,
				"word/c.xml", `<n><w:comment w:id="0" w:author="Bo">`+para("Why?")+`</w:comment></n>`,
				"word/top.xml", "<h>"+para("Top")+"</h>", "word/end.xml", "<f>"+para("Bottom")+"</f>"),
			Want: "Body[^1][^endnote-1][^comment-1]\n\n**Header:**\n\n> Top\n\n**Footer:**\n\n> Bottom\n\n[^1]: Foot\n\n[^endnote-1]: End\n\n[^comment-1]: Bo: Why?",
		},
		{Name: "a text box comes once", Input: docx(wordBox), Want: "Anchor\n\nBoxed"},
		{
			Name: "content controls", Want: "Name: Ann",
			Input: docx("<w:sdt><w:sdtPr><w:alias/></w:sdtPr><w:sdtContent><w:p>" + run("", "Name: ") + "<w:sdt><w:sdtContent>" + run("", "Ann") +
				"</w:sdtContent></w:sdt></w:p></w:sdtContent></w:sdt>"),
		},
		{Name: "tracked changes are accepted", Input: docx(wordChanges), Want: "Pay 20", Warnings: []string{"tracked deletions (1)"}},
		{Name: "equations", Input: docx(wordMath), Want: "So $\\pi^{2}$\n\n$$\\frac{a}{\\sqrt{b}}$$"},
		{
			Name: "alt text, and a linked file", Want: "![A quay]()", Warnings: []string{"linked files (1)"},
			Input: docx(`<w:p><w:r><w:drawing><wp:docPr descr="A quay"/><a:blip r:link="far"/></w:drawing></w:r></w:p>`),
		},
		{
			Name: "quotes and code", Input: docx(styled("Quote", "Said") + styled("SourceCode", "if a*b*c {") + styled("SourceCode", "}")),
			Want: "> Said\n\n```\nif a*b*c {\n}\n```",
		},
		{Name: "text stays text", Input: docx(para("# not &lt;b&gt;a&lt;/b&gt; *heading*") + para("2 * 3 snake_case")), Want: "\\# not \\<b>a\\</b> \\*heading\\*\n\n2 * 3 snake_case"},
		{
			Name: "hidden text", Want: "Seen", Revealed: []string{"Seen\U000E0041 one two three four"},
			Input: docx("<w:p>" + run("", "Seen\U000E0041") + run("<w:vanish/>", " one") + run(`<w:rStyle w:val="Secret"/>`, " two") +
				run(`<w:sz w:val="2"/>`, " three") + run(`<w:color w:val="FFFFFF"/>`, " four") + "</w:p>"),
			Warnings: []string{"hidden runs (2), runs of one point or less (1), runs in the colour of their background (1), invisible Unicode characters (1)"},
		},
		{Name: "white on a colour shows", Input: docx("<w:p>" + run(`<w:color w:val="FFFFFF"/><w:shd w:fill="003366"/>`, "Seen") + "</w:p>"), Want: "Seen"},
		{Name: "select", Input: docx(para("All")), Args: sdktest.Args{"select": "2"}, Want: "All", Warnings: []string{"select was ignored"}},
		{Name: "a damaged side part", Input: docx(para("Body"), "word/styles.xml", "<a><b></a>"), Want: "Body", Warnings: []string{"damaged part"}},
		{Name: "a damaged body", Input: docx("<w:p>"), Code: wire.CodeInvalidInput, Cause: "not well-formed"},
		{Name: "deep nesting", Input: docx(parsetest.Nested("<w:tbl><w:tr><w:tc>", "", "</w:tc></w:tr></w:tbl>", 400)), Code: wire.CodeLimitExceeded, Cause: "1000 levels"},
	})
}

func FuzzDOCX(f *testing.F) {
	office.Fuzz(f, "a.docx", func(xml string) string {
		return docx(xml, "word/styles.xml", wordStyles[:len(wordStyles)-len("</w:styles>")]+xml+"</w:styles>", "word/f.xml", "<n>"+xml+"</n>")
	}, wordLists, wordTable, wordLinks, wordBox, wordMath, wordChanges)
}
