package wasm_test

import (
	"testing"

	"github.com/cordon/cordon/runtime/sandboxtest"
	"github.com/cordon/cordon/wasm"
)

func TestContract(t *testing.T) {
	for name, sandbox := range map[string]*wasm.Sandbox{"Mapped": wasm.Shared(), "OnHeap": wasm.SharedOnHeap()} {
		t.Run(name, func(t *testing.T) { sandboxtest.Run(t, sandbox, sandboxtest.Options{}) })
	}
}
