// Package tools holds the built-in parsers, compiled to WebAssembly.
//
// Their sources are the main packages below this one. `go generate ./tools` rebuilds the modules,
// and `go run ./tools/internal/generate -check` tells whether they match the sources.
package tools

//go:generate go run ./internal/generate

import (
	"embed"
	"fmt"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/cordon/cordon/runtime"
)

// modules has, for each name, the compressed module and a line with its digest and what built it.
//
//go:embed modules/*.wasm.zst modules/*.digest
var modules embed.FS

// Text returns the parser of HTML, CSV, plain text and the other formats that are text.
func Text() *runtime.Module { return embedded("text") }

// Office returns the parser of office documents, and of the other formats that are containers.
func Office() *runtime.Module { return embedded("office") }

// PDF returns the parser of PDF files, with PDFium as its library.
func PDF() *runtime.Module {
	module := embedded("pdf")
	module.Libraries = []*runtime.Module{embedded("pdfium")}
	return module
}

func embedded(name string) *runtime.Module {
	line, err := modules.ReadFile("modules/" + name + ".digest")
	digest, _, _ := strings.Cut(string(line), " ")
	if err != nil {
		digest = "missing:" + name // Load says what to do about it.
	}
	return &runtime.Module{Name: name, Digest: digest, Load: func() ([]byte, error) {
		compressed, err := modules.ReadFile("modules/" + name + ".wasm.zst")
		if err != nil {
			return nil, fmt.Errorf("this build lacks the %s module: run `go generate ./tools`, and build again", name)
		}
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		return decoder.DecodeAll(compressed, nil)
	}}
}
