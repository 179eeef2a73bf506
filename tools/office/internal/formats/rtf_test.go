package formats_test

import (
	"testing"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

func rtf(body string) string {
	return `{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0 Times;}{\f1\fcharset204{\*\panose 0202}Arial;}{\f2\fcharset128 Mincho;}{\f3\fcharset2 Symbol;}}` +
		`{\colortbl;\red255\green255\blue255;\red0\green0\blue128;}{\stylesheet{Normal;}{\s1\b heading 1;}{\s2\outlinelevel1 Mine;}{\s3 Quote;}{\*\cs4 Title;}}` +
		"\r\n" + body + "}"
}

var rtfCases = []parsetest.Case{
	{
		Name: "headings, outline and properties", Want: "# Tides\n\n## Neap\n\n> Said\n\nLow", Outline: []string{"heading 1 Tides", "heading 2 Neap"},
		Input:      rtf(`{\info{\title Tides}{\author Zo\'eb}{\nofpages4}{\nofwords9}}\pard\s1{\b\i Tides}\par\pard\s2 Neap\par\pard\s3 Said\par\pard Low`),
		Properties: map[string]string{"format": "rtf", "title": "Tides", "author": "Zoë", "pages": "4"},
	},
	{Name: "emphasis", Input: rtf(`{\b high} \i low\i0  m{\super 2}\line # \{a\\b\}\emdash`), Want: "**high** *low* m<sup>2</sup>  \n\\# {a\\b}—"},
	{
		Name: "encodings", Want: "café Порт 港 α € 🚢 港.",
		Input: rtf(`caf\'e9 {\f1\'cf\'ee\'f0\'f2} {\f2\'8d` + "\r\n" + `\'60} {\f3 a} \u8364? \u-10179?\u-8542? {\uc2\u28207\'8d\'60.}`),
	},
	{
		Name: "lists", Want: "3. Moor\n   - a) Bow\n   - Rope\n\nThen",
		Input: rtf(`{\listtext 3.\tab}\pard\ls1 Moor\par{\listtext a)\tab}\pard\ls1\ilvl1 Bow\par{\listtext\f3\'b7\tab}\pard\ls1\ilvl1 Rope\par\pard Then\par`),
	},
	{
		Name: "merged and nested cells", Want: "| Wide | | Tall |\n| --- | --- | --- |\n| a\\|b<br>c | x \\| y | |\n\nAfter",
		Input: rtf(`\trowd\cellx2000\clvmgf\cellx3000\pard\intbl Wide\cell Tall\cell\row` +
			`\pard\intbl a|b\par c\cell\itap2 x\nestcell y\nestcell{\*\nesttableprops\trowd\cellx5\cellx9\nestrow}{\nonesttables\par}\itap1\cell\cell` +
			`\trowd\cellx1000\cellx2010\clvmrg\cellx3000\row\pard After\par`),
	},
	{
		Name: "links", Want: "[web](https://example.com/) 7", Warnings: []string{"linked files (1)"},
		Input: rtf(`{\field{\*\fldinst{HYPERLINK "https://example.com/"}}{\fldrslt web}} {\field{\*\fldinst HYPERLINK "#top"}{\fldrslt 7}}` +
			`{\field{\*\fldinst INCLUDETEXT "/etc/passwd"}{\fldrslt}}`),
	},
	{
		Name:     "notes, comments and margins",
		Input:    rtf(`{\header Top\par}{\footerf never\par}Body{\footnote\chftn Foot}{\footnote\ftnalt End}{\*\atnauthor Bo}{\v\chatn{\*\annotation Why?}}\par`),
		Want:     "Body[^1][^endnote-1][^comment-1]\n\n**Header:**\n\n> Top\n\n[^1]: Foot\n\n[^endnote-1]: End\n\n[^comment-1]: Bo: Why?",
		Warnings: []string{"headers and footers that no page shows (1)"}, Revealed: []string{"never"},
	},
	{
		Name: "pictures and text boxes", Want: "See ![A quay]()\n\nBoxed",
		Input: rtf(`See {\*\shppict{\pict{\*\picprop{\sp{\sn wzDescription}{\sv A quay}}}\pngblip\bin3 }}\}}{\nonshppict{\pict 00ff}}` +
			`{\shp{\*\shpinst{\shptxt Boxed\par}}{\shprslt{\*\do{\dptxbxtext Boxed}}}}\par`),
	},
	{
		Name: "equations", Want: "So $\\frac{a}{2}\\sum_{i}{x}$",
		Input: rtf(`So {\mmath{\*\moMath{\mf{\mfPr{\mctrlPr}}{\mnum{\mr\mscr0 a}}{\mden{\mr 2}}}{\mnary{\mnaryPr{\mchr\u8721?}}{\msub{\mr i}}{\me{\mr x}}}}{\mmathPict{\pict 00}}}`),
	},
	{Name: "tracked changes are accepted", Input: rtf(`Pay {\deleted 10}{\revised 20}`), Want: "Pay 20", Warnings: []string{"tracked deletions (1)"}},
	{
		Name: "hidden text", Input: rtf(`Seen{\v  one}{\fs2  two}{\cf1  three}{\cf1\highlight2  too}`), Want: "Seen too", Revealed: []string{"Seen one two three too"},
		Warnings: []string{"hidden runs (1), runs of one point or less (1), runs in the colour of their background (1)"},
	},
	{Name: "unknown groups", Input: rtf(`{\*\future skipped {too}}{\unknown kept}{\upr{?}{\*\ud{\u955?}}}`), Want: "keptλ"},
	{
		Name: "wrapped HTML", Want: "{body.html: <p>café</p>}",
		Input: `{\rtf1\fromhtml1{\*\htmltag64 <p>}\htmlrtf{\b RTF only\htmlrtf0 caf\'e9\htmlrtf}\htmlrtf0{\*\htmltag72 </p>}}`,
	},
	{Name: "UTF-8 as scripts write it", Input: rtf(`港 {caf\'e9}`), Want: "港 café"},
	{
		Name: "form fields", Want: "☒ Oban",
		Input: rtf(`{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt}} ` +
			`{\field{\*\fldinst FORMDROPDOWN{\*\formfield{\fftype2\ffres1{\*\ffl Leith}{\*\ffl Oban}}}}{\fldrslt}}`),
	},
	{Name: "a stray brace", Input: rtf(`One\par}Two\par`), Want: "One\n\nTwo"},
	{Name: "truncated", Input: `{\rtf1 Cut {\b short`, Want: "Cut **short**", Warnings: []string{"truncated"}},
	{Name: "truncated before the text", Input: rtf("")[:60], Code: wire.CodeInvalidInput, Cause: "truncated"},
	{Name: "deep nesting", Input: rtf(parsetest.Nested("{", "", "}", 1000)), Code: wire.CodeLimitExceeded, Cause: "1000 levels"},
}

func TestRTF(t *testing.T) { office.Check(t, "a.rtf", rtfCases) }

func FuzzRTF(f *testing.F) { office.Fuzz(f, "a.rtf", nil, parsetest.Inputs(rtfCases)...) }
