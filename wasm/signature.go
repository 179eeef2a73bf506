package wasm

import (
	"slices"
	"strings"

	"github.com/tetratelabs/wazero/api"

	"github.com/cordon/cordon/wasm/internal/wasmbin"
)

// signature is a function's type: a letter for each parameter, a colon, and a letter for each result.
type signature string

const typeLetters = "iIfFvrxe"

var (
	letterTypes = []wasmbin.Type{
		wasmbin.I32, wasmbin.I64, wasmbin.F32, wasmbin.F64, wasmbin.V128, wasmbin.FuncRef, wasmbin.ExternRef, wasmbin.ExnRef,
	}
	letterNames = []string{"i32", "i64", "f32", "f64", "v128", "funcref", "externref", "exnref"}
)

func signatureOf(t wasmbin.FuncType) signature {
	spell := func(types []wasmbin.Type) (letters []byte) {
		for _, valueType := range types {
			letters = append(letters, typeLetters[slices.Index(letterTypes, valueType)])
		}
		return letters
	}
	return signature(spell(t.Params)) + ":" + signature(spell(t.Results))
}

// lookUp translates the letters of the parameters and of the results.
func lookUp[T any](s signature, table []T) (params, results []T) {
	into := &params
	for _, letter := range s {
		if letter == ':' {
			into = &results
		} else {
			*into = append(*into, table[strings.IndexRune(typeLetters, letter)])
		}
	}
	return params, results
}

func (s signature) types() (params, results []api.ValueType) { return lookUp(s, letterTypes) }

func (s signature) String() string {
	params, results := lookUp(s, letterNames)
	return "(" + strings.Join(params, ", ") + ") -> (" + strings.Join(results, ", ") + ")"
}
