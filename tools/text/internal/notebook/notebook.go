// Package notebook converts Jupyter notebooks: their prose, their code and what the code printed.
package notebook

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/text/internal/jsondoc"
	"github.com/cordon/cordon/tools/text/internal/plain"
	"github.com/cordon/cordon/tools/text/internal/source"
	"github.com/cordon/cordon/tools/text/internal/webpage"
)

// Convert writes a notebook of format 3 or 4. Anything else is written, or refused, as JSON.
func Convert(f *source.File) error {
	top := jsondoc.Parse(f.Text())
	if !top.Get("cells", "worksheets").Exists() || !top.Get("nbformat").Exists() && f.Extension != ".ipynb" {
		return jsondoc.Convert(f)
	}
	f.Format = "ipynb"
	metadata := top.Get("metadata")
	n := notebook{File: f, title: metadata.Get("title").String()}
	n.language = cmp.Or(metadata.Get("language_info").Get("name").String(), metadata.Get("kernelspec").Get("language").String(), "python")
	for _, holder := range slices.AppendSeq([]jsondoc.Value{top}, top.Get("worksheets").Elements()) {
		for cell := range holder.Get("cells").Elements() {
			if err := n.cell(cell); err != nil {
				return err
			}
		}
	}
	var authors []string
	for author := range metadata.Get("authors").Elements() {
		authors = append(authors, author.Get("name").String()+author.String())
	}
	f.Out.SetProperty(wire.PropertyTitle, n.title)
	f.Out.SetProperty(wire.PropertyAuthor, strings.Join(authors, ", "))
	return nil
}

type notebook struct {
	*source.File
	title, language string
	scratch         []byte
}

// text returns a value's text, which is valid until the next.
func (n *notebook) text(value jsondoc.Value) []byte {
	n.scratch = value.AppendText(n.scratch[:0])
	return n.scratch
}

// cell writes a cell. Where it asks for several keys, formats 3 and 4 name a thing differently.
func (n *notebook) cell(cell jsondoc.Value) error {
	switch text := n.text(cell.Get("source", "input")); string(cell.Get("cell_type").Raw()) {
	case `"markdown"`:
		n.title = cmp.Or(n.title, plain.Markdown(n.Out, text))
	case `"heading"`:
		level, _ := strconv.Atoi(string(cell.Get("level").Raw()))
		n.Out.Heading(level)
		n.Out.Bytes(text)
	case `"code"`:
		n.Out.CodeBlock(n.language, text)
	default:
		n.Out.CodeBlock("", text)
	}
	for range cell.Get("attachments").Len() {
		n.Out.Omit("pictures")
	}
	for output := range cell.Get("outputs").Elements() {
		if err := n.output(output); err != nil {
			return err
		}
	}
	return nil
}

// output writes the most readable form of one result.
func (n *notebook) output(output jsondoc.Value) error {
	if string(output.Get("output_type").Raw()) == `"stream"` {
		n.Out.CodeBlock("output", lastDrawn(n.text(output.Get("text"))))
		return nil
	}
	output = cmp.Or(output.Get("data"), output)
	if output.Get("image/png", "image/jpeg", "image/gif", "image/svg+xml", "png", "jpeg", "svg").Exists() {
		n.Out.Omit("pictures")
		return nil
	}
	if markdown := output.Get("text/markdown", "text/latex"); markdown.Exists() {
		plain.Markdown(n.Out, n.text(markdown))
		return nil
	}
	printed := output.Get("text/plain", "text")
	text := n.text(printed)
	if html := output.Get("text/html", "html").AppendText(nil); len(html) > 0 &&
		(len(text) == 0 || text[0] == '<' || bytes.Contains(html, []byte("<table"))) {
		return webpage.Fragment(n.File, html)
	}
	for line := range output.Get("traceback").Elements() {
		text = append(line.AppendText(text), '\n')
	}
	if name := output.Get("ename"); len(text) == 0 && name.Exists() {
		text = output.Get("evalue").AppendText(append(name.AppendText(text), ": "...))
	}
	if len(text) == 0 && !printed.Exists() {
		n.Out.Omit("outputs with no text")
	}
	n.Out.CodeBlock("output", lastDrawn(text))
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
