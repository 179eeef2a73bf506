// Package guest holds the source of the SDK, which `cordon tool new` copies into a Go tool's folder.
// The tool then builds with no download, and with none of the host's dependencies.
package guest

import "embed"

// Source has the folders sdk and wire, tests included.
//
//go:embed sdk/*.go sdk/*/*.go wire/*.go
var Source embed.FS
