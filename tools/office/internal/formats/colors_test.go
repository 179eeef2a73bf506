package formats_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

const white, nearWhite, navy = "FFFFFF", "FEFEFE", "000080"

// checkColors checks that each file's "Probe" is left out, or kept, as its name says.
func checkColors(t *testing.T, files map[string]string) {
	t.Helper()
	for name, file := range files {
		for _, revealed := range []bool{false, true} {
			reply, err := office("a", []byte(file), sdktest.Args{"include_hidden": revealed})
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			text, want := parsetest.Markdown(reply), revealed || strings.HasPrefix(name, "kept: ")
			if strings.Contains(text, "Probe") != want || strings.Contains(fmt.Sprint(reply.Warnings), "colour of their background") == want {
				t.Errorf("%s, include_hidden %v: %q, %q", name, revealed, text, reply.Warnings)
			}
		}
	}
}

const theme = `<theme><clrScheme><dk1><srgbClr val="000000"/></dk1><lt1><srgbClr val="FFFFFF"/></lt1><dk2><srgbClr val="000080"/></dk2></clrScheme></theme>`

func TestColorsInSheets(t *testing.T) {
	rgb := func(color string) string { return `rgb="FF` + color + `"` }
	solid := func(color string) string {
		return `<patternFill patternType="solid"><fgColor ` + color + "/></patternFill>"
	}
	book := func(ink, fill, sheet string, members ...string) string {
		return xlsx(sheet, append(members, "xl/_rels/workbook.xml.rels", links("one worksheet one.xml", "s styles s.xml", "h theme h.xml"), "xl/h.xml", theme,
			"xl/s.xml", "<s><fonts><font><color "+ink+"/></font></fonts><fills><fill>"+fill+"</fill></fills><cellXfs><xf/></cellXfs></s>")...)
	}
	probe := sheetRows(inline("Probe"))
	rich := func(ink string) string {
		return sheetRows(`<c t="inlineStr"><is><r><t>a</t></r><r><rPr><color ` + rgb(ink) + `/></rPr><t>Probe</t></r></is></c>`)
	}
	binary := func(ink, pattern, fill int, more string) string {
		return xls([]string{record(0x31, 0, 0, ink), record(0xE0, strings.Repeat("\x00", 17), byte(pattern<<2), fill)}, sheet{name: "A", records: label(0, 0, "Probe") + more})
	}
	xml := func(style string) string {
		return xmlWorkbook(`<Style ss:ID="s"><Font ss:Color="#FEFEFE"/>` + style + `</Style><Worksheet><Table><Row ss:StyleID="s"><Cell><Data>Probe</Data></Cell></Row></Table></Worksheet>`)
	}
	const whiteInk, navyFill = `<style:text-properties fo:color="#fefefe"/>`, `<style:table-cell-properties fo:background-color="#000080"/>`
	open := func(style, text, after string) string {
		return ods(odfStyle("table-cell", "c", "", style), `<table:table-column table:default-cell-style-name="c"/>`+odfRow("", odfCell("", text))+after)
	}
	checkColors(t, map[string]string{
		"nearly white":                   book(rgb(nearWhite), "", probe),
		"the theme's white":              book(`theme="0"`, "", probe),
		"the palette's white":            book(`indexed="9"`, "", probe),
		"navy on the theme's navy":       book(rgb(navy), solid(`theme="3"`), probe),
		"a white part":                   book("", "", rich(white)),
		"kept: a navy part":              book(rgb(white), "", strings.Replace(rich(navy), "<r><t>a</t></r>", "", 1)),
		"kept: white on navy":            book(rgb(white), solid(rgb(navy)), probe),
		"kept: white on a darker white":  book(rgb(white), solid(`theme="0" tint="-0.5"`), probe),
		"kept: white on a gradient":      book(rgb(white), "<gradientFill/>", probe),
		"kept: a conditional format":     book(rgb(white), "", probe+`<conditionalFormatting sqref="A1:A9"/>`),
		"a conditional format elsewhere": book(rgb(white), "", probe+`<conditionalFormatting sqref="B:B"/>`),
		"kept: a picture behind":         book(rgb(white), "", probe+"<picture/>"),
		"kept: a table's style": book(rgb(white), "", probe,
			"xl/_rels/one.xml.rels", links("t table table.xml"), "xl/table.xml", `<table ref="A1:B2"><tableStyleInfo name="Dark"/></table>`),

		"XLS":                             binary(9, 0, 0, ""),
		"XLS, navy on navy":               binary(18, 1, 18, ""),
		"kept: XLS, white on navy":        binary(9, 1, 18, ""),
		"kept: XLS, a conditional format": binary(9, 0, 0, record(0x1B0, 1, 0, 0, 0, 0, 0)),
		"XML":                             xml(""),
		"kept: XML, white on navy":        xml(`<Interior ss:Color="#000080" ss:Pattern="Solid"/>`),

		"ODS":                      open(whiteInk, "Probe", ""),
		"ODS, a white part":        open("", "<text:s/>a"+span("White", "Probe")+"b", ""),
		"kept: ODS, white on navy": open(whiteInk+navyFill, "Probe", ""),
		"kept: ODS, a condition":   open(whiteInk+"<style:map/>", "Probe", ""),
		"kept: ODS, a conditional format": open(whiteInk, "Probe",
			`<calcext:conditional-formats><calcext:conditional-format calcext:target-range-address="'A b'.A1:'A b'.A4"/></calcext:conditional-formats>`),
	})
}

func solidFill(color string) string { return `<solidFill><srgbClr val="` + color + `"/></solidFill>` }

// painted returns a shape at a height on the slide, with text in a colour unless that is empty.
func painted(y, fill, ink string) string {
	if ink != "" {
		ink = "<txBody><p><r><rPr>" + ink + "</rPr><t>Probe</t></r></p></txBody>"
	}
	return `<sp><spPr><xfrm><off x="0" y="` + y + `"/><ext cx="3000000" cy="900000"/></xfrm><prstGeom prst="rect"/>` + fill + "</spPr>" + ink + "</sp>"
}

func TestColorsOnSlides(t *testing.T) {
	deck := func(shapes, master string) string {
		return pptx(shapes, "ppt/_rels/slide2.xml.rels", links("l slideLayout l.xml"), "ppt/l.xml", "<l/>", "ppt/_rels/l.xml.rels", links("m slideMaster m.xml"),
			"ppt/m.xml", "<m>"+master+"</m>", "ppt/_rels/m.xml.rels", links("h theme h.xml"), "ppt/h.xml", theme)
	}
	probe, navyPage := painted("0", "", solidFill(nearWhite)), "<bg><bgPr>"+solidFill(navy)+"</bgPr></bg>"
	themed := painted("0", "", `<solidFill><schemeClr val="bg1"/></solidFill>`)
	const navyFill, place = `draw:fill="solid" draw:fill-color="#000080"`, `svg:x="1cm" svg:width="9cm" svg:height="2cm" `
	open := func(page, master, shapes string) string {
		return odf("presentation", `<draw:page draw:master-page-name="M">`+shapes+"</draw:page>", "<office:styles>"+
			odfStyle("drawing-page", "page", "", "<style:drawing-page-properties "+page+"/>")+odfStyle("graphic", "navy", "", "<style:graphic-properties "+navyFill+"/>")+
			odfStyle("presentation", "title", "", `<style:text-properties fo:color="#000080"/>`)+
			`</office:styles><office:master-styles><style:master-page style:name="M" draw:style-name="page">`+master+"</style:master-page></office:master-styles>")
	}
	text := odfBox(place+`svg:y="1cm"`, textP(span("White", "Probe")))
	band := func(y string) string { return `<draw:rect draw:style-name="navy" ` + place + `svg:y="` + y + `"/>` }
	title := odfBox(`presentation:class="title" presentation:style-name="title"`, textP("Probe"))
	checkColors(t, map[string]string{
		"nearly white":                 deck(probe, ""),
		"the theme's white":            deck(themed, ""),
		"navy on the master's navy":    deck(painted("0", "", solidFill(navy)), navyPage),
		"navy on its own navy":         deck(painted("0", solidFill(navy), solidFill(navy)), ""),
		"a shape elsewhere":            deck(painted("4000000", solidFill(navy), "")+probe, ""),
		"kept: its own fill":           deck(painted("0", solidFill(navy), solidFill(white)), ""),
		"kept: a shape behind":         deck(painted("0", solidFill(navy), "")+probe, ""),
		"kept: a shape partly behind":  deck(painted("500000", solidFill(navy), "")+probe, ""),
		"kept: a picture behind":       deck("<pic/>"+probe, ""),
		"kept: the master's shape":     deck(probe, "<spTree>"+painted("0", solidFill(navy), "")+"</spTree>"),
		"kept: the master's colour":    deck(probe, navyPage),
		"kept: the master's picture":   deck(probe, "<bg><bgPr><blipFill/></bgPr></bg>"),
		"kept: swapped roles":          deck(probe, `<bg><bgPr><solidFill><schemeClr val="bg1"/></solidFill></bgPr></bg><clrMap bg1="dk1" tx1="lt1"/>`),
		"kept: outlined letters":       deck(painted("0", "", "<ln>"+solidFill(navy)+"</ln>"+solidFill(white)), ""),
		"ODP":                          open("", "", text),
		"ODP, a shape elsewhere":       open("", "", band("9cm")+text),
		"ODP, a navy title on navy":    open(navyFill, "", title),
		"kept: ODP, a navy title":      open("", "", title),
		"kept: ODP, a navy page":       open(navyFill, "", text),
		"kept: ODP, a picture as page": open(`draw:fill="bitmap"`, "", text),
		"kept: ODP, a shape behind":    open("", "", "<draw:g>"+band("1cm")+text+"</draw:g>"),
		"kept: ODP, a master's shape":  open("", band("2cm"), text),
		"kept: ODP, a picture behind":  open("", "", "<draw:frame "+place+"><draw:image/></draw:frame>"+text),
	})
}

func TestColorsInTexts(t *testing.T) {
	ink := func(color string) string { return `<w:color w:val="` + color + `"/>` }
	shade := func(color string) string { return `<w:shd w:val="clear" w:fill="` + color + `"/>` }
	line := func(block, letters string) string {
		return "<w:p><w:pPr>" + block + "</w:pPr>" + run(letters, "Probe") + "</w:p>"
	}
	probe := line("", ink(nearWhite))
	table := func(properties, cell, content string) string {
		return "<w:tbl><w:tblPr>" + properties + "</w:tblPr><w:tr>" + wordCell(cell, content) + "</w:tr></w:tbl>"
	}
	styles := []string{"word/styles.xml", "<s><w:docDefaults><w:rPr>" + ink("000000") + `</w:rPr></w:docDefaults><w:style w:type="table" w:styleId="Dark">` +
		"<w:tblStylePr><w:rPr>" + ink(white) + "</w:rPr><w:tcPr>" + shade(navy) + "</w:tcPr></w:tblStylePr></w:style></s>"}
	const dark = `<w:tblStyle w:val="Dark"/>`
	floating := func(content string) string {
		return "<w:p><w:r><w:drawing><wp:anchor>" + content + "</wp:anchor></w:drawing></w:r></w:p>"
	}
	box := func(fill string) string {
		return floating(`<spPr><prstGeom prst="rect"/>` + fill + "</spPr><w:txbxContent>" + probe + "</w:txbxContent>")
	}
	page := func(settings, body string) string {
		return docx("", "word/document.xml", `<w:document><w:background w:color="000080"/><w:body>`+body+"</w:body></w:document>",
			"word/_rels/document.xml.rels", links("s settings settings.xml"), "word/settings.xml", "<s>"+settings+"</s>")
	}
	const navyFill, navyInk = `fo:background-color="#000080"/>`, `<style:text-properties fo:color="#000080"/>`
	open := func(body, more string) string {
		return odf("text", body, "<office:styles>"+odfStyle("paragraph", "p", "", "<style:paragraph-properties "+navyFill)+odfStyle("text", "Navy", "", navyInk)+
			odfStyle("table-cell", "c", "", "<style:table-cell-properties "+navyFill)+odfStyle("section", "s", "", "<style:section-properties "+navyFill)+
			`<style:page-layout style:name="L"><style:page-layout-properties `+navyFill+"</style:page-layout></office:styles>"+more)
	}
	const navyPage = `<office:master-styles><style:master-page style:page-layout-name="L"/></office:master-styles>`
	pale := textP(span("White", "Probe"))
	checkColors(t, map[string]string{
		"nearly white":          docx(probe),
		"navy on navy":          docx(line(shade(navy), ink(navy))),
		"yellow on a highlight": docx(line("", ink("FFFF00")+`<w:highlight w:val="yellow"/>`)),
		"the theme's white": docx(line("", `<w:color w:val="000000" w:themeColor="background1"/>`),
			"word/_rels/document.xml.rels", links("h theme h.xml"), "word/h.xml", theme),
		"a plain cell":                    docx(table("", "", probe)),
		"after a navy cell":               docx(table("", shade(navy), para("a")) + probe),
		"a white text box":                docx(box(solidFill(white))),
		"a picture that text goes around": docx(probe + floating("<wp:wrapSquare/>")),
		"navy on a navy page":             page("<w:displayBackgroundShape/>", line("", ink(navy))),
		"kept: a page colour that is off": page("", line("", ink(navy))),
		"kept: a navy page":               page("<w:displayBackgroundShape/>", probe),
		"kept: light grey":                docx(line("", ink("D9D9D9"))),
		"kept: a navy paragraph":          docx(line(shade(navy), ink(white))),
		"kept: the automatic colour":      docx(line(shade("000000"), ink("auto"))),
		"kept: a pattern":                 docx(line(`<w:shd w:val="pct50" w:fill="FFFFFF"/>`, ink(white))),
		"kept: embossed":                  docx(line("", "<w:emboss/>"+ink(white))),
		"kept: a navy cell":               docx(table("", shade(navy), table("", "", probe))),
		"kept: a table style's fill":      docx(table(dark, "", probe), styles...),
		"kept: a table style's letters":   docx(table(dark, shade("000000"), line("", "")), styles...),
		"kept: a navy text box":           docx(box(solidFill(navy))),
		"kept: a text box with no fill":   docx(box("<noFill/>")),
		"kept: a later picture behind":    docx(probe + floating("<wp:wrapNone/>")),
		"kept: a letterhead":              docx(probe, "word/top.xml", "<h>"+floating("")+"</h>"),

		"ODT, a plain cell":            open(odfTable("", odfRow("", odfCell("", span("White", "Probe")))), ""),
		"ODT, navy on navy":            open(`<text:p text:style-name="p">`+span("Navy", "Probe")+"</text:p>", ""),
		"ODT, navy on a navy page":     open(textP(span("Navy", "Probe")), navyPage),
		"kept: ODT, a navy page":       open(pale, navyPage),
		"kept: ODT, a navy paragraph":  open(`<text:p text:style-name="p">`+span("White", "Probe")+"</text:p>", ""),
		"kept: ODT, a navy cell":       open(odfTable("", odfRow("", odfCell(`table:style-name="c"`, span("White", "Probe")))), ""),
		"kept: ODT, a navy section":    open(`<text:section text:style-name="s">`+pale+"</text:section>", ""),
		"kept: ODT, a later picture":   open(pale+textP("<draw:frame><draw:image/></draw:frame>"), ""),
		"kept: ODT, an unfilled frame": open(textP(odfBox("", pale)), ""),

		"RTF, nearly white":          `{\rtf1{\colortbl;\red254\green254\blue254;}\cf1 Probe}`,
		"RTF, navy on navy":          rtf(`\cbpat2\cf2 Probe\par`),
		"RTF, a plain cell":          rtf(`\trowd\clcbpat2\cellx9\cellx900\intbl a\cell\cf1 Probe\cell\row`),
		"kept: RTF, a navy cell":     rtf(`\trowd\cellx9\clcbpat2\cellx900\intbl a\cell\cf1\cb1 Probe\cell\row`),
		"kept: RTF, a pattern":       rtf(`\shading5000\cbpat1\cf1 Probe\par`),
		"kept: RTF, a navy page":     rtf(`\viewbksp1{\*\background{\shp{\*\shpinst{\sp{\sn fillColor}{\sv 8388608}}}}}\cf1 Probe`),
		"RTF, navy on a navy page":   rtf(`\viewbksp1{\*\background{\shp{\*\shpinst{\sp{\sn fillColor}{\sv 8388608}}}}}\cf2 Probe`),
		"kept: RTF, a later picture": rtf(`{\cf1 Probe}{\shp{\*\shpinst}}`),
	})
}

func FuzzSlideColors(f *testing.F) {
	office.Fuzz(f, "a.pptx", func(xml string) string {
		return pptx(xml, "ppt/_rels/slide2.xml.rels", links("l slideLayout l.xml"), "ppt/_rels/l.xml.rels", links("m slideMaster l.xml", "h theme l.xml"),
			"ppt/l.xml", "<a>"+xml+"</a>")
	}, theme+"<grpSp>"+painted("0", solidFill(navy), `<solidFill><schemeClr val="tx2"><lumMod val="9"/></schemeClr></solidFill>`)+"</grpSp>")
}
