// Package sdktest runs a tool's handler in the test's own process, with no Wasm and no sandbox.
package sdktest

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/wire"
)

// File is a file argument.
type File struct {
	Name string
	Data []byte
}

// Args are a call's arguments. A [File], or a slice of them, becomes a file argument. Other values
// must marshal to JSON.
type Args map[string]any

// Run calls handler and returns its reply. A failure is an [*sdk.Error].
func Run(handler sdk.Handler, args Args) (*wire.Reply, error) { return RunOnline(handler, args, nil) }

// RunOnline is [Run] for a tool with network grants: api answers its requests, to any host.
func RunOnline(handler sdk.Handler, args Args, api http.Handler) (*wire.Reply, error) {
	h := &host{api: api, inputs: map[string][]byte{}, decoder: wire.Decoder{MaxBytes: 512 << 20, MaxFiles: 256}}
	plain := map[string]any{}
	for name, value := range args {
		switch given := value.(type) {
		case File:
			value = h.add(name, given)
		case []File:
			keys := make([]string, len(given))
			for i, file := range given {
				keys[i] = h.add(name+"."+strconv.Itoa(i), file)
			}
			value = keys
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
	api     http.Handler
	err     error
}

func (h *host) add(key string, file File) string {
	h.inputs["file/"+key], h.inputs["name/"+key] = file.Data, []byte(file.Name)
	return key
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

func (h *host) Fetch(head, body []byte) {
	delete(h.inputs, "http/error")
	first, headers, _ := strings.Cut(string(head), "\n")
	method, url, _ := strings.Cut(first, " ")
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if h.api == nil {
		err = errors.New("this call has no network grant")
	}
	if err != nil {
		h.inputs["http/error"] = []byte(err.Error())
		return
	}
	for line := range strings.Lines(headers) {
		name, value, _ := strings.Cut(line, ":")
		request.Header.Add(name, strings.TrimSpace(value))
	}
	answer := httptest.NewRecorder()
	h.api.ServeHTTP(answer, request)
	var lines strings.Builder
	_ = answer.Header().Write(&lines) // A Builder never fails.
	h.inputs["http/status"], h.inputs["http/body"] = []byte(strconv.Itoa(answer.Code)), answer.Body.Bytes()
	h.inputs["http/headers"] = []byte(strings.ReplaceAll(lines.String(), "\r\n", "\n"))
}
