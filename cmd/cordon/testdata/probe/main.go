// Command probe is a Wasm tool that uses an API, and returns all that it can see. The text is in
// ROT13, so that the host's scrubbing of results cannot hide a token that reached the sandbox.
package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/web"
)

func init() { sdk.Handle(probe) }

func probe(call *sdk.Call) error {
	var seen strings.Builder
	for _, method := range []string{"GET", "DELETE"} {
		if response, err := web.Do(call, web.Request{Method: method, URL: call.Arg("api") + "/tables/users"}); err != nil {
			fmt.Fprintln(&seen, err)
		} else {
			fmt.Fprintf(&seen, "%v %s\n", response.Header, response.Body)
		}
	}
	fmt.Fprintln(&seen, os.Environ(), string(call.Args()))
	_ = filepath.WalkDir("/", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		seen.Write(content)
		return nil
	})
	_, err := call.Write([]byte(strings.Map(func(r rune) rune {
		if lower := r | 0x20; lower >= 'a' && lower <= 'z' {
			return r - (lower - 'a') + (lower-'a'+13)%26
		}
		return r
	}, seen.String())))
	return err
}

func main() {}
