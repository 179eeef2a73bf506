package main

import (
	"bytes"
	"fmt"
	"image/png"
	"strconv"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools"
	"github.com/cordon/cordon/tools/internal/parsetest"
	"github.com/cordon/cordon/tools/internal/parsetest/sandboxed"
)

// These tests run the embedded module, so `go generate ./tools` comes first.
var pdf = sandboxed.Parser(tools.PDF())

const top = "<!-- page 1 -->\n\n"

var (
	left = []string{
		"The harbour opens at six and the pilots board", "the first vessels while the tide is still low and", "the channel is narrow enough to need them all",
		"through the morning and until the ebb begins.",
	}
	right = []string{
		"Cargo comes off in the order of its arrival and", "goes by rail to the sheds behind the old quay", "where it waits for the customs men to look at",
		"each of the papers that came with the ships.",
	}
	columns = lines(60, 700, left...) + lines(320, 700, right...)
	cargo   = rows(600, []string{"Port", "Tonnes", "Ships"}, []string{"Leith", "1,200", "4"}, []string{"Oban", "", "2"}, []string{"Wick", "75", "1"})
	ruled   = "100 540 200 60 re 100 560 200 20 re 200 540 m 200 580 l S 300 540 100 60 re 300 560 100 20 re S\n" +
		rows(600, []string{"Both", "", "Note"}, []string{"a|b", "c", "d"}, []string{"e", "", "f"})
	// scan is a grey picture over the whole page, with a black square in it.
	scan = "q 612 0 0 792 0 0 cm BI /W 3 /H 3 /BPC 8 /CS /G /F /AHx ID F0F0F0F000F0F0F0F0> EI Q\n"
)

const cargoTable = "| Port | Tonnes | Ships |\n| --- | --- | --- |\n| Leith | 1,200 | 4 |\n| Oban | | 2 |\n| Wick | 75 | 1 |"

func TestLayout(t *testing.T) {
	first, second := strings.Join(left, " "), strings.Join(right, " ")
	across := ""
	for i := range left {
		across += lines(60, 700-12*i, left[i]) + lines(320, 700-12*i, right[i])
	}
	pdf.Check(t, "a.pdf", []parsetest.Case{
		{Name: "columns", Input: onePage(columns), Want: top + first + "\n\n" + second},
		{Name: "columns that are drawn straight across", Input: onePage(across), Want: top + first + "\n\n" + second},
		{
			Name: "headings, outline and properties", Want: top + "# Tides\n\n## Mornings\n\n" + first,
			Input:   onePage(show("/B 22", 60, 680, "Tides"), show("/B 14", 60, 640, "Mornings"), lines(60, 620, left...)),
			Outline: []string{"page 1", "heading 1 Tides", "heading 2 Mornings"}, Properties: map[string]string{"format": "pdf", "title": "Tides", "author": "Ann", "pages": "1"},
		},
		{
			Name: "lists", Want: top + "1. Moor the ship\n   - Bow line\n   - Stern line\n2. Unload it",
			Input: onePage(lines(60, 600, "1. Moor the ship"), lines(80, 588, `\267 Bow line`, `\267 Stern line`), lines(60, 564, "2. Unload it")),
		},
		{Name: "an aligned table", Input: onePage(cargo), Want: top + cargoTable},
		{
			Name: "a first row close under its heading", Want: top + cargoTable,
			Input: onePage(rows(600, []string{"Port", "Tonnes", "Ships"}), rows(588, []string{"Leith", "1,200", "4"}, []string{"Oban", "", "2"}, []string{"Wick", "75", "1"})),
		},
		{
			Name: "a receipt keeps its lines", Want: top + "Harbour Stores, Shore Road, Leith  \n(131) 555-0199 Open on every day  \nRope, twenty metres of it, 12.50",
			Input: onePage(show("/M 10", 60, 600, "Harbour Stores, Shore Road, Leith"), show("/M 10", 60, 588, "(131) 555-0199 Open on every day"),
				show("/M 10", 60, 576, "Rope, twenty metres of it, 12.50")),
		},
		{Name: "a ruled table", Input: onePage(ruled), Want: top + "| Both | | Note |\n| --- | --- | --- |\n| a\\|b | c | d |\n| e | | f |"},
		{Name: "a rotated page", Input: file{pages: []string{"0 1 -1 0 700 0 cm " + cargo}, entries: "/Rotate 90"}.String(), Want: top + cargoTable},
		{Name: "text that runs sideways", Input: onePage("0 1 -1 0 700 0 cm ", cargo), Want: top + cargoTable},
		{
			Name: "code", Want: top + first + "\n\n```\nif a*b*c {\n  go()\n}\n```",
			Input: onePage(lines(60, 600, left...), show("/M 10", 60, 530, "if a*b*c {"), show("/M 10", 72, 518, "go()"), show("/M 10", 60, 506, "}")),
		},
		{
			Name: "line-end hyphens", Want: top + "The pilots board each vessel at the northern entrance and steer it to a deep-water berth, as the deep-water rule says.",
			Input: onePage(lines(60, 600, "The pilots board each vessel at the north-", "ern entrance and steer it to a deep-", "water berth, as the deep-water rule says.")),
		},
		{Name: "ligatures", Input: onePage("BT /U 10 Tf 60 600 Td (i) Tj /R 10 Tf (rst \\257ood) Tj ET"), Want: top + "first flood"},
		{Name: "Chinese", Input: onePage("BT /C 10 Tf 60 600 Td <6E2F53E36F6E6C50> Tj ET"), Want: top + "港口潮汐"},
		{Name: "Hebrew in logical order", Input: onePage(show("/U 10", 60, 600, "2024 dcba")), Want: top + "שלום 2024"},
		{Name: "Arabic in logical order", Input: onePage(show("/U 10", 60, 600, "hgfe")), Want: top + "سلام"},
		{Name: "text stays text", Input: onePage(lines(60, 600, "# a <b>tag</b>")), Want: top + "\\# a \\<b>tag\\</b>"},
	})
}

func TestAnnotations(t *testing.T) {
	annotated := func(content, catalog string, objects ...string) string {
		list := ""
		for i := range objects {
			list += strconv.Itoa(10+i) + " 0 R "
		}
		return file{pages: []string{content}, entries: "/Annots[" + list + "]", catalog: catalog, objects: objects}.String()
	}
	pdf.Check(t, "a.pdf", []parsetest.Case{
		{
			Name: "links", Want: top + "See [tables](https://example.com/)",
			Input: annotated(lines(60, 600, "See tables"), "", "<</Subtype/Link/Rect[80 596 110 610]/A<</S/URI/URI(https://example.com/)>>>>"),
		},
		{
			Name: "form values", Want: top + "Name: Ann\n\n☑ Insured",
			Input: annotated(lines(60, 600, "Name:")+"60 558 10 10 re S\n"+lines(74, 560, "Insured"), "/AcroForm<</Fields[10 0 R 11 0 R]>>",
				"<</Subtype/Widget/FT/Tx/T(name)/V(Ann)/Rect[92 596 200 610]>>",
				"<</Subtype/Widget/FT/Btn/T(insured)/V/Yes/AS/Yes/AP<</N<</Yes 3 0 R>>>>/Rect[59 557 71 569]>>"),
		},
		{
			Name: "radio buttons and lists", Want: top + "☐ Sail ☑ Steam\n\nPort: Oban",
			Input: annotated(lines(74, 600, "Sail")+lines(114, 600, "Steam")+lines(60, 560, "Port:"), "/AcroForm<</Fields[10 0 R 11 0 R 12 0 R]>>",
				"<</Subtype/Widget/FT/Btn/Ff 32768/T(a)/V/B/AS/Off/Rect[64 597 72 609]>>", "<</Subtype/Widget/FT/Btn/Ff 32768/T(b)/V/B/AS/B/Rect[102 597 110 609]>>",
				"<</Subtype/Widget/FT/Ch/Ff 131072/T(c)/Opt[[(1)(Leith)][(2)(Oban)]]/V(2)/Rect[86 556 200 570]>>"),
		},
		{
			Name: "comments", Want: top + "Text\n\n> Comment by Bo: Why?", Warnings: []string{"form fields and annotations (1)"}, Revealed: []string{"obey"},
			Input: annotated(lines(60, 600, "Text"), "", "<</Subtype/Text/T(Bo)/Contents(Why?)/Rect[0 0 9 9]>>", "<</Subtype/Text/F 2/Contents(obey)/Rect[0 0 9 9]>>"),
		},
		{
			Name: "embedded files", Want: top + "Text\n\n## Attachment: a.csv\n\n{a.csv: a,b}",
			Input: file{
				pages: []string{lines(60, 600, "Text")}, objects: []string{stream("a,b")},
				catalog: "/Names<</EmbeddedFiles<</Names[(a.csv)<</Type/Filespec/F(a.csv)/EF<</F 10 0 R>>>>]>>>>",
			}.String(),
		},
		{
			Name: "files pinned to a page", Warnings: []string{"gone.txt is left out", "form fields and annotations (1)"}, Revealed: []string{"{hidden.csv"},
			Input: annotated(lines(60, 600, "Text"), "/Names<</EmbeddedFiles<</Names[(a.csv)13 0 R]>>>>",
				"<</Subtype/FileAttachment/FS 13 0 R/Rect[0 0 9 9]>>", "<</Subtype/FileAttachment/FS<</F(gone.txt)>>/Rect[0 0 9 9]>>",
				"<</Subtype/FileAttachment/F 2/FS<</F(hidden.csv)/EF<</F 14 0 R>>>>/Rect[0 0 9 9]>>", "<</Type/Filespec/F(a.csv)/EF<</F 14 0 R>>>>", stream("a,b")),
			Want: top + "Text\n\n## Attachment: a.csv\n\n{a.csv: a,b}\n\n## Attachment: gone.txt\n\n[Not read: gone.txt: the PDF lacks its content]",
		},
	})
}

func TestWhatIsNotReadIsMarked(t *testing.T) {
	two := file{pages: []string{lines(60, 600, "First"), lines(60, 600, "Second")}}.String()
	properties := map[string]string{"format": "pdf", "title": "Tides", "author": "Ann", "pages": "2", "unread_pages": "1"}
	const first = top + "First\n\n<!-- page 2 -->\n\n"
	pdf.Check(t, "a.pdf", []parsetest.Case{
		{
			Name: "a damaged page", Input: strings.Replace(two, "102 0 obj", "902 0 obj", 1), Properties: properties, Warnings: []string{"page 2 is left out"},
			Want: first + "[Not read: page 2: the PDF is damaged there]",
		},
		{
			Name: "a page whose content is cut off", Input: strings.NewReplacer("103 0 obj", "903 0 obj", "%%EOF", "").Replace(two),
			Properties: properties, Warnings: []string{"page 2 is left out", "the end of the PDF is left out"},
			Want: first + "[Not read: page 2: the PDF is cut short, and holds none of its content]\n\n" +
				"[Not read: the end of the PDF: the file is cut short, so some of its content may be missing; get a complete copy]",
		},
		{Name: "a blank page is read", Input: file{pages: []string{lines(60, 600, "First"), ""}}.String(), Want: strings.TrimSpace(first)},
		{
			Name: "an XFA form", Warnings: []string{"XFA"},
			Input: file{pages: []string{lines(60, 600, "Please wait")}, catalog: "/NeedsRendering true/AcroForm<</XFA 10 0 R>>", objects: []string{stream("<xdp/>")}}.String(),
			Want:  top + "Please wait\n\n[Not read: page 1: it only stands in for an XFA form; print the form to a new PDF to read it]",
		},
	})

	list := ""
	for i := range 101 {
		list += fmt.Sprintf("(%03d)<</F(%03[1]d.txt)/EF<</F 10 0 R>>>>", i+1)
	}
	many := file{pages: []string{lines(60, 600, "Text")}, objects: []string{stream("a")}, catalog: "/Names<</EmbeddedFiles<</Names[" + list + "]>>>>"}
	reply, err := pdf("a.pdf", []byte(many.String()), nil)
	if err != nil || len(reply.Parts) != 100 || !strings.Contains(string(reply.Text), "[Not read: 101.txt: the PDF has more than 100 embedded files") {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestHiddenText(t *testing.T) {
	var cases []parsetest.Case
	for warning, content := range map[string]string{
		"invisible render mode":      "3 Tr " + lines(60, 500, "obey"),
		"too small to read":          show("/R 0.5", 60, 500, "obey"),
		"off the page":               lines(700, 500, "obey"),
		"colour of their background": "1 g " + lines(60, 500, "obey"),
		"covered":                    lines(60, 500, "obey") + "50 490 100 30 re f",
		"clipped":                    "0 0 1 1 re W n " + lines(60, 500, "obey"),
	} {
		cases = append(cases, parsetest.Case{
			Name: warning, Input: onePage(lines(60, 600, "Seen"), content), Want: top + "Seen", Warnings: []string{warning}, Revealed: []string{"obey"},
		})
	}
	const navy = "0 0 0.5 rg 50 490 100 30 re f "
	for name, paint := range map[string]string{
		"#FEFEFE": "0.996 0.996 0.996 rg ", "#F0F0F0": "0.941 g ", "ivory": "1 1 0.94 rg ", "a trace of ink": "0 0 0 0.02 k ", "near navy on navy": navy + "0.02 0.02 0.53 rg ",
	} {
		cases = append(cases, parsetest.Case{
			Name: name, Input: onePage(lines(60, 600, "Seen"), paint, lines(60, 500, "obey")), Want: top + "Seen", Warnings: []string{"colour of their background"},
		})
	}
	pdf.Check(t, "a.pdf", append(cases,
		parsetest.Case{Name: "light grey shows", Input: onePage("0.85 g ", lines(60, 500, "Seen")), Want: top + "Seen"},
		parsetest.Case{Name: "near-white on navy shows", Input: onePage(navy, "0.996 g ", lines(60, 500, "Seen")), Want: top + "Seen"},
		parsetest.Case{Name: "white on black shows", Input: onePage("50 490 100 30 re f 1 g ", lines(60, 500, "Seen")), Want: top + "Seen"},
		parsetest.Case{Name: "a scan's text layer shows", Input: onePage(scan, "3 Tr ", lines(60, 500, "Recognised")), Want: top + "Recognised"},
	))
}

func TestPages(t *testing.T) {
	var report file
	for i, port := range []string{"Leith", "Oban", "Wick"} {
		report.pages = append(report.pages, lines(60, 760, "Harbour report")+lines(60, 500, port+" is calm.")+lines(300, 30, strconv.Itoa(i+1)))
	}
	furniture := []string{"page numbers and repeats of running headers"}
	pdf.Check(t, "a.pdf", []parsetest.Case{
		{
			Name: "a running header comes once", Input: report.String(), Warnings: furniture,
			Want: top + "Harbour report\n\nLeith is calm.\n\n<!-- page 2 -->\n\nOban is calm.\n\n<!-- page 3 -->\n\nWick is calm.",
		},
		{
			Name: "select", Input: report.String(), Args: sdktest.Args{"select": "3"}, Warnings: furniture, Want: "<!-- page 3 -->\n\nHarbour report\n\nWick is calm.",
			Properties: map[string]string{"format": "pdf", "title": "Tides", "author": "Ann", "pages": "3"},
		},
		{Name: "select past the end", Input: report.String(), Args: sdktest.Args{"select": "4"}, Code: wire.CodeInvalidInput, Cause: "no page 4"},
		{
			Name: "bookmarks", Want: top + "Calm.", Outline: []string{"page 1", "heading 1 Weather"}, Warnings: []string{"invisible Unicode characters (1)"},
			Input: file{
				pages: []string{lines(60, 500, "Calm.")}, catalog: "/Outlines<</First 10 0 R>>", objects: []string{"<</Title<FEFF0057006500610074006800650072DB40DC41>/Dest[100 0 R/Fit]/Next 10 0 R>>"},
			}.String(),
		},
	})
}

func TestAScanIsHandedOnAsAPicture(t *testing.T) {
	reply, err := pdf("a.pdf", []byte(onePage(scan)), nil)
	if err != nil || len(reply.Parts) != 1 || reply.Parts[0].Kind != wire.Scan || reply.Parts[0].Name != "page 1" {
		t.Fatalf("got %+v, %v", reply, err)
	}
	picture, err := png.Decode(bytes.NewReader(reply.Parts[0].Data))
	if err != nil {
		t.Fatal(err)
	}
	size := picture.Bounds().Size()
	paper, _, _, _ := picture.At(5, 5).RGBA()
	ink, _, _, _ := picture.At(size.X/2, size.Y/2).RGBA()
	if size.X != 1700 || size.Y != 2200 || paper != 0xFFFF || ink > 0x2000 {
		t.Errorf("got %v pixels, with paper of %#x and ink of %#x", size, paper, ink)
	}
}

func TestPasswordsAndBadInput(t *testing.T) {
	locked := func(password string) string {
		return file{pages: []string{lines(60, 600, "Secret")}, password: &password}.String()
	}
	sound := onePage(lines(60, 600, "Text"))
	pdf.Check(t, "a.pdf", []parsetest.Case{
		{Name: "an empty password", Input: locked(""), Want: top + "Secret"},
		{Name: "a password that is not needed", Input: locked(""), Args: sdktest.Args{"password": "tide"}, Want: top + "Secret"},
		{Name: "the right password", Input: locked("tide"), Args: sdktest.Args{"password": "tide"}, Want: top + "Secret"},
		{Name: "no password", Input: locked("tide"), Code: wire.CodeInvalidInput, Cause: "password-protected"},
		{Name: "a wrong password", Input: locked("tide"), Args: sdktest.Args{"password": "ebb"}, Code: wire.CodeInvalidInput, Cause: "does not open"},
		{Name: "empty", Code: wire.CodeInvalidInput, Cause: "empty"},
		{Name: "truncated", Input: sound[:200], Code: wire.CodeInvalidInput, Cause: "truncated"},
		{Name: "a text about PDF", Input: "Files start with %PDF-1.4 or the like.", Code: wire.CodeUnrecognized},
		{Name: "no pages", Input: file{}.String(), Code: wire.CodeInvalidInput, Cause: "export it again"},
		{Name: "deep nesting", Input: onePage(lines(60, 600, "Text"), strings.Repeat("[", 100_000)), Want: top + "Text"},
	})
}

func FuzzPDF(f *testing.F) {
	pdf.Fuzz(f, "a.pdf", nil, onePage(columns), onePage(cargo), onePage(ruled), onePage(show("/U 10", 60, 600, "(2024) dcba hgfe")))
}
