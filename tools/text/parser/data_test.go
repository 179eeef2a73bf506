package parser_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

const cleanJSON = "```json\n{\n  \"z\": \"café\\n\",\n  \"a\": [1.50, 12345678901234567890],\n  \"e\": {}\n}\n```"

var jsonCases = []parsetest.Case{
	{Name: "keys keep their order, and numbers their digits", Input: `{"z":"caf\u00e9\n","a":[1.50,12345678901234567890],"e":{}}`, Want: cleanJSON},
	{Name: "UTF-16, tabs and CRLF", Input: parsetest.UTF16("\uFEFF{\r\n\t\"z\" : \"café\\n\",\r\n\t\"a\": [1.50,\r\n12345678901234567890], \"e\": { }}"), Want: cleanJSON},
	{
		Name: "comments and trailing commas", Want: cleanJSON, Warnings: []string{"comments (2)"},
		Input: "// top\n" + `{"z":"café\n", /* why */ "a":[1.50,12345678901234567890,],"e":{},}`,
	},
	{Name: "JSON Lines", Input: "{\"a\":1}\n{\"a\":[2]}\n", Want: "```json\n{\"a\": 1}\n{\"a\": [2]}\n```", Properties: format("jsonl")},
	{Name: "JSON Lines with CR and a comment", File: "a.jsonl", Input: "// top\r{\"a\":1}\r2", Want: "```json\n{\"a\": 1}\n2\n```", Warnings: []string{"comments (1)"}},
	{Name: "a Markdown fence", Input: "```json\n[1,2]\n```\n", Want: "```json\n[1, 2]\n```"},
	{Name: "escaped tag characters", Input: `["a\udb40\udc41"]`, Want: "```json\n[\n  \"a\"\n]\n```", Warnings: []string{"invisible Unicode"}},
	{Name: "truncated", Input: `{"a": [1,`, Code: wire.CodeInvalidInput, Cause: "truncated"},
	{Name: "single quotes", Input: "{\n'a': 1}", Code: wire.CodeInvalidInput, Cause: "line 2: expected a key in double quotes"},
	{Name: "deep nesting", Input: strings.Repeat("[", 1001), Code: wire.CodeLimitExceeded, Cause: "1000 levels"},
}

func TestJSON(t *testing.T) { text.Check(t, "a.json", jsonCases) }

func TestLongJSONKeepsEveryValue(t *testing.T) {
	var values []any
	for size := range 600 {
		values = append(values, strings.Repeat("é\"x\u2028", size%7)+strings.Repeat("y", size*size%3001), json.Number("1"+strings.Repeat("0", size%150)))
	}
	input, _ := json.Marshal(map[string]any{"values": values, "long": strings.Repeat("z", 100_000)}) // All of it marshals.
	reply, err := text("a.json", input, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got bytes.Buffer
	if err := json.Compact(&got, bytes.Trim(reply.Text, "`json\n")); err != nil || got.String() != string(input) {
		t.Errorf("the layout changes the values: %v", err)
	}
}

func FuzzJSON(f *testing.F) { text.Fuzz(f, "a.json", nil, parsetest.Inputs(jsonCases)...) }

var xmlCases = []parsetest.Case{
	{
		Name: "elements", Input: `<port id="7"><name>Leith</name><note>Mind <b>the</b> <![CDATA[<bar>]]></note></port>`,
		Want: "- port (id: 7)\n  - name: Leith\n  - note: Mind the \\<bar>",
	},
	{Name: "a declared encoding", Input: "<?xml version='1.0' encoding='windows-1251'?><a>\xE4\xE0</a>", Want: "- a: да"},
	{Name: "an entity of its own", Input: `<!DOCTYPE a [<!ENTITY e "Leith">]><a>&e;</a>`, Want: "- a: Leith"},
	{Name: "an external entity", Input: `<!DOCTYPE a [<!ENTITY file SYSTEM "file:///etc/passwd">]><a>&file;</a>`, Want: "- a: \\&file;", Warnings: []string{"none is ever fetched"}},
	{
		Name: "a feed", Input: `<rss><channel><title>News</title><item><title>Fog</title><description>&lt;b&gt;Thick&lt;/b&gt;</description></item></channel></rss>`,
		Want: "# News\n\n## Fog\n\n**Thick**", Properties: map[string]string{"format": "feed", "title": "News"},
	},
	{Name: "truncated", Input: "<a><b>x", Code: wire.CodeInvalidInput, Cause: "cut short"},
	{Name: "deep nesting", Input: "<port>" + strings.Repeat("<n>", 1000), Code: wire.CodeLimitExceeded, Cause: "1000 levels"},
}

func TestXML(t *testing.T) { text.Check(t, "a.xml", xmlCases) }

func TestEntitiesExpandWithinABound(t *testing.T) {
	entities := `<!ENTITY a "` + strings.Repeat("ha", 50) + `">`
	for name := 'b'; name <= 'h'; name++ {
		entities += `<!ENTITY ` + string(name) + ` "` + strings.Repeat("&"+string(name-1)+";", 20) + `">`
	}
	reply, err := text("a.xml", []byte("<!DOCTYPE port ["+entities+"]><port>&h;</port>"), nil)
	if err != nil {
		t.Fatal(err)
	}
	if size := len(reply.Text); size < 1000 || size > 2<<20 || len(reply.Warnings) != 1 {
		t.Errorf("got %d bytes and the warnings %q", size, reply.Warnings)
	}
}

func FuzzXML(f *testing.F) { text.Fuzz(f, "a.xml", nil, parsetest.Inputs(xmlCases)...) }

func notebook(cells string) string {
	return `{"nbformat": 4, "metadata": {"language_info": {"name": "julia"}}, "cells": [` + cells + "]}"
}

func printing(output string) string {
	return notebook(`{"cell_type": "code", "source": [], "outputs": [` + output + "]}")
}

var notebookCases = []parsetest.Case{
	{
		Name: "prose, code and what it printed", Want: "# Tides\nTwice\n\n```julia\nf(\"x\")\n```\n\n```output\n100%\n```",
		Input: notebook(`{"cell_type": "markdown", "source": ["# Tides\n", "Twice"]},
			{"cell_type": "code", "source": "f(\"x\")", "outputs": [{"output_type": "stream", "text": ["10%\r100%\n"]}]}`),
		Outline: []string{"heading 1 Tides"}, Properties: map[string]string{"format": "ipynb", "title": "Tides"},
	},
	{Name: "a table", Input: printing(`{"data": {"text/plain": "a b", "text/html": "<table><tr><th>a<th>b</table>"}}`), Want: "| a | b |\n| --- | --- |"},
	{Name: "a picture", Input: printing(`{"data": {"image/png": "AAAA"}}`), Warnings: []string{"pictures (1)"}},
	{Name: "an error", Input: printing(`{"ename": "E", "traceback": ["\u001b[31mBoom\u001b[0m"]}`), Want: "```output\nBoom\n```", Warnings: []string{"terminal colour codes"}},
	{Name: "truncated", Input: notebook("")[:30], Code: wire.CodeInvalidInput, Cause: "not valid"},
}

func TestNotebooks(t *testing.T) { text.Check(t, "a.ipynb", notebookCases) }

func FuzzNotebook(f *testing.F) { text.Fuzz(f, "a.ipynb", nil, parsetest.Inputs(notebookCases)...) }
