package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Type is the kind of value that an argument takes.
type Type string

// The types of argument.
const (
	String  Type = "string"
	Integer Type = "integer"
	Number  Type = "number"
	Boolean Type = "boolean"
	// File is a path under a root, or the URI of a stored output. The tool gets the content.
	File Type = "file"
	// Code is a string that the tool runs. It sends every call to the microvm tier.
	Code Type = "code"
	// JSON is any value that fits the argument's Schema.
	JSON Type = "json"
)

// Arguments are a tool's arguments, by name.
type Arguments map[string]Argument

// Argument describes one argument.
type Argument struct {
	Type        Type   `toml:"type"`
	Description string `toml:"description,omitempty"`
	Required    bool   `toml:"required,omitempty"`
	// Data says that the command never runs this argument's text. Without it, free text is code.
	Data bool `toml:"data,omitempty"`
	// List takes an array of such values.
	List    bool     `toml:"list,omitempty"`
	Default any      `toml:"default,omitempty"`
	Enum    []any    `toml:"enum,omitempty"`
	Pattern string   `toml:"pattern,omitempty"`
	Minimum *float64 `toml:"minimum,omitempty"`
	Maximum *float64 `toml:"maximum,omitempty"`
	// Flag is what a true Boolean becomes in a command; a false one drops its item. For the other
	// types it is an item of its own before each value, which is dropped along with the value.
	Flag string `toml:"flag,omitempty"`
	// Schema is the JSON Schema of a JSON argument.
	Schema string `toml:"schema,omitempty"`
}

var argumentName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

// validate returns a fault, and the end of the key that has it.
func (a Argument) validate(name string) (key string, err error) {
	switch {
	case !argumentName.MatchString(name):
		return "", errors.New("an argument's name is up to 64 letters, digits, _ and -, and starts with a letter")
	case !slices.Contains([]Type{String, Integer, Number, Boolean, File, Code, JSON}, a.Type):
		return ".type", errors.New("use string, integer, number, boolean, file, code or json")
	case a.Data && a.Type == Code:
		return ".data", errors.New("code is never data")
	case a.Flag != "" && a.Type == Boolean && a.List:
		return ".flag", errors.New("a list of booleans has no flag")
	case strings.ContainsRune(a.Flag, 0):
		return ".flag", errors.New("this holds a NUL")
	case a.Schema != "" && a.Type != JSON:
		return ".schema", errors.New("only a json argument has a schema")
	}
	if _, err := regexp.Compile(a.Pattern); err != nil {
		return ".pattern", err
	}
	if a.Schema != "" {
		if _, err := parseSchema(a.Schema); err != nil {
			return ".schema", err
		}
	}
	if _, err := json.Marshal([]any{a.Default, a.Enum, a.Minimum, a.Maximum}); err != nil {
		return "", fmt.Errorf("a value has no JSON form: %w", err)
	}
	if _, err := a.schema().Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true}); err != nil {
		return ".default", err
	}
	return "", nil
}

// parseSchema accepts a schema that refers to nothing outside itself, wherever it is nested.
func parseSchema(text string) (*jsonschema.Schema, error) {
	schema := new(jsonschema.Schema)
	if err := json.Unmarshal([]byte(text), schema); err != nil {
		return nil, fmt.Errorf("this is not a JSON Schema: %w", err)
	}
	// Marshalling again spells every key one way. A cycle of references would overflow the
	// validator's stack, which no recover catches.
	if plain, err := json.Marshal(schema); err != nil || strings.Contains(string(plain), `"$ref":`) || strings.Contains(string(plain), `"$dynamicRef":`) {
		return nil, errors.New("write the schema out in full, without $ref")
	}
	_, err := schema.Resolve(nil)
	return schema, err
}

// schema requires a valid argument.
func (a Argument) schema() *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: string(a.Type), Enum: a.Enum, Pattern: a.Pattern, Minimum: a.Minimum, Maximum: a.Maximum}
	description := a.Description
	switch a.Type {
	case File:
		schema.Type = "string"
		description = strings.TrimSpace(description + " (A path under a root, or the cordon:// URI of an earlier output.)")
	case Code:
		schema.Type = "string"
	case JSON:
		if schema.Type = ""; a.Schema != "" {
			schema, _ = parseSchema(a.Schema)
		}
	}
	if a.List {
		schema = &jsonschema.Schema{Type: "array", Items: schema}
	}
	if description != "" {
		schema.Description = description
	}
	if a.Default != nil {
		schema.Default, _ = json.Marshal(a.Default)
	}
	return schema
}

// Schema returns the JSON Schema of the arguments, which must be valid.
func (arguments Arguments) Schema() *jsonschema.Schema {
	schema := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		schema.Properties[name] = arguments[name].schema()
		if arguments[name].Required {
			schema.Required = append(schema.Required, name)
		}
	}
	return schema
}

// ValueSchema returns the JSON Schema of the value that the tool returns, or nil.
func (m *Manifest) ValueSchema() *jsonschema.Schema {
	schema, _ := parseSchema(m.OutputSchema)
	return schema
}
