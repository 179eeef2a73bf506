// Package notebook converts Jupyter notebooks: their prose, their code and what the code printed.
package notebook

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/text/internal/jsondoc"
	"github.com/cordon/cordon/tools/text/internal/plain"
	"github.com/cordon/cordon/tools/text/internal/source"
	"github.com/cordon/cordon/tools/text/internal/webpage"
)

// Convert writes a notebook of format 3 or 4. Other JSON is written as JSON.
func Convert(f *source.File) error {
	if err := jsondoc.Check(f.Text()); err != nil {
		return err
	}
	top := members(bytes.TrimSpace(f.Text()))
	if top["cells"] == nil && top["worksheets"] == nil || top["nbformat"] == nil && f.Extension != ".ipynb" {
		return jsondoc.Convert(f)
	}
	f.Format = "ipynb"
	metadata := top["metadata"]
	n := notebook{File: f, title: string(metadata.Get("title").Text())}
	n.language = cmp.Or(string(metadata.Get("language_info", "name").Text()), string(metadata.Get("kernelspec", "language").Text()), "python")
	lists := []jsondoc.Value{top["cells"]}
	for sheet := range top["worksheets"].Elements() {
		lists = append(lists, sheet.Get("cells"))
	}
	for _, list := range lists {
		for cell := range list.Elements() {
			if err := n.cell(members(cell)); err != nil {
				return err
			}
		}
	}
	var authors []string
	for author := range metadata.Get("authors").Elements() {
		authors = append(authors, string(author.Get("name").Text())+string(author.Text()))
	}
	f.Out.SetProperty(wire.PropertyTitle, n.title)
	f.Out.SetProperty(wire.PropertyAuthor, strings.Join(authors, ", "))
	return nil
}

type notebook struct {
	*source.File
	title, language string
}

type object map[string]jsondoc.Value

func members(value jsondoc.Value) object {
	all := object{}
	for key, member := range value.Members() {
		all[key] = member
	}
	return all
}

// first returns the first of these members that is present. Formats 3 and 4 name them differently.
func (o object) first(keys ...string) jsondoc.Value {
	for _, key := range keys {
		if value := o[key]; value != nil {
			return value
		}
	}
	return nil
}

func (n *notebook) cell(cell object) error {
	text := cell.first("source", "input").Text()
	switch string(cell["cell_type"].Text()) {
	case "markdown":
		n.title = cmp.Or(n.title, plain.Markdown(n.Out, text))
	case "heading":
		level, _ := strconv.Atoi(string(cell["level"]))
		n.Out.Heading(level)
		n.Out.Bytes(text)
	case "code":
		n.Out.CodeBlock(n.language, text)
	default:
		n.Out.CodeBlock("", text)
	}
	for range cell["attachments"].Members() {
		n.Out.Omit("pictures")
	}
	for output := range cell["outputs"].Elements() {
		if err := n.output(members(output)); err != nil {
			return err
		}
	}
	return nil
}

// output writes the most readable form of one result.
func (n *notebook) output(output object) error {
	if data := output["data"]; data != nil {
		output = members(data)
	}
	if output.first("image/png", "image/jpeg", "image/gif", "image/svg+xml", "png", "jpeg", "svg") != nil {
		n.Out.Omit("pictures")
		return nil
	}
	if markdown := output.first("text/markdown", "text/latex"); markdown != nil {
		plain.Markdown(n.Out, markdown.Text())
		return nil
	}
	text := output.first("text/plain", "text").Text()
	if html := output.first("text/html", "html").Text(); len(html) > 0 &&
		(len(text) == 0 || text[0] == '<' || bytes.Contains(html, []byte("<table"))) {
		return webpage.Fragment(n.File, html)
	}
	for line := range output["traceback"].Elements() {
		text = append(append(text, line.Text()...), '\n')
	}
	if len(text) == 0 && output["ename"] != nil {
		text = append(append(output["ename"].Text(), ": "...), output["evalue"].Text()...)
	}
	if len(text) == 0 && output.first("text/plain", "text") == nil {
		n.Out.Omit("outputs with no text")
	}
	n.Out.CodeBlock("output", lastDrawn(plain.StripColors(text)))
	return nil
}

// lastDrawn keeps, of each line that a progress bar drew over and over, what was drawn last.
func lastDrawn(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	var kept []byte
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(line, "\r\n")
		kept = append(append(kept, line[bytes.LastIndexByte(line, '\r')+1:]...), '\n')
	}
	return kept
}
