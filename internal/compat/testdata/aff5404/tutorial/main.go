package main

import (
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/sdk/typed"
)

type Input struct {
	Document sdk.File `json:"document" description:"The file to read."`
	Limit    int      `json:"limit" description:"The most rows." default:"100" minimum:"1"`
}

type Output struct {
	Rows int `json:"rows"`
}

func run(call *sdk.Call, in Input) (out Output, err error) {
	file, err := call.Open(in.Document)
	if err != nil {
		return out, err
	}
	w := doc.NewWriter(call, nil)
	defer w.Close()
	w.BeginTable(2)
	w.TextRow([][]byte{[]byte("key"), []byte("value")})
	for line := range strings.Lines(string(file.Bytes())) {
		if key, value, ok := strings.Cut(line, "="); ok && out.Rows < in.Limit {
			w.TextRow([][]byte{[]byte(key), []byte(value)})
			out.Rows++
		}
	}
	if out.Rows == 0 {
		return out, sdk.InvalidInput("%s has no key = value line", file.Name)
	}
	return out, nil
}

func init() { typed.Handle(run) }

func main() {}
