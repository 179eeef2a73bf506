package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/tools"
	"github.com/cordon/cordon/wasm"
)

// profile writes to stdout where a parser spends its time within Wasm, for `go tool pprof`.
func profile(name, path string) error {
	module := map[string]*runtime.Module{"text": tools.Text(), "office": tools.Office(), "pdf": tools.PDF()}[name]
	if module == nil {
		return fmt.Errorf("there is no module %q: name text, office or pdf", name)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	sandbox := wasm.New(wasm.Options{})
	defer sandbox.Close()
	_, err = sandbox.Profile(context.Background(), &runtime.Job{
		Call:   runtime.Call{Limits: runtime.DefaultLimits(), Args: []byte(`{"document": "document"}`)},
		Module: module, Files: []runtime.File{{Key: "document", Name: filepath.Base(path), Data: data}},
	}, os.Stdout)
	return err
}
