package main

import (
	"context"
	"path/filepath"

	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
	"github.com/cordon/cordon/tools"
	"github.com/cordon/cordon/wasm"
)

func wireWasm(h *host) error {
	sandbox := wasm.New(wasm.Options{CacheDir: filepath.Join(xdg.Cache(), "wasm")})
	h.wasm, h.dispatch.Sandboxes = sandbox, append(h.dispatch.Sandboxes, sandbox)
	h.tools.Parsers = toolbox.Parsers{
		Text: sandbox.Precompiled(tools.Text()), Office: sandbox.Precompiled(tools.Office()), PDF: sandbox.Precompiled(tools.PDF()),
	}
	// An installed module is not precompiled: under a raised floor, not even the compiler sees it on the host.
	h.tools.LoadModule = func(name string, binary []byte) (*runtime.Module, error) { return wasm.NewModule(name, binary), nil }
	h.checks = append(h.checks, check{runtime.Wasm.String(), func(context.Context) []runtime.Finding { return sandbox.Doctor() }})
	return nil
}
