package parser_test

import (
	"strings"
	"testing"

	"github.com/cordon/cordon/tools/internal/parsetest"
)

const cleanCSV, cleanTable = "port,note,tonnes\nLeith,café,5\nOban,\"a, b\",7\n", "| port | note | tonnes |\n| --- | --- | --- |\n| Leith | café | 5 |\n| Oban | a, b | 7 |"

func TestCSVAsPeopleSaveItReadsAsTheCleanFile(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	var cases []parsetest.Case
	for name, input := range map[string]string{
		"clean":                cleanCSV,
		"semicolons":           with(`"a, b"`, "a, b", ",", ";"),
		"tabs":                 with(`"a, b"`, "a, b", ",", "\t"),
		"pipes":                with(`"a, b"`, "a, b", ",", "|"),
		"a sep line":           "sep=^\n" + with(`"a, b"`, "a, b", ",", "^"),
		"spaces after commas":  with(`a, b`, "a, b", ",", ", "),
		"a Markdown fence":     "```csv\n" + cleanCSV + "```\n",
		"a fence and bare CRs": strings.ReplaceAll("```csv\n"+cleanCSV+"```\n", "\n", "\r"),
		"CRLF":                 with("\n", "\r\n"),
		"CR":                   with("\n", "\r"),
		"no last line end":     strings.TrimSpace(cleanCSV),
		"empty rows":           "\n" + with("\n", "\n,,\n\n"),
		"trailing separators":  with("\n", ",,\n"),
		"a byte order mark":    "\uFEFF" + cleanCSV,
		"UTF-16":               parsetest.UTF16("\uFEFF" + cleanCSV),
		"UTF-16 with no mark":  parsetest.UTF16(cleanCSV),
	} {
		cases = append(cases, parsetest.Case{Name: name, Input: input, Want: cleanTable})
	}
	text.Check(t, "a.csv", cases)
}

var csvCases = []parsetest.Case{
	{Name: "Latin-1", Input: strings.Replace(cleanCSV, "é", "\xE9", 1), Want: cleanTable, Warnings: []string{"Windows-1252"}},
	{Name: "Shift-JIS", Input: "\x96\xBC\x91\x4F,\x8F\x5A\x8F\x8A\n\x93\x63\x92\x86,\x93\x8C\x8B\x9E\n", Want: "| 名前 | 住所 |\n| --- | --- |\n| 田中 | 東京 |", Warnings: []string{"Shift-JIS"}},
	{
		Name: "a first non-ASCII byte late in the file", Input: "a,b\n" + strings.Repeat("1,2\n", 50_000) + "M\xFCller,3\n",
		Want: "| a | b |\n| --- | --- |\n" + strings.Repeat("| 1 | 2 |\n", 50_000) + "| Müller | 3 |", Warnings: []string{"Windows-1252"},
	},
	{Name: "a title above the header", Input: "Week 9,,\n\n" + cleanCSV, Want: "Week 9\n\n" + cleanTable},
	{Name: "quoted line ends, quotes and pipes", Input: "a,b\n\"x\r\ny\",\"say \"\"a|b\"\"\"\n", Want: "| a | b |\n| --- | --- |\n| x<br>y | say \"a\\|b\" |"},
	{Name: "ragged rows", Input: "a,b\n1\n1,2,3\n4,5\n", Want: "| a | b | |\n| --- | --- | --- |\n| 1 | | |\n| 1 | 2 | 3 |\n| 4 | 5 | |"},
	{Name: "values as typed", Input: "a,b,c,d\n007,NA,1.50,1e5\n", Want: "| a | b | c | d |\n| --- | --- | --- | --- |\n| 007 | NA | 1.50 | 1e5 |"},
	{Name: "decimal commas", Input: "a;b\n1,5;2,5\n", Want: "| a | b |\n| --- | --- |\n| 1,5 | 2,5 |"},
	{Name: "TSV", File: "a.tsv", Input: "a, b\tc\n1\t2\n", Want: "| a, b | c |\n| --- | --- |\n| 1 | 2 |", Properties: format("tsv")},
	{Name: "truncated within quotes", Input: "a,b\n1,\"x", Want: "| a | b |\n| --- | --- |\n| 1 | \"x |", Warnings: []string{"row 2 is never closed"}},
}

func TestCSV(t *testing.T) { text.Check(t, "a.csv", csvCases) }

func FuzzCSV(f *testing.F) { text.Fuzz(f, "a.csv", nil, parsetest.Inputs(csvCases)...) }
