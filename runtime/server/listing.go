package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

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
	if err := recode(schema, &whole, &parts); err != nil {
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

// portable reports whether a schema has only keywords that Go and JavaScript's validator read alike.
// Among those that they do not are regular expressions, ids, and OpenAPI's nullable.
func portable(schema any) bool {
	object, _ := schema.(map[string]any)
	for keyword, value := range object {
		var inner []any
		list, isList := value.([]any)
		switch keyword {
		case "properties", "$defs", "definitions":
			named, _ := value.(map[string]any)
			inner = slices.Collect(maps.Values(named))
		case "allOf", "anyOf", "oneOf", "prefixItems", "items", "additionalProperties", "propertyNames", "not":
			if inner = list; !isList {
				inner = []any{value}
			}
		case "type":
			if !isList {
				list = []any{value}
			}
			if slices.ContainsFunc(list, func(name any) bool { return !slices.Contains(types, name) }) {
				return false
			}
		case "enum":
			if len(list) == 0 {
				return false
			}
		default:
			if !slices.Contains(plainKeywords, keyword) {
				return false
			}
		}
		if value == nil && keyword != "default" && keyword != "const" || slices.ContainsFunc(inner, func(item any) bool { return !portable(item) }) {
			return false
		}
	}
	return schema != nil
}

var (
	types = []any{"object", "array", "string", "number", "integer", "boolean", "null"}
	// plainKeywords hold no schema.
	plainKeywords = strings.Fields(`$schema $ref $comment title description default examples deprecated readOnly writeOnly format const required
		minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minProperties maxProperties`)
)

// recode reads one value's JSON into others.
func recode(from any, into ...any) error {
	data, err := json.Marshal(from)
	for _, to := range into {
		if err == nil {
			err = json.Unmarshal(data, to)
		}
	}
	return err
}
