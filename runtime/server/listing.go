package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// listable returns a copy of a tool that every client accepts, or nil. The official TypeScript client
// refuses the whole list for one tool that it cannot read.
func listable(tool *mcp.Tool) *mcp.Tool {
	listed := *tool
	var err error
	if listed.InputSchema, err = objectSchema(tool.InputSchema); err != nil {
		slog.Warn("a tool is not listed, since its input schema is malformed", "tool", tool.Name, "problem", err)
		return nil
	}
	// An output schema is optional, and the structured content comes without it too.
	listed.OutputSchema = nil
	if output, err := objectSchema(tool.OutputSchema); err == nil && compiles(output) {
		listed.OutputSchema = output
	}
	return &listed
}

// objectSchema gives a schema the form that MCP requires, where each property's is an object.
func objectSchema(schema any) (map[string]any, error) {
	var whole map[string]any
	var parts struct {
		Properties map[string]any `json:"properties"`
		Required   []string       `json:"required"`
	}
	if err := errors.Join(recode(schema, &whole), recode(schema, &parts)); err != nil {
		return nil, err
	}
	if whole["type"] != "object" {
		return nil, errors.New(`its type is not "object"`)
	}
	// Servers written in Go send null for an empty list or map.
	maps.DeleteFunc(whole, func(key string, value any) bool { return value == nil && (key == "properties" || key == "required") })
	properties, _ := whole["properties"].(map[string]any)
	for name, property := range properties {
		switch property := property.(type) {
		case map[string]any:
		case bool:
			if properties[name] = map[string]any{}; !property {
				properties[name] = map[string]any{"not": map[string]any{}}
			}
		default:
			return nil, fmt.Errorf("the property %.80q is no schema", name)
		}
	}
	return whole, nil
}

// compiles reports whether a client is sure to compile a schema, as it does each output schema in a list.
func compiles(plain map[string]any) bool {
	var schema jsonschema.Schema
	if recode(plain, &schema) != nil || !portable(plain) {
		return false
	}
	_, err := schema.Resolve(nil)
	return err == nil
}

// portable is false for what Go accepts and JavaScript's validator may not: a regular expression,
// whose syntax differs, an id, which must be unique among all tools, an unknown type or an empty enum.
func portable(value any) bool {
	switch value := value.(type) {
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !portable(item) })
	case map[string]any:
		for key, item := range value {
			text, isText := item.(string)
			list, isList := item.([]any)
			switch {
			case key == "patternProperties", isText && (key == "pattern" || key == "$id" || key == "id"), key == "enum" && isList && len(list) == 0,
				key == "type" && isText && !slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, text),
				!portable(item):
				return false
			}
		}
	}
	return true
}

func recode(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}
