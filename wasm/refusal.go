package wasm

import (
	"errors"
	"fmt"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/wasmbin"
)

// unsupported is the cause for refusing a module that is sound in itself.
type unsupported struct{ error }

func refusal(name string, cause error) error {
	code := runtime.ErrInvalidInput
	if known, ok := errors.AsType[*runtime.Error](cause); ok {
		code = known.Code
	} else if errors.As(cause, &unsupported{}) || errors.Is(cause, wasmbin.ErrComponent) {
		code = runtime.ErrUnsupported
	}
	return runtime.Errorf(code, "%s cannot be run: %w", name, cause)
}

func malformed(cause error) error {
	if errors.Is(cause, wasmbin.ErrComponent) {
		return cause
	}
	return fmt.Errorf("it is malformed, or beyond what the tier supports: %w", cause)
}

func recoverCompiler(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the compiler failed on it: %v", cause)
	}
}
