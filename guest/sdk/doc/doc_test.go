package doc_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
)

func run(options sdktest.Args, describe func(*doc.Writer)) *wire.Reply {
	reply, err := sdktest.Parse(func(call *sdk.Call, document *sdk.Document) error {
		w := doc.NewWriter(call, document)
		describe(w)
		w.Close()
		return nil
	}, "", nil, options)
	if err != nil {
		panic(err)
	}
	return reply
}

func markdown(describe func(*doc.Writer)) string { return string(run(nil, describe).Text) }

func row(w *doc.Writer, cells ...string) {
	w.Row()
	for _, cell := range cells {
		w.TextCell([]byte(cell))
	}
}

func styled(w *doc.Writer, style doc.Style, text string) {
	w.SetStyle(style)
	w.Text(text)
	w.SetStyle(0)
}

func Example() {
	fmt.Print(markdown(func(w *doc.Writer) {
		w.Heading(1)
		w.Text("Prices")
		w.Paragraph()
		w.Text("# is not a heading here")
		w.BeginTable(0)
		w.TextRow([][]byte{[]byte("item"), []byte("cost")})
		w.TextRow([][]byte{[]byte("tea | coffee"), []byte("2")})
		w.EndTable()
	}))
	// Output:
	// # Prices
	//
	// \# is not a heading here
	//
	// | item | cost |
	// | --- | --- |
	// | tea \| coffee | 2 |
}

func TestHarmlessTextGainsNoBackslash(t *testing.T) {
	for _, text := range []string{
		"2*3 = 6", "a * b * c", "snake_case_name and __", "a < b > c", "x<5, y>3", "see [1] and [2] (later)", "R&D; AT&T", `C:\Users\me`,
		"#hashtag", "-5 degrees", "+1", "3.14 is pi", "~5 to ~10", "a | b", "$5 and $10", "it`s", "Name: ______", "100%!", "=SUM(A1)",
	} {
		if got := markdown(func(w *doc.Writer) { w.Text(text) }); got != text+"\n" {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestStructure(t *testing.T) {
	for name, c := range map[string]struct {
		describe func(*doc.Writer)
		want     string
	}{
		"flat lists": {func(w *doc.Writer) {
			for _, item := range []struct {
				level  int
				marker string
			}{{0, "9."}, {2, ""}, {2, "a)"}, {0, "10."}, {1, "3."}, {1, "4."}} {
				w.ListItem(item.level, item.marker)
				w.Text("x")
			}
			w.Paragraph()
			w.Text("after")
		}, "9. x\n   - x\n   - a) x\n10. x\n\n    3. x\n    4. x\n\nafter\n"},
		"blocks in an item in a quote": {func(w *doc.Writer) {
			w.BeginQuote()
			w.BeginItem("iv.")
			w.Paragraph()
			w.Text("one")
			w.CodeBlock("go", []byte("a\n\n```\n"))
			w.EndItem()
			w.EndQuote()
			w.Text("out")
		}, "> - iv. one\n>\n>   ````go\n>   a\n>\n>   ```\n>   ````\n\nout\n"},
		"emphasis": {func(w *doc.Writer) {
			styled(w, doc.Bold, "No")
			styled(w, doc.Bold, "te:")
			w.Text("this")
			styled(w, doc.Italic, " and ")
			styled(w, doc.Code, "a`b")
			styled(w, doc.Superscript, "2")
		}, "**Note**:this *and* `` a`b ``<sup>2</sup>\n"},
		"links": {func(w *doc.Writer) {
			for _, link := range [][2]string{{"a b(.html", "[x]"}, {"https://a.example/", "https://a.example/"}, {"Java\nScript:x()", "y"}} {
				w.SetLink(link[0])
				w.Text(link[1] + " ")
			}
			w.Image("a cat", "data:image/png;base64,AAAA")
		}, "[\\[x\\]](a%20b%28.html) <https://a.example/> y ![a cat]()\n"},
		"notes and math": {func(w *doc.Writer) {
			w.Math(`a<b`)
			w.FootnoteRef("1")
			w.Text("(x)")
			w.DisplayMath(`\frac{1}{2}`)
			w.BeginFootnote("1")
			w.Text("one")
			w.Paragraph()
			w.Text("two")
			w.EndFootnote()
		}, "$a< b$[^1]\\(x)\n\n$$\\frac{1}{2}$$\n\n[^1]: one\n\n    two\n"},
		"merged cells": {func(w *doc.Writer) {
			w.BeginTable(0)
			w.Row()
			w.Cell(2, 2)
			w.Text("big")
			w.TextCell([]byte("c"))
			row(w, "d")
			row(w, "", " ")
			row(w, "e")
		}, "| big | | c |\n| --- | --- | --- |\n| | | d |\n| e | | |\n"},
		"blocks in a cell": {func(w *doc.Writer) {
			w.BeginTable(0)
			w.Cell(1, 1)
			w.Heading(1)
			w.Text("top")
			w.ListItem(0, "1.")
			w.Text("item")
			w.BeginTable(0)
			for _, text := range []string{"a", "b"} {
				w.Cell(1, 1)
				w.Paragraph()
				w.Text(text)
				w.Paragraph()
			}
			row(w, "c", "d")
			w.EndTable()
			w.TextCell([]byte("next"))
		}, "| top<br>1. item<br>a \\| b<br>c \\| d | next |\n| --- | --- |\n"},
		"sections": {func(w *doc.Writer) {
			w.Page(2)
			w.Sheet(1, "Q1 *a*")
			w.Slide(3, "")
			w.Markdown([]byte("*as"))
			w.Markdown([]byte(" is*"))
			w.Text("end")
		}, "<!-- page 2 -->\n\n## Q1 \\*a\\*\n\n<!-- slide 3 -->\n\n*as is*\n\nend\n"},
	} {
		if got := markdown(c.describe); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestLateWideRowLosesNoCell(t *testing.T) {
	got := markdown(func(w *doc.Writer) {
		w.BeginTable(0)
		row(w, "a", "b")
		for range 200_000 {
			row(w, "1", "2")
		}
		row(w, "1", "2", "late")
	})
	last := got[strings.LastIndex(got, "\n\n")+2:]
	if !strings.HasPrefix(last, "| a | b | |\n| --- | --- | --- |\n") || !strings.HasSuffix(last, "| 1 | 2 | late |\n") || strings.Count(got, "| 1 | 2 ") != 200_001 {
		t.Errorf("the last table is %.100q", last)
	}
}

func TestOutlineAndAttachmentsPointAtTheirText(t *testing.T) {
	reply := run(nil, func(w *doc.Writer) {
		w.Text("intro")
		w.Heading(2)
		styled(w, doc.Italic, "a_b\n*c*")
		w.BeginTable(0)
		row(w, "cell")
		w.Attach("inner.txt", []byte("data"))
		w.EndTable()
	})
	want := []wire.Mark{{Kind: wire.SectionHeading, Number: 2, Title: "a_b *c*", Offset: len("intro\n\n")}}
	if !slices.Equal(reply.Sections, want) {
		t.Errorf("sections %v", reply.Sections)
	}
	if len(reply.Parts) != 1 || !strings.HasSuffix(string(reply.Text[:reply.Parts[0].Offset]), "| --- |\n\n") {
		t.Errorf("parts %v in %q", reply.Parts, reply.Text)
	}
}

func TestInvisibleCharacters(t *testing.T) {
	const carrier = "a\U000E0068\U000E0069\u200b\u202e\u200db😀\uFE01\uFE02\U000E0100"
	describe := func(w *doc.Writer) {
		w.Text(carrier)
		if !w.OmitHidden("hidden runs") {
			w.Text("secret")
		}
	}
	reply := run(nil, describe)
	want := []string{"left out hidden text: hidden runs (1), invisible Unicode characters (7); set include_hidden to keep it"}
	if string(reply.Text) != "ab😀\uFE01\n" || !slices.Equal(reply.Warnings, want) {
		t.Errorf("got %+q, %q", reply.Text, reply.Warnings)
	}
	reply = run(sdktest.Args{"include_hidden": true}, describe)
	if string(reply.Text) != carrier+"secret\n" || reply.Warnings != nil {
		t.Errorf("with include_hidden: %+q, %q", reply.Text, reply.Warnings)
	}
	const needed = "👩\u200d💻 ❤\uFE0F\u200d🔥 1\uFE0F\u20E3 می\u200cخواهم 🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"
	if reply = run(nil, func(w *doc.Writer) { w.Text(needed) }); string(reply.Text) != needed+"\n" || reply.Warnings != nil {
		t.Errorf("characters with a job: %+q, %q", reply.Text, reply.Warnings)
	}
}

func TestNoRouteCarriesTagCharacters(t *testing.T) {
	const text = "a\U000E0068\x1b\xff"
	reply := run(nil, func(w *doc.Writer) {
		w.SetProperty(wire.PropertyTitle, text)
		w.Sheet(1, text)
		w.Heading(1)
		w.SetLink(text)
		w.Image(text, text)
		w.Math(text)
		w.FootnoteRef(text)
		w.ListItem(0, text)
		w.CodeBlock(text, []byte(text))
		w.Markdown([]byte(text))
		w.Attach(text, nil)
		w.BeginTable(0)
		row(w, text)
	})
	all := fmt.Sprint(string(reply.Text), reply.Properties, reply.Sections, reply.Parts)
	if strings.Contains(all, "\U000E0068") || strings.Contains(all, "\x1b") || strings.Contains(all, "\xff") {
		t.Errorf("got %+q", all)
	}
}

func TestSelect(t *testing.T) {
	names := []string{"Summary", "2024", "a, b", "1", "Last"}
	for spec, want := range map[string]string{
		"": "12345", "1-2,5": "125", "4-": "45", "-2": "12", " 2 – 3 ,": "23", "3-99": "345", "summary,last": "15", "2024": "2", "a, b": "3", "1": "4",
		"0": "no sheet 0", "6": "the document has 5", "3-2": "runs backwards", "Nope": `one of "Summary", "2024"`, ",": "names no sheet", "-": "no sheet is named",
	} {
		selection, err := doc.Select(spec, "sheet", len(names), names)
		got := ""
		for n := 1; n <= len(names); n++ {
			if selection.Has(n) {
				got += fmt.Sprint(n)
			}
		}
		if err == nil && got != want || err != nil && (want[0] <= '9' || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %s, %v; want %s", spec, got, err, want)
		}
	}
}
