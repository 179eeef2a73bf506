// Plugin is Cordon's text parser as an Extism plug-in.
package main

import (
	"github.com/extism/go-pdk"

	"github.com/cordon/cordon/bench/peers/exchange"
	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/text/parser"
)

//go:wasmexport parse
func parse() int32 {
	call := exchange.New(pdk.Input())
	sdk.Run(sdk.NewCall(call), sdk.Parser(parser.Parse))
	pdk.Output(call.Text)
	return 0
}

func main() {}

// The linter does not count an export as a use.
var _ = parse
