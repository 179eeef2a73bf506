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
	h.dispatch.Sandboxes = append(h.dispatch.Sandboxes, sandbox)
	h.tools.Parsers = toolbox.Parsers{
		Text: sandbox.Precompiled(tools.Text()), Office: sandbox.Precompiled(tools.Office()), PDF: sandbox.Precompiled(tools.PDF()),
	}
	h.checks = append(h.checks, check{runtime.Wasm.String(), func(context.Context) []runtime.Finding { return sandbox.Doctor() }})
	return nil
}
