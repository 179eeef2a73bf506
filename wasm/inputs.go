package wasm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// maxHead bounds the method, URL and headers of a request.
const maxHead = 64 * runtime.KiB

// inputs are the named byte strings that a tool can read.
type inputs struct {
	call *runtime.Job
	// args holds the top-level arguments, once one has been asked for.
	args map[string][]byte
	// answer holds the outcome of the latest fetch.
	answer map[string][]byte
}

func (in *inputs) find(name string) (data []byte, ok bool) {
	if name == "args" {
		if len(in.call.Args) == 0 {
			return []byte("{}"), true
		}
		return in.call.Args, true
	}
	switch group, key, _ := strings.Cut(name, "/"); group {
	case "arg":
		if in.args == nil {
			in.args = splitArgs(in.call.Args)
		}
		data, ok = in.args[key]
	case "http":
		data, ok = in.answer[key]
	case "file", "name":
		index := slices.IndexFunc(in.call.Files, func(file runtime.File) bool { return file.Key == key })
		if index < 0 {
			return nil, false
		}
		file := in.call.Files[index]
		if group == "file" {
			return file.Data, true
		}
		_, base := path.Split(file.Name)
		return []byte(base), true
	}
	return data, ok
}

// splitArgs returns each argument as text: a string's content, or any other value's JSON.
func splitArgs(object json.RawMessage) map[string][]byte {
	var values map[string]json.RawMessage
	_ = json.Unmarshal(object, &values) // What is not an object has no named arguments.
	args := make(map[string][]byte, len(values))
	for name, value := range values {
		var text string
		if value[0] == '"' && json.Unmarshal(value, &text) == nil {
			value = []byte(text)
		}
		args[name] = value
	}
	return args
}

func (in *inputs) fetch(ctx context.Context, head, body []byte) {
	var err error
	in.answer = nil
	if in.answer, err = roundTrip(ctx, in.call, head, body); err != nil {
		in.answer = map[string][]byte{"error": []byte(err.Error())}
	}
}

// roundTrip makes one request through the broker, which decides whether it may. It follows no redirect.
func roundTrip(ctx context.Context, call *runtime.Job, head, body []byte) (map[string][]byte, error) {
	switch {
	case call.Network == nil:
		return nil, errors.New("this call has no network grant")
	case runtime.Size(len(head)) > maxHead:
		return nil, fmt.Errorf("the request's URL and headers have more than %s", maxHead)
	case runtime.Size(len(body)) > call.Limits.Output:
		return nil, fmt.Errorf("the request's body has more than %s: send less, or raise limits.output", call.Limits.Output)
	}
	first, headers, _ := strings.Cut(string(head), "\n")
	method, url, ok := strings.Cut(first, " ")
	if !ok {
		return nil, errors.New("the request does not begin with a method and a URL")
	}
	// A transport may go on reading the body after it returns, and after the module's memory is gone.
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(bytes.Clone(body)))
	if err != nil {
		return nil, err
	}
	for line := range strings.FieldsFuncSeq(headers, func(r rune) bool { return r == '\n' }) {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, errors.New("a header of the request has no colon")
		}
		request.Header.Add(name, strings.Trim(value, " \t"))
	}
	response, err := call.Network.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(io.LimitReader(response.Body, int64(call.Limits.Input)+1))
	if err != nil {
		return nil, err
	}
	if runtime.Size(len(content)) > call.Limits.Input {
		return nil, fmt.Errorf("the response has more than %s: ask for less, or raise limits.input", call.Limits.Input)
	}
	var lines []byte
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		for _, value := range response.Header[name] {
			lines = fmt.Appendf(lines, "%s: %s\n", name, value)
		}
	}
	return map[string][]byte{"status": []byte(strconv.Itoa(response.StatusCode)), "headers": lines, "body": content}, nil
}
