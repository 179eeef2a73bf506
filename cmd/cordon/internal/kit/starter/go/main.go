// This is a Cordon tool. It reads `key = value` lines as a Markdown table.
package main

import (
	"fmt"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/sdk/typed"
)

// Input is the tool's arguments. Their JSON schema comes from this type.
type Input struct {
	Document sdk.File `json:"document" description:"The file to read."`
}

// run serves one call. To return JSON beside the text, put a type of your own in place of struct{}.
func run(call *sdk.Call, in Input) (struct{}, error) {
	file, err := call.Open(in.Document)
	if err != nil {
		return struct{}{}, err
	}
	out := doc.NewWriter(call, nil)
	defer out.Close()
	out.BeginTable(2)
	out.TextRow([][]byte{[]byte("key"), []byte("value")})
	for i, line := range strings.Split(string(file.Bytes()), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if key, value, ok := strings.Cut(line, "="); ok {
			out.TextRow([][]byte{[]byte(key), []byte(value)})
		} else {
			call.Warn(fmt.Sprintf(`line %d has no "=", and is left out`, i+1))
		}
	}
	return struct{}{}, nil
}

// Cordon runs init once and starts each call from the result. It never runs main.
func init() { typed.Handle(run) }

func main() {}
