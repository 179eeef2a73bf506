package convert

import (
	"bytes"
	"html"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/cordon/cordon/guest/wire"
)

func TestRecognizedTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"# one":                      `\# one`,
		"* item, 2 * 3":              "* item, 2 * 3",
		"*not* _so_ a~~b~~":          `\*not\* \_so\_ a\~\~b\~\~`,
		"snake_case, R&D, &amp; <b>": `snake_case, R&D, \&amp; \<b>`,
	} {
		if got := string(markdown([]byte(text))); got != want+"\n" {
			t.Errorf("%q became %q", text, got)
		}
	}
}

// checkMark has an independent parser read a mark, which must be one paragraph of just its text.
func checkMark(t *testing.T, what, why string) {
	mark := wire.UnreadMark(what, why)
	var page bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Footnote)).Convert(markLine(mark), &page); err != nil {
		t.Fatal(err)
	}
	text, isParagraph := strings.CutPrefix(strings.TrimSuffix(page.String(), "</p>\n"), "<p>")
	if !isParagraph || strings.ContainsAny(text, "<\n\x1b\u202e\U000E0041") || html.UnescapeString(text) != mark {
		t.Fatalf("%q reads %q", mark, page.String())
	}
}

func TestAMarkStaysText(t *testing.T) {
	pieces := strings.Split("a|é| |\n\n|\x1b|\u202e|\U000E0041|\xff|*|**|_|~~|`|\\|#|<b>|<!--|[|]|](u)|]: u|[^1]|!|&amp;|\"|(|)", "|")
	r := rand.New(rand.NewPCG(1, 2))
	random := func() (text string) {
		for range r.IntN(7) {
			text += pieces[r.IntN(len(pieces))]
		}
		return text
	}
	for range 5000 {
		checkMark(t, random(), random())
	}
}

func FuzzMark(f *testing.F) {
	f.Add("a](http://b) <c>", "d]: e\n# f")
	f.Fuzz(checkMark)
}
