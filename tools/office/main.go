// Command office is the parser of Word, Excel and PowerPoint files, OpenDocument, RTF and Outlook
// messages. It passes any other ZIP file on to the next parser.
package main

import (
	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/office/internal/formats"
)

func init() { sdk.Handle(sdk.Parser(formats.Convert)) }

func main() {}
