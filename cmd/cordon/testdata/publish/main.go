// Command publish is a Wasm tool that posts a file to each of some addresses.
package main

import (
	"fmt"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/web"
)

func init() { sdk.Handle(publish) }

func publish(call *sdk.Call) error {
	file, err := call.Open("file")
	if err != nil {
		return err
	}
	for address := range strings.FieldsSeq(call.Arg("to")) {
		response, err := web.Do(call, web.Request{Method: "POST", URL: address, Body: file.Bytes()})
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(call, "%s\n", response.Body)
	}
	return nil
}

func main() {}
