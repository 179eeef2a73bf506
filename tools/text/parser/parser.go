// Package parser is the text module's parser as a Go function, for tests and for measuring what a
// sandbox costs. It contains nothing: give it untrusted files only through tools.Text.
package parser

import (
	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/text/internal/formats"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// Parse converts a document. Hand it to [sdk.Parser].
func Parse(call *sdk.Call, document *sdk.Document) error {
	return source.Parser(formats.Convert)(call, document)
}
