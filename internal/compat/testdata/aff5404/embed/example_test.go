package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
	"github.com/cordon/cordon/tools"
	"github.com/cordon/cordon/wasm"
)

// A program that embeds Cordon gives a dispatcher the tiers that it wants, and a toolbox the parsers.
func Example() {
	cache, err := os.UserCacheDir()
	if err != nil {
		log.Fatal(err)
	}
	dispatcher := runtime.NewDispatcher(runtime.Options{
		Sandboxes: []runtime.Sandbox{wasm.New(wasm.Options{CacheDir: filepath.Join(cache, "cordon", "wasm")})},
	})
	defer dispatcher.Close()
	box := toolbox.New(toolbox.Options{
		Dispatcher: dispatcher,
		Parsers:    toolbox.Parsers{Text: tools.Text(), Office: tools.Office(), PDF: tools.PDF()},
	})

	upload := runtime.File{Name: "tides.csv", Data: []byte("port;high\nLeith;5.4\n")}
	reply, err := box.Parse(context.Background(), upload, toolbox.Request{Whole: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(*reply.Text)
	fmt.Println(reply.Sandbox.Tier, reply.Sandbox.Origin)

	// This dispatcher has no microVM, so code does not run.
	_, err = box.Call(context.Background(), toolbox.Request{Tool: "run_code", Args: []byte(`{"language": "sh", "code": "id"}`)})
	fmt.Println(errors.Is(err, runtime.ErrTierUnavailable))
	// Output:
	// | port | high |
	// | --- | --- |
	// | Leith | 5.4 |
	// wasm external
	// true
}
