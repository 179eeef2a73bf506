package parser_test

import (
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

const article = `<nav><a href="/">Home</a></nav><main><h1>Tides</h1><p>The tide turns twice a day.</p><div class="share">Share</div></main><footer>Legal</footer>`

var htmlCases = []parsetest.Case{
	{
		Name: "a page", Want: "# Tides\n\nIt **turns** & *turns*.  \n[Tables](https://example.com/a_b)",
		Input: `<!DOCTYPE html><title>Sea</title><meta name=author content=Ann><style>p{margin:0}</style><script>write("<p>no")</script>` +
			"<h1>Tides</h1><p>It\n <b>turns</b> &amp; <i>turns</i>.<br><a href='https://example.com/a_b'>Tables</a>",
		Outline: []string{"heading 1 Tides"}, Properties: map[string]string{"format": "html", "title": "Sea", "author": "Ann"},
	},
	{Name: "a fragment of rows", Input: "<tr><th>a<th>b<tr><td>1<td>2", Want: "| a | b |\n| --- | --- |\n| 1 | 2 |"},
	{
		Name: "spans", Input: "<table><caption>Cargo</caption><tr><th colspan=2>Wide<th rowspan=2>Tall<tr><td>a|b<td><p>c<p>d<tr><td rowspan=2>e<td>f<tr><td>g</table>",
		Want: "Cargo\n\n| Wide | | Tall |\n| --- | --- | --- |\n| a\\|b | c<br>d | |\n| e | f | |\n| | g | |",
	},
	{Name: "a table for layout", Input: "<table role=presentation><tr><td><h2>News</h2><td>Text</table>", Want: "## News\n\nText"},
	{Name: "lists", Input: "<ol start=3><li>Moor<ul><li>Bow</ul><li>Sail</ol><ol type=a><li>Letter</ol>", Want: "3. Moor\n   - Bow\n4. Sail\n- a. Letter"},
	{Name: "code", Input: "<pre><code class=language-go>if a &lt; b {\n\t*p*\n}</code></pre><p>Call <code>f(`)</code>", Want: "```go\nif a < b {\n\t*p*\n}\n```\n\nCall `` f(`) ``"},
	{Name: "mathematics", Input: "<p><math><msup><mi>x</mi><mn>2</mn></msup></math>", Want: "${x}^{2}$"},
	{Name: "pictures and frames", Input: `<img alt="A quay" src=q.png><img src=r.png><iframe src=x></iframe>`, Want: "![A quay](q.png)", Warnings: []string{"no description (1), frames"}},
	{
		Name: "documents within the page", Input: `<iframe srcdoc="<p>In &amp; out"></iframe><embed src="data:application/pdf;base64,JVBERg==">`, Warnings: []string{"an embedded file is left out"},
		Want: "{frame.html: <p>In & out}\n\n[Not read: an embedded file: the page holds it as a data: address; save it as a file of its own]",
	},
	{Name: "a script's link is text", Input: `<a href=" java&#10;script:alert(1)">Go</a>`, Want: "Go"},
	{Name: "text stays text", Input: "<p>&lt;script&gt;x&lt;/script&gt;<p># one [a](b)", Want: "\\<script>x\\</script>\n\n\\# one \\[a](b)"},
	{Name: "a declared charset", Input: "<meta charset=koi8-r><p>\xC4\xC1", Want: "да"},
	{Name: "a wrong declaration", Input: "<meta charset=iso-8859-1><p>café", Want: "café"},
	{Name: "a byte order mark wins", Input: "\uFEFF<meta charset=shift_jis><p>港", Want: "港"},
	{Name: "a detected charset", Input: "<p>caf\xE9 cr\xE8me", Want: "café crème", Warnings: []string{"Windows-1252"}},
	{Name: "UTF-16 and CRLF", Input: parsetest.UTF16("\uFEFF<P>café\r\ncrème</P>"), Want: "café crème"},
	{
		Name: "hidden text", Want: "Seen", Warnings: []string{"hidden elements"}, Revealed: strings.Fields("one two three four five six seven"),
		Input: `<style>div > .x{display:none}</style><p>Seen<p style="display: none">one<p hidden>two<div><p class=x>three</div><p style=font-size:0>four` +
			`<p style="color:#fff">five<p style="position:absolute;left:-9999px">six</p><template>seven</template>`,
	},
	{Name: "what only looks hidden", Input: `<style>@media print{p{display:none}}</style><p style="color:#fff;background:#036">Seen`, Want: "Seen"},
	{Name: "the whole page", Input: article, Want: "[Home](/)\n\n# Tides\n\nThe tide turns twice a day.\n\nShare\n\nLegal"},
	{
		Name: "the main content", Input: article, Args: sdktest.Args{"main_content": true},
		Want: "# Tides\n\nThe tide turns twice a day.", Warnings: []string{"outside its main content (3)"},
	},
	{Name: "truncated", Input: "<p>Cut <b>short</b><a href='x", Want: "Cut **short**"},
	{Name: "deep nesting", Input: strings.Repeat("<div>", 1001), Code: wire.CodeLimitExceeded, Cause: "1000 levels"},
}

func TestHTML(t *testing.T) { text.Check(t, "a.html", htmlCases) }

func FuzzHTML(f *testing.F) { text.Fuzz(f, "a.html", nil, parsetest.Inputs(htmlCases)...) }
