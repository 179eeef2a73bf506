package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// Values are the checked arguments of one call, defaults included, as compact JSON.
type Values map[string]json.RawMessage

// within is a JSON value that shares the bytes from which [json.Unmarshal] read it. It may be a whole document.
type within []byte

func (w *within) UnmarshalJSON(value []byte) error {
	*w = slices.Clip(value)
	return nil
}

// maxQuoted bounds how much of a caller's value an error repeats.
const maxQuoted = 300

// Check reads a call's arguments. A null counts as absent, as clients send it for an unused option.
func (arguments Arguments) Check(args json.RawMessage) (Values, error) {
	var given map[string]within
	if len(bytes.TrimSpace(args)) > 0 {
		if err := json.Unmarshal(args, &given); err != nil {
			return nil, runtime.Errorf(runtime.ErrInvalidInput, "the arguments must be one JSON object: %w", err)
		}
	}
	values := Values{}
	for name, value := range given {
		if string(value) != "null" {
			values[name] = json.RawMessage(value)
		}
	}
	names := slices.Sorted(maps.Keys(arguments))
	for name := range values {
		if _, known := arguments[name]; !known {
			return nil, runtime.Errorf(runtime.ErrInvalidInput, "there is no argument %.80q: the arguments are %q", name, names)
		}
	}
	for _, name := range names {
		argument := arguments[name]
		value, given := values[name]
		switch {
		case given:
			var err error
			if values[name], err = argument.check(value); err != nil {
				return nil, runtime.Errorf(runtime.ErrInvalidInput, "the argument %q is wrong: %s", name, shorten(err.Error()))
			}
		case argument.Default != nil:
			values[name], _ = json.Marshal(argument.Default) // validate has marshalled it.
		case argument.Required:
			return nil, runtime.Errorf(runtime.ErrInvalidInput, "the argument %q is required", name)
		}
	}
	return values, nil
}

func (a Argument) check(raw json.RawMessage) (json.RawMessage, error) {
	// A free string may be a whole document in base64, which is worth not decoding twice.
	if a.Type == String && !a.List && a.Enum == nil && a.Pattern == "" && raw[0] == '"' {
		return raw, nil
	}
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		return nil, err
	}
	resolved, err := a.schema().Resolve(nil)
	if err != nil {
		return nil, err
	}
	if err := resolved.Validate(value); err != nil {
		return nil, fmt.Errorf("%s", strings.TrimPrefix(err.Error(), "validating root: "))
	}
	if a.Type != Integer {
		var compact bytes.Buffer
		err := json.Compact(&compact, raw)
		return compact.Bytes(), err
	}
	// JSON Schema counts 3.0 and 1e3 as integers, and programs do not.
	var digits []string
	for _, item := range (Values{"": raw}).texts("", a.List) {
		number, _, err := big.ParseFloat(item, 10, 64, big.ToZero)
		if err != nil {
			return nil, err
		}
		whole, accuracy := number.Int64()
		if accuracy != big.Exact {
			return nil, fmt.Errorf("%s does not fit a 64-bit integer", item)
		}
		digits = append(digits, fmt.Sprint(whole))
	}
	if a.List {
		return []byte("[" + strings.Join(digits, ",") + "]"), nil
	}
	return []byte(digits[0]), nil
}

// shorten keeps both ends of a message, since the validator puts the value in the middle.
func shorten(message string) string {
	if len(message) <= maxQuoted {
		return message
	}
	return strings.ToValidUTF8(message[:maxQuoted/3]+"…"+message[len(message)-2*maxQuoted/3:], "")
}

// Text returns a string argument's content, or any other argument's JSON. An absent one is empty.
func (v Values) Text(name string) string { return text(v[name]) }

// Bytes is Text, without a copy of a string that has no escapes.
func (v Values) Bytes(name string) []byte {
	if raw := v[name]; len(raw) > 0 && raw[0] == '"' && !bytes.Contains(raw, []byte(`\`)) {
		return raw[1 : len(raw)-1]
	}
	return []byte(v.Text(name))
}

// List returns the Text of each item of a list argument.
func (v Values) List(name string) []string { return v.texts(name, true) }

func (v Values) texts(name string, list bool) []string {
	raw, given := v[name]
	if !given {
		return nil
	}
	items := []json.RawMessage{raw}
	if list {
		items = nil
		_ = json.Unmarshal(raw, &items) // Check has seen that it is an array.
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}

func text(raw json.RawMessage) string {
	var content string
	if len(raw) > 0 && raw[0] == '"' && json.Unmarshal(raw, &content) == nil {
		return content
	}
	return string(raw)
}
