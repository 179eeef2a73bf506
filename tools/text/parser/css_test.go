package parser_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cordon/cordon/tools/internal/parsetest"
)

// styled returns a page whose one word lies in the element ".a". It has no html, body or tbody tag.
func styled(css string) string {
	return `<style>` + css + `</style><table role=none><tr><td class=box><input type=checkbox id=c>` +
		`<p class="a b" ARIA-expanded="true" data_x="one two" lang=en-GB title='a,]{"'>word</table>`
}

func shown(t *testing.T, page string) string {
	t.Helper()
	reply, err := text("a.html", []byte(page), nil)
	if err != nil {
		t.Fatal(err)
	}
	return parsetest.Markdown(reply)
}

func checkSheets(t *testing.T, want bool, format string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if css := fmt.Sprintf(format, part); strings.Contains(shown(t, styled(css)), "word") != want {
			t.Errorf("%.200s: the text must show: %v", css, want)
		}
	}
}

func TestSelectors(t *testing.T) {
	matching := []string{
		"[aria-expanded]", ".a[aria-expanded=true]", `p[ aria-expanded = "TRUE" i ]`, "[data_x~=two]", "[lang|=EN]", "[data_x^=on]", "[data_x$='wo']", `[data_x*="e t"]`,
		`[title='a,]{"']`, ".a:not(.c, [open])", ":is(.c, .b)", ".a:where(p)", ":root .a", "html > body .a", "table > tbody > tr > td > .a", `.\61 `, ".c, .b",
	}
	checkSheets(t, true, ".a{display:none} %s{display:block}", matching...)
	checkSheets(t, false, "%s{display:none}", matching...)

	others := []string{
		".a[aria-expanded=false]", ".a[open]", ".a[aria-expanded=TRUE]", ".a[data_x~=on]", ".a[lang|=e]", ".a[data_x^='']", ".a:not(.b)", ".a:is(.c, div)",
		".a::before", ".a:after", ".a::selection", ".c:hover", ".c:hover .a", ".c > #c:checked ~ .a", "body > .a", ".a >", ".a%",
	}
	checkSheets(t, false, ".a{display:none} %s{display:block}", others...)
	checkSheets(t, true, "%s{display:none}", others...)

	doubtful := []string{
		".a:hover", ".box:focus-within .a", ":target", "#c:checked ~ .a", ".box > input + .a", ".a:nth-child(2n + 1)", ".box:has(> :checked) .a", ".a:not(:empty)",
		".a:not(.c .a)", ":is(.box .a)", ".a:invented(1, 2)", "svg|p.a", ".a[xml|lang]", strings.Repeat(":is(", 9) + ".a" + strings.Repeat(")", 9), strings.Repeat(".a", 99),
	}
	checkSheets(t, true, ".a{display:none} %s{display:block}", doubtful...)
	checkSheets(t, true, "%s{display:none}", doubtful...)
	checkSheets(t, false, "%s", ".a.b.b{display:none} .a:hover{display:block}", ".a{display:none!important} .a:hover{display:block}", ".a{display:none} .a:hover{color:red}", "p{display:none} :where(.a){display:block}")
}

func TestConditions(t *testing.T) {
	holding := []string{"@media screen", "@MEDIA only screen and (min-width:40em)", "@media not print", "@media print, (width <= 2000px)", "@media(max-width:1280px)"}
	checkSheets(t, true, ".a{display:none} %s{.a{display:block}}", holding...)
	checkSheets(t, false, "%s{.a{display:none}}", holding...)

	failing := []string{"@media print", "@media (max-width:600px)", "@media (hover) and (width < 600px)", "@media not all and (min-width:600px)", "@keyframes k"}
	checkSheets(t, false, ".a{display:none} %s{.a{display:block}}", failing...)
	checkSheets(t, true, "%s{.a{display:none}}", failing...)

	doubtful := []string{
		"@media (orientation:landscape)", "@media not (hover)", "@media (width < 1px) or (color)", "@media (min-width:calc(1px))", "@media (not (width < 1px))",
		"@supports not (display:grid)", "@container (width > 1px)", "@scope (.box)",
	}
	checkSheets(t, true, ".a{display:none} %s{.a{display:block}}", doubtful...)
	checkSheets(t, true, "%s{.a{display:none}}", doubtful...)
}

func TestTheCascade(t *testing.T) {
	checkSheets(t, true, "%s",
		".a{display:none; &.b{display:block}}", ".a{display:none} .box{color:red; > .a{display:block}}", ".a{color:red; .c{top:0; display:none}}", ".a{display:none; @media screen{display:block}}",
		"@layer x{.a.b{display:none}} p{display:block}", "@layer x, y; @layer y{p{display:block}} @layer x{.a{display:none}}", "@layer x{p{display:block!important}} .a{display:none!important}",
		`.a{display:none} .c{content:"/*{"} .b{display:block}`, ".a{display:none} .b{display:block", ".a{display:none}</style><noscript><style>.a{display:block}</style></noscript><style>",
		".a{display:none}"+strings.Repeat(".c .a{display:none}", 300)+".box .a{display:block}", ".a{display:none}"+strings.Repeat("@media all{", 40)+".a{display:block}",
		".a{position:absolute;left:-9999px} .a:focus{left:0}", ".a{position:absolute;top:-9999px} .b{position:static}", ".a{left:-9999px}", ".a{margin-left:-9999px} .b{margin:0}",
		".a{transform:scale(0)} .b{transform:none}", ".a{content-visibility:hidden} .b{content-visibility:auto}", ".a{font-size:0} .b{font-size:1em}",
		".a{height:0;overflow:hidden;padding-bottom:56%}", ".a{visibility:hidden;animation:appear 1s forwards}", ".a{max-height:0;overflow:hidden} :checked + .a{max-height:9em}",
	)
	checkSheets(t, false, "%s",
		".box{.a{display:none}}", ".a{.c{top:0} display:none}", "@layer x{.a.b{display:block}} p{display:none}", "/* it's */ .a{display:/**/none}", "<!-- .a{display:none} -->",
		".a{position:absolute;left:-9999px;top:0}", ".a{clip:rect(0,0,0,0);clip-path:none}", ".box{font-size:0} .a{font-size:2em}",
	)
}

func TestTextNearItsBackground(t *testing.T) {
	checkSheets(t, false, ".a{color:%s}", "#FEFEFE", "#f0f0f0", "#ffff", "#00000010", "snow", "WhiteSmoke", "rgb(99% 99% 99%)", "rgb(250.5, 250, 250)", "rgba(255,255,255,.5)", "hsl(200deg 50% 98%)")
	checkSheets(t, true, ".a{color:%s}", "#ddd", "yellow", "#0008", "rgba(0,0,0,.3)", "hsl(60, 100%, 50%)", "var(--ink)", "rgb(var(--ink))", "oklch(.2 0 0)")
	checkSheets(t, false, "%s", ".box{background:navy} .a{color:#050585}", ".a{background:hsl(120,100%,25%);color:green}", "body{background:#0a0a0a}", ".box{background:#000} .a{background:#fff8;color:#888}",
		".a{color:#fefefe} a:hover{background:red} ::selection{background:blue}")
	checkSheets(t, true, ".a{color:#fefefe} %s", "body{background:navy}", ":root{color-scheme:dark}", "tr:nth-child(odd){background:navy}", ".a:hover{color:red}", ".b{color:inherit}",
		".box{background:url(a.png);background-color:#fff}", ".a{text-shadow:0 0 2px #000}", ".box::before{background:navy}", ".box{position:relative}", ".a{margin-top:-4em}",
		"@media (prefers-color-scheme:dark){body{background:#000}}")
	if got := shown(t, `<font color=white>one <a href="https://example.com">two</a></font>`); got != "[two](https://example.com)" {
		t.Errorf("a link within white text reads %q", got)
	}
}

func TestAResetUndoesWhatHides(t *testing.T) {
	hiding := []string{"display:none", "visibility:hidden", "opacity:0", "font-size:0", "position:absolute;left:-9999px", "height:0;overflow:hidden", "color:#fff", "background:#000"}
	for _, keyword := range []string{"unset", "initial", "inherit", "revert", "revert-layer", "var(--a)"} {
		checkSheets(t, true, ".a{%s} .a.b{ALL: "+keyword+"}", hiding...)
		checkSheets(t, true, ".a{%s} .a:hover{all:"+keyword+"}", hiding...)
		hiding := hiding
		if keyword != "unset" && keyword != "initial" { // The other colour is then unknown.
			hiding = hiding[:len(hiding)-2]
		}
		checkSheets(t, false, ".a{all:"+keyword+";%s}", hiding...)
		checkSheets(t, false, ".a.b{%s} .a{all:"+keyword+"}", hiding...)
	}
	checkSheets(t, false, ".box{%s} .a{all:unset}", hiding...)
	checkSheets(t, true, ".box{%s} .a{all:initial}", "visibility:hidden", "font-size:0", "color:#fff")
	checkSheets(t, true, ".a{position:absolute;left:-9999px} .b{%s}", "position:unset", "position:initial", "inset-inline:0", "inset-inline-start:0")
	checkSheets(t, true, ".a{%s}", "margin-left:-9999px;margin-inline:auto", "height:0;overflow:hidden;block-size:auto", "width:0;overflow:hidden;min-width:9em",
		"height:0;overflow:hidden;overflow-x:visible;overflow-y:visible", "color:#fff;filter:invert(1)", "color:#fff;mix-blend-mode:difference", "color:#fff;box-shadow:inset 0 0 0 9em #000")
}

func TestADarkColourScheme(t *testing.T) {
	for scheme, dark := range map[string]bool{
		"<meta name=color-scheme content=dark>": true, `<META NAME="Color-Scheme" content="light dark">`: true, "<style>:root{color-scheme:dark}</style>": true,
		`<html style="color-scheme:only dark">`: true, "<style>html{color-scheme:var(--a)}</style>": true, "<style>@media (hover){html{color-scheme:dark}}</style>": true,
		"": false, "<meta name=color-scheme content=light>": false, "<meta name=description content=dark>": false, "<style>:root{color-scheme:light}</style>": false,
	} {
		for style, want := range map[string]bool{"color:#fff": dark, "background:#000": dark, "background:#000;color:initial": dark, "background:#fff;color:#fff": false, "": true} {
			if page := scheme + `<p style="` + style + `">word`; strings.Contains(shown(t, page), "word") != want {
				t.Errorf("%s: the text must show: %v", page, want)
			}
		}
	}
}

// A class stands in for :hover, at the same weight, to give one of the states that a reader can bring about.
func TestWhatShowsInAnyStateIsKept(t *testing.T) {
	r := rand.New(rand.NewPCG(15, 15))
	pick := func(choices string) string {
		all := strings.Split(choices, "|")
		return all[r.IntN(len(all))]
	}
	hidden := 0
	for range 3000 {
		var css, body string
		for range 1 + r.IntN(5) {
			for range 1 + r.IntN(2) {
				css += pick(" | > ") + pick("div|.a|.b|[title]") + pick("|||:hover|:not(:hover)|:not(.a)|:is(.b,:hover)|:not(.b:hover)")
			}
			css = strings.ReplaceAll("}"+css, "} > ", "}")[1:] + "{" + pick("display:none|display:block|visibility:hidden|visibility:visible|color:#fff|color:#000|color:inherit|all:unset|all:initial|"+
				"color:transparent|background:#000|background:#fff|background:none|font-size:0|font-size:1em|font-size:9px|position:absolute|position:static|left:-999px|left:0") + pick("|||!important") + "}"
		}
		for i := range 5 {
			body += fmt.Sprintf("<div class='%s' %s>w%d %s", pick("a|b|a b|")+pick("| h"), pick("|title"), i, pick("||</div>"))
		}
		kept := shown(t, "<style>"+css+"</style>"+body)
		for word := range strings.FieldsSeq(shown(t, "<style>"+strings.ReplaceAll(css, ":hover", ".h")+"</style>"+body)) {
			if !strings.Contains(kept, word) {
				t.Fatalf("%s is lost from %s under %s", word, body, css)
			}
		}
		hidden += 5 - strings.Count(kept, "w")
	}
	if hidden < 500 {
		t.Errorf("only %d words were hidden, which proves little", hidden)
	}
}

func FuzzStyleSheet(f *testing.F) {
	text.Fuzz(f, "a.html", styled, `@layer x,y;@media not (width>=1px){.a:is([lang|="e" i],:not(#c))~p::after{color:hsl(1 2% 3%/.5);&>.\61 {left:-999px!important}}}/**/`)
}
