// Command text is the parser of plain text, Markdown, CSV, HTML, JSON, XML, notebooks, mail, EPUB and
// archives. It is the last that a file is offered to, so it also names what nothing can read.
package main

import (
	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/text/internal/formats"
	"github.com/cordon/cordon/tools/text/internal/source"
)

func init() { sdk.Handle(sdk.Parser(source.Parser(formats.Convert))) }

func main() {}
