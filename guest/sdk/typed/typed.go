// Package typed makes a tool of one Go function, and derives its JSON schemas from its types.
//
// The input is a struct, and each field is an argument, named as encoding/json names it. A field of
// type [sdk.File] or []sdk.File takes paths. An argument is required unless it is a pointer, has
// omitempty or omitzero, or has a default. These tags add to a field's schema:
//
//	description:"what it is for"   default:"10"   enum:"asc,desc"
//	minimum:"1"   maximum:"100"   pattern:"^[a-z]+$"
//
// An output of type string is the result's text, struct{} is nothing, and any other is its JSON value.
package typed

import (
	"encoding/json"
	"fmt"
	"io"
	"reflect"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/wire"
)

// Description is the part of a manifest that comes from a tool's types.
type Description struct {
	Arguments    map[string]Argument `json:"arguments"`
	OutputSchema string              `json:"output_schema,omitempty"`
}

// Handle makes run the module's tool. Call it once, from init.
func Handle[In, Out any](run func(*sdk.Call, In) (Out, error)) { sdk.Handle(Handler(run)) }

// Handler returns the handler that [Handle] registers.
func Handler[In, Out any](run func(*sdk.Call, In) (Out, error)) sdk.Handler {
	description, fault := describe(reflect.TypeFor[In](), reflect.TypeFor[Out]())
	// The host fills in defaults as well. Doing it here makes a plain `go test` behave the same.
	defaults := map[string][]byte{}
	for name, argument := range description.Arguments {
		if argument.Default != nil {
			defaults[name], _ = json.Marshal(map[string]any{name: argument.Default}) // It was decoded from JSON.
		}
	}
	// This has encoding/json study both types during init, which the snapshot then saves each call.
	_ = json.Unmarshal([]byte("{}"), new(In))
	_, _ = json.Marshal((*Out)(nil))

	return func(call *sdk.Call) error {
		if fault != nil {
			return fault
		}
		if call.Arg(wire.DescribeArgument) != "" {
			return send(call, description)
		}
		var in In
		if err := decode(call, defaults, &in); err != nil {
			return sdk.InvalidInput("the arguments do not fit the tool: %v", err)
		}
		out, err := run(call, in)
		if err != nil {
			return err
		}
		if text, isText := any(&out).(*string); isText {
			_, err = io.WriteString(call, *text)
		} else if description.OutputSchema != "" {
			err = send(call, &out)
		}
		return err
	}
}

func decode(call *sdk.Call, defaults map[string][]byte, in any) error {
	for name, preset := range defaults {
		if call.Arg(name) == "" {
			if err := json.Unmarshal(preset, in); err != nil {
				return err
			}
		}
	}
	return json.Unmarshal(call.Args(), in)
}

func send(call *sdk.Call, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("the tool's output has no JSON form: %w", err)
	}
	call.SetValue(encoded)
	return nil
}
