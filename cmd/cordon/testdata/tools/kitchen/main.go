// Kitchen uses much of the SDK, for the tests of `cordon tool`.
package main

import (
	"bytes"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/typed"
)

type input struct {
	Do    string     `json:"do" enum:"copy,crash,work,native" default:"copy"`
	Times int        `json:"times" default:"2"`
	Quiet bool       `json:"quiet" default:"false"`
	Files []sdk.File `json:"files,omitempty"`
}

type output struct {
	Copied int `json:"copied"`
}

func run(call *sdk.Call, in input) (out output, _ error) {
	switch in.Do {
	case "crash":
		out.Copied = burn(in.Files)
	case "work":
		out.Copied = knead(100_000_000)
	case "native":
		return out, sdk.NeedsNative("it wants an oven")
	}
	for _, file := range in.Files {
		opened, err := call.Open(file)
		if err != nil {
			return out, err
		}
		copies := bytes.Repeat(opened.Bytes(), in.Times)
		call.WriteFile("copies/"+opened.Name, copies)
		out.Copied += len(copies)
	}
	return out, nil
}

//go:noinline
func burn(files []sdk.File) int { return len(files[3]) }

//go:noinline
func knead(turns int) (dough int) {
	for i := range turns {
		dough = dough*31%1009 + i&7
	}
	return dough
}

func init() { typed.Handle(run) }

func main() {}
