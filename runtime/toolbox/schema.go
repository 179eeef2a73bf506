package toolbox

import "github.com/google/jsonschema-go/jsonschema"

type fields = map[string]*jsonschema.Schema

func field(kind, description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: kind, Description: description}
}

func object(description string, properties fields) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Description: description, Properties: properties}
}

func array(description string, items *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Description: description, Items: items}
}

// replySchema describes a [Reply] with the given groups of fields. None is required, since clients
// check a failure, which has only `error`, against the same schema.
func replySchema(groups ...fields) *jsonschema.Schema {
	schema := object("", fields{
		"warnings": array("What was left out or guessed.", field("string", "")),
		"sandbox": object("How the call ran.", fields{
			"tier": field("string", "wasm, container, gvisor or microvm."), "backend": field("string", ""),
			"origin": field("string", "internal, external or code."), "escalated_from": field("string", ""),
			"reason": field("string", ""), "duration_ms": field("number", ""),
		}),
		"error": object("Set when the call failed.", fields{"code": field("string", ""), "message": field("string", "")}),
	})
	for _, group := range groups {
		for name, property := range group {
			schema.Properties[name] = property
		}
	}
	return schema
}

func pageFields() fields {
	return fields{"text": field("string", ""), "next_cursor": field("string", "Pass it as cursor for the next page. Absent on the last.")}
}

func documentFields() fields {
	return fields{"document": object("On the first page only.", fields{
		"format": field("string", ""), "title": field("string", ""), "author": field("string", ""),
		"pages": field("integer", ""), "sheets": field("integer", ""), "slides": field("integer", ""),
		"unread_pages": field("integer", "Pages that were not read. The text marks each with [Not read: …]."),
		"outline": array("", object("", fields{
			"kind": field("string", "heading, sheet, slide or chapter."), "title": field("string", ""),
			"level": field("integer", ""), "number": field("integer", "For select."), "page": field("integer", "For select."),
			"cursor": field("string", "Reads on from here."),
		})),
	})}
}

func processFields() fields {
	return fields{"stdout": field("string", ""), "stderr": field("string", ""), "exit_code": field("integer", "")}
}

func fileFields() fields {
	return fields{"files": array("The files that the call wrote.", object("", fields{
		"name": field("string", ""), "uri": field("string", "Names the file in a later call, and reads it as a resource."),
		"mime_type": field("string", ""), "size": field("integer", ""), "origin": field("string", ""),
	}))}
}
