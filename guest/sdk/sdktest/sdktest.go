// Package sdktest runs a tool's handler in the test's own process, with no Wasm and no sandbox.
package sdktest

import (
	"encoding/json"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/wire"
)

// File is a file argument.
type File struct {
	Name string
	Data []byte
}

// Args are a call's arguments. A [File] becomes a file argument; other values must marshal to JSON.
type Args map[string]any

// Run calls handler and returns its reply. A failure is an [*sdk.Error].
func Run(handler sdk.Handler, args Args) (*wire.Reply, error) {
	h := &host{inputs: map[string][]byte{}, decoder: wire.Decoder{MaxBytes: 512 << 20, MaxFiles: 256}}
	plain := map[string]any{}
	for name, value := range args {
		if file, ok := value.(File); ok {
			h.inputs["file/"+name], h.inputs["name/"+name] = file.Data, []byte(file.Name)
			value = name
		}
		plain[name] = value
		if text, ok := value.(string); ok {
			h.inputs["arg/"+name] = []byte(text)
		} else {
			h.inputs["arg/"+name], _ = json.Marshal(value) // Marshalling the whole, below, reports the error.
		}
	}
	if h.inputs["args"], h.err = json.Marshal(plain); h.err != nil {
		return nil, h.err
	}
	sdk.Run(sdk.NewCall(h), handler)
	if h.err != nil {
		return nil, h.err
	}
	if fault := h.decoder.Reply.Failure; fault != nil {
		return nil, &sdk.Error{Code: fault.Code, Message: fault.Message}
	}
	return &h.decoder.Reply, nil
}

// Parse runs a parser on one file. options holds further arguments of parse_document, and may be nil.
func Parse(parse func(*sdk.Call, *sdk.Document) error, name string, data []byte, options Args) (*wire.Reply, error) {
	args := Args{string(sdk.DocumentKey): File{name, data}}
	for key, value := range options {
		args[key] = value
	}
	return Run(sdk.Parser(parse), args)
}

type host struct {
	inputs  map[string][]byte
	decoder wire.Decoder
	err     error
}

func (h *host) Size(name string) int64 {
	data, ok := h.inputs[name]
	if !ok {
		return -1
	}
	return int64(len(data))
}

func (h *host) Read(name string, offset int64, into []byte) int {
	data := h.inputs[name]
	return copy(into, data[min(offset, int64(len(data))):])
}

func (h *host) Emit(kind wire.Kind, payload []byte) {
	if h.err == nil {
		h.err = h.decoder.Add(kind, payload)
	}
}

func (h *host) Fetch(_, _ []byte) {
	h.inputs["http/error"] = []byte("this call has no network grant")
}
