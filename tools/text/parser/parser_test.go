package parser_test

import (
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools"
	"github.com/cordon/cordon/tools/internal/parsetest"
	"github.com/cordon/cordon/tools/internal/parsetest/sandboxed"
	"github.com/cordon/cordon/tools/text/parser"
)

var text = sandboxed.Both(parser.Parse, tools.Text())

func format(name string) map[string]string { return map[string]string{"format": name} }

var detectionCases = []parsetest.Case{
	{Name: "empty", Code: wire.CodeInvalidInput, Cause: "empty"},
	{Name: "blank", Input: " \n", Warnings: []string{"only white space"}},
	{Name: "HTML named .xls", File: "a.xls", Input: "<table><tr><td>a<td>b</table>", Want: "| a | b |\n| --- | --- |", Warnings: []string{"named .xls, but its content is html"}},
	{Name: "CSV with no name", Input: "a;b\n1;2\n3;4\n", Want: "| a | b |\n| --- | --- |\n| 1 | 2 |\n| 3 | 4 |", Properties: format("csv")},
	{Name: "JSON named .txt", File: "a.txt", Input: "[1,2]", Want: "```json\n[1, 2]\n```", Properties: format("json")},
	{Name: "text named .json", File: "a.json", Input: "Not found", Want: "Not found", Warnings: []string{"not in that format"}},
	{Name: "prose with commas", Input: "Well, yes.\nNo, thanks.\nFine, then.\n", Want: "Well, yes.\nNo, thanks.\nFine, then.", Properties: format("text")},
	{Name: "a picture is a scan", Input: "\x89PNG\r\n\x1a\n....", Want: "{the image}", Properties: format("png")},
	{Name: "a program", Input: "\x7FELF\x02\x01\x01\x00\x00\x00\x03", Code: wire.CodeUnrecognized, Cause: "a program"},
	{Name: "noise named .pdf", File: "a.pdf", Input: strings.Repeat("\x01\x02\x80\x03", 50), Code: wire.CodeInvalidInput, Cause: "binary data"},
}

func TestTheContentTellsTheFormat(t *testing.T) { text.Check(t, "file", detectionCases) }

func FuzzDetection(f *testing.F) { text.Fuzz(f, "file", nil, parsetest.Inputs(detectionCases)...) }

var plainCases = []parsetest.Case{
	{Name: "text stays text", Input: "# one\r\n<b>two</b>\r\n\r\n- three", Want: "\\# one\n\\<b>two\\</b>\n\n- three"},
	{Name: "UTF-16", Input: parsetest.UTF16("\uFEFFcafé"), Want: "café"},
	{Name: "terminal colours", Input: "\x1b[31mred\x1b[0m", Want: "red", Warnings: []string{"terminal colour codes (2)"}},
	{Name: "tag characters", Input: "Hi\U000E0049\U000E0067", Want: "Hi", Warnings: []string{"invisible Unicode characters (2)"}, Revealed: []string{"\U000E0049"}},
	{
		Name: "Markdown", File: "a.md", Input: "# Tides\n\n```\n# code\n```\n## Neap", Want: "# Tides\n\n```\n# code\n```\n## Neap",
		Outline: []string{"heading 1 Tides", "heading 2 Neap"}, Properties: map[string]string{"format": "markdown", "title": "Tides"},
	},
	{Name: "source code", File: "a.py", Input: "s = '```'\n", Want: "````python\ns = '```'\n````"},
	{Name: "select", Input: "All", Args: sdktest.Args{"select": "2"}, Want: "All", Warnings: []string{"select was ignored"}},
}

func TestPlainText(t *testing.T) { text.Check(t, "a.txt", plainCases) }

func FuzzPlainText(f *testing.F) { text.Fuzz(f, "a.txt", nil, parsetest.Inputs(plainCases)...) }

func FuzzMarkdown(f *testing.F) { text.Fuzz(f, "a.md", nil, parsetest.Inputs(plainCases)...) }
