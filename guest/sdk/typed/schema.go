package typed

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
)

// Argument is an argument as a manifest declares it.
type Argument struct {
	// Type is a JSON scalar's type, "file", or "json" with a Schema.
	Type     string `json:"type"`
	Schema   string `json:"schema,omitempty"`
	List     bool   `json:"list,omitempty"`
	Required bool   `json:"required,omitempty"`
	keywords
}

// keywords are what a field's tags add to its schema.
type keywords struct {
	Description string   `json:"description,omitempty"`
	Default     any      `json:"default,omitempty"`
	Enum        []any    `json:"enum,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	Minimum     *float64 `json:"minimum,omitempty"`
	Maximum     *float64 `json:"maximum,omitempty"`
}

// schema is a JSON Schema. Its Type is nil for any value, a name, or a name and "null".
type schema struct {
	Type                 any                `json:"type,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	Required             []string           `json:"required,omitempty"`
	AdditionalProperties *schema            `json:"additionalProperties,omitempty"`
	keywords
	// file marks an sdk.File.
	file bool
}

func (s *schema) name() string {
	if both, ok := s.Type.([]string); ok {
		return both[0]
	}
	name, _ := s.Type.(string)
	return name
}

func (s *schema) orNull() *schema {
	if name := s.name(); name != "" {
		s.Type = []string{name, "null"}
	}
	return s
}

func (s *schema) holdsFile() bool {
	if s == nil {
		return false
	}
	for _, property := range s.Properties {
		if property.holdsFile() {
			return true
		}
	}
	return s.file || s.Items.holdsFile() || s.AdditionalProperties.holdsFile()
}

func describe(in, out reflect.Type) (d Description, err error) {
	input, err := schemaOf(in, nil)
	if err != nil {
		return d, fmt.Errorf("the tool's input: %w", err)
	}
	if input.Properties == nil {
		return d, fmt.Errorf("the tool's input is a %s: make it a struct, with a field for each argument", in)
	}
	d.Arguments = map[string]Argument{}
	for name, field := range input.Properties {
		a := Argument{Required: slices.Contains(input.Required, name), List: field.Items != nil}
		item := cmp.Or(field.Items, field)
		a.keywords, a.Type = item.keywords, item.name()
		a.Description, a.Default = field.Description, field.Default
		switch {
		case item.file:
			a.Type = "file"
		case item.holdsFile():
			return d, fmt.Errorf("the argument %s has an sdk.File inside it: make that an argument of its own", name)
		case a.Type == "" || a.Type == "object" || a.Type == "array":
			encoded, _ := json.Marshal(item) // Every value in it was decoded from JSON.
			a.Type, a.Schema = "json", string(encoded)
		}
		d.Arguments[name] = a
	}
	if out == reflect.TypeFor[string]() || out == reflect.TypeFor[struct{}]() {
		return d, nil
	}
	output, err := schemaOf(out, nil)
	if err != nil {
		return d, fmt.Errorf("the tool's output: %w", err)
	}
	encoded, err := json.Marshal(output)
	d.OutputSchema = string(encoded)
	return d, err
}

func implements[Marshaler, Unmarshaler any](t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[Marshaler]()) || pointer.Implements(reflect.TypeFor[Unmarshaler]())
}

// schemaOf describes what encoding/json makes of t, which lies inside the types in outer.
func schemaOf(t reflect.Type, outer []reflect.Type) (*schema, error) {
	switch {
	case t == reflect.TypeFor[sdk.File]():
		return &schema{Type: "string", file: true}, nil
	case t == reflect.TypeFor[json.Number]():
		return &schema{Type: "number"}, nil
	case t.PkgPath() == "time" && t.Name() == "Time":
		return &schema{Type: "string"}, nil
	// A manifest's schemas have no references, so a type within itself is left open.
	case slices.Contains(outer, t), t.Kind() == reflect.Interface, implements[json.Marshaler, json.Unmarshaler](t):
		return &schema{}, nil
	case implements[encoding.TextMarshaler, encoding.TextUnmarshaler](t):
		return &schema{Type: "string"}, nil
	}
	outer = append(outer, t)
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return &schema{Type: "boolean"}, nil
	case kind == reflect.String:
		return &schema{Type: "string"}, nil
	case kind >= reflect.Int && kind <= reflect.Int64:
		return &schema{Type: "integer"}, nil
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		return &schema{Type: "integer", keywords: keywords{Minimum: new(0.0)}}, nil
	case kind == reflect.Float32 || kind == reflect.Float64:
		return &schema{Type: "number"}, nil
	case kind == reflect.Struct:
		return structSchema(t, outer)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !implements[json.Marshaler, encoding.TextMarshaler](t.Elem()):
		return (&schema{Type: "string", keywords: keywords{Description: "Bytes, in base64."}}).orNull(), nil
	case kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Array && kind != reflect.Map:
		return nil, fmt.Errorf("a %s has no JSON form", t)
	}
	element, err := schemaOf(t.Elem(), outer)
	switch {
	case err != nil:
		return nil, err
	case t.Kind() == reflect.Pointer:
		return element.orNull(), nil
	case t.Kind() == reflect.Map:
		return (&schema{Type: "object", AdditionalProperties: element}).orNull(), nil
	}
	return (&schema{Type: "array", Items: element}).orNull(), nil
}

func structSchema(t reflect.Type, outer []reflect.Type) (*schema, error) {
	s := &schema{Type: "object", Properties: map[string]*schema{}}
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, rest, _ := strings.Cut(tag, ",")
		options, base := strings.Split(rest, ","), field.Type
		if base.Kind() == reflect.Pointer {
			base = base.Elem()
		}
		embedded := field.Anonymous && base.Kind() == reflect.Struct
		if tag == "-" || !field.IsExported() && !embedded {
			continue
		}
		property, err := schemaOf(field.Type, outer)
		if err == nil && slices.Contains(options, "string") && slices.Contains([]string{"integer", "number", "boolean"}, property.name()) {
			if property = (&schema{Type: "string"}); base != field.Type {
				property.orNull()
			}
		}
		if err == nil {
			err = property.readTags(field.Tag)
		}
		if err != nil {
			return nil, fmt.Errorf("the field %s: %w", field.Name, err)
		}
		added := property
		if name != "" || !embedded {
			name = cmp.Or(name, field.Name)
			added = &schema{Properties: map[string]*schema{name: property}}
			if property.Default == nil && !slices.Contains(options, "omitempty") && !slices.Contains(options, "omitzero") {
				added.Required = []string{name}
			}
		}
		for name, property := range added.Properties {
			if s.Properties[name] != nil {
				return nil, fmt.Errorf("two fields of %s have the JSON name %q: rename one", t, name)
			}
			s.Properties[name] = property
		}
		if base == field.Type {
			s.Required = append(s.Required, added.Required...)
		}
	}
	return s, nil
}

// readTags puts the description and default on a field, and the constraints on its items if it has any.
func (s *schema) readTags(tag reflect.StructTag) error {
	s.Description = strings.TrimSpace(tag.Get("description") + " " + s.Description)
	var errs []error
	parse := func(key, text string, into any) {
		if json.Unmarshal([]byte(text), into) != nil {
			errs = append(errs, fmt.Errorf("its %s, %q, is not a JSON value of the right type", key, text))
		}
	}
	value := func(key, text string, of *schema) (parsed any) {
		if of.name() == "string" {
			return text
		}
		parse(key, text, &parsed)
		return parsed
	}
	if text, ok := tag.Lookup("default"); ok {
		s.Default = value("default", text, s)
	}
	item := cmp.Or(s.Items, s)
	item.Pattern = tag.Get("pattern")
	if text, ok := tag.Lookup("enum"); ok {
		for choice := range strings.SplitSeq(text, ",") {
			item.Enum = append(item.Enum, value("enum", strings.TrimSpace(choice), item))
		}
	}
	for key, bound := range map[string]**float64{"minimum": &item.Minimum, "maximum": &item.Maximum} {
		if text, ok := tag.Lookup(key); ok {
			parse(key, text, bound)
		}
	}
	return errors.Join(errs...)
}
