package doc_test

import (
	"bytes"
	"html"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
)

// These tests hand the Writer's output to an independent Markdown parser.
var parser = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Footnote),
	goldmark.WithRendererOptions(goldhtml.WithUnsafe()))

var pieces = []string{
	"a", "b", "word", "é", "語", "€", "。", "1", "1.", "2)", " ", " ", " ", "\n", "\t", "\u00a0", "*", "**", "_", "__", "~", "~~", "`", "```", "|", "\\", "#", "-", "--", "+", "=",
	">", "<", "<b>", "<div", "<br>", "<!--", "@", "[", "]", "(", ")", "](", "]:", "[^", "^", "!", "&", "amp;", "&#35;", ":", ".", "\"", "http://x.y",
}

const rounds = 20_000

func randomText(r *rand.Rand, most int) string {
	var text strings.Builder
	for range r.IntN(most + 1) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

func toHTML(t *testing.T, source string) string {
	var out bytes.Buffer
	if err := parser.Convert([]byte(source), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// lines is text with the white space that Markdown cannot hold taken from each line's ends.
func lines(text string) string {
	var kept []string
	for line := range strings.SplitSeq(text, "\n") {
		if line = strings.TrimSpace(line); line != "" {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

var (
	rowTag  = regexp.MustCompile(`(?s)<tr>(.*?)</tr>`)
	cellTag = regexp.MustCompile(`(?s)<t[hd]>(.*?)</t[hd]>`)
	breaks  = strings.NewReplacer("<br>", "\n", "<p>", "\n", "</p>", "\n")
	styles  = regexp.MustCompile(`</?(strong|em|del|code|sup|sub|a)>|<a href="u">|<!---->`)
)

// textOf returns the text of HTML, with any element that is not a line break made plain to see.
func textOf(fragment string) string {
	return lines(html.UnescapeString(strings.ReplaceAll(breaks.Replace(fragment), "<", "‹")))
}

func TestAMarkIsOneParagraphOfText(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for range rounds / 4 {
		what, why := randomText(r, 6), randomText(r, 8)
		source := markdown(func(w *doc.Writer) {
			w.SetStyle(doc.Code)
			w.SetLink("u")
			w.Unread(what, why)
		})
		if got, want := textOf(toHTML(t, source)), wire.UnreadMark(what, why); got != want {
			t.Fatalf("%q reads %q, want %q", source, got, want)
		}
	}
}

func TestTablesParseBackToTheSameCells(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range rounds / 2 {
		var want [][]string
		source := markdown(func(w *doc.Writer) {
			if r.IntN(4) == 0 {
				w.BeginQuote()
			}
			w.BeginTable(0)
			for range 1 + r.IntN(4) {
				w.Row()
				var cells []string
				for range 1 + r.IntN(4) {
					text := randomText(r, 5)
					if cells = append(cells, lines(text)); r.IntN(2) == 0 {
						w.TextCell([]byte(text))
					} else {
						w.Cell(1, 1)
						w.Text(text)
					}
				}
				if cells = trimBlanks(cells); len(cells) > 0 {
					want = append(want, cells)
				}
			}
		})
		var got [][]string
		for _, row := range rowTag.FindAllStringSubmatch(toHTML(t, source), -1) {
			var cells []string
			for _, cell := range cellTag.FindAllStringSubmatch(row[1], -1) {
				cells = append(cells, textOf(cell[1]))
			}
			got = append(got, trimBlanks(cells))
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%s\n got %q\nwant %q", source, got, want)
		}
	}
}

func trimBlanks(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func TestTextParsesBackToTheSameText(t *testing.T) {
	blocks := []struct {
		start func(*doc.Writer)
		tags  *strings.Replacer
	}{
		{(*doc.Writer).Paragraph, strings.NewReplacer()},
		{func(w *doc.Writer) { w.ListItem(0, "") }, strings.NewReplacer("<ul>\n<li>", "", "</li>\n</ul>", "")},
		{func(w *doc.Writer) { w.Heading(2) }, strings.NewReplacer("<h2>", "", "</h2>", "")},
		{func(w *doc.Writer) { w.BeginTable(0) }, strings.NewReplacer("<table>\n<thead>\n<tr>\n<th>", "", "</th>\n</tr>\n</thead>\n</table>", "")},
	}
	r := rand.New(rand.NewPCG(2, 2))
	failures := 0
	for round := range 3 * rounds {
		kind, withStyles := r.IntN(len(blocks)), round%2 == 0
		want := ""
		source := markdown(func(w *doc.Writer) {
			blocks[kind].start(w)
			for range 1 + r.IntN(4) {
				if withStyles {
					w.SetStyle(doc.Style(r.IntN(64) & r.IntN(64) & r.IntN(64)))
					w.SetLink([]string{"", "", "", "u"}[r.IntN(4)])
				}
				text := randomText(r, 4)
				w.Text(text)
				want += text
			}
		})
		got := blocks[kind].tags.Replace(toHTML(t, source))
		if withStyles {
			got = styles.ReplaceAllString(got, "")
		}
		if got, want = textOf(got), lines(want); kind == 2 {
			want = strings.ReplaceAll(want, "\n", " ")
		}
		if got != want {
			t.Errorf("%q\n got %q\nwant %q", source, got, want)
			if failures++; failures == 12 {
				return
			}
		}
	}
}

// FuzzWriter makes calls in any order. The output stays valid, and text never becomes HTML.
func FuzzWriter(f *testing.F) {
	f.Add([]byte("\x00\x05\x06\x07\x00\x05\x07\x00\x08\x02\x00\x03\x00\x0c"), "<x>*a*\n|")
	f.Fuzz(func(t *testing.T, calls []byte, text string) {
		source := markdown(func(w *doc.Writer) {
			for _, c := range calls[:min(len(calls), 200)] {
				n := int(c / 24)
				[]func(){
					func() { w.Text(text) }, w.Paragraph, func() { w.ListItem(n, text) }, func() { w.BeginItem("") }, w.EndItem,
					func() { w.BeginTable(n) }, w.Row, func() { w.Cell(n, n) }, w.EndTable, func() { w.TextCell([]byte(text)) },
					w.BeginQuote, w.EndQuote, func() { w.Heading(n) }, func() { w.SetStyle(doc.Style(c)) }, func() { w.SetLink(text[:min(n, len(text))]) },
					func() { w.Image(text, text) }, func() { w.Math(text) }, func() { w.FootnoteRef(text) }, func() { w.BeginFootnote(text) },
					func() { w.CodeBlock(text, []byte(text)) }, w.LineBreak, w.Rule, func() { w.Sheet(n, text) }, func() { w.Text("<x>") },
				}[c%24]()
			}
		})
		if !utf8.ValidString(source) || strings.Contains(toHTML(t, source), "<x>") {
			t.Errorf("%q", source)
		}
	})
}

func TestPlainTextBecomesOnlyParagraphsListsAndQuotes(t *testing.T) {
	allowed := regexp.MustCompile(`</?(p|ul|ol|li|blockquote|pre|code)>|<ol start="\d+">|<br>`)
	letters := func(text string) string { return regexp.MustCompile(`[^a-z語]`).ReplaceAllString(text, "") }
	r := rand.New(rand.NewPCG(3, 3))
	for range rounds / 2 {
		text := randomText(r, 12)
		source := markdown(func(w *doc.Writer) { w.PlainText([]byte(text)) })
		got := allowed.ReplaceAllString(toHTML(t, source), "")
		if strings.Contains(got, "<") || letters(html.UnescapeString(got)) != letters(text) {
			t.Fatalf("%q became %q, which is %q", text, source, got)
		}
	}
}
