// Command text is the parser of plain text, Markdown, CSV, HTML, JSON, XML, notebooks, mail, EPUB and
// archives. It is the last that a file is offered to, so it also names what nothing can read.
package main

import (
	"html"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/text/parser"
)

func init() {
	// The table of named references is built on first use. Using it here puts it in the snapshot.
	html.UnescapeString("&eacute;")
	sdk.Handle(sdk.Parser(parser.Parse))
}

func main() {}
