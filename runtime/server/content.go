package server

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

// Pictures beyond these limits come back as resources alone. Model APIs refuse one over 5 MB in base64.
const (
	maxPictures    = 8
	maxPictureSize = 3500 << 10
)

func failure(err *runtime.Error) *mcp.CallToolResult {
	return &mcp.CallToolResult{
		IsError:           true,
		Content:           []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf("%s: %s", err.Code, err.Message)}},
		StructuredContent: map[string]any{"error": err},
	}
}

// present gives a reply both forms. Clients show a model one or the other, so each is complete: the
// content is the tool's own output, and then a block of notes for the other fields.
func present(reply *toolbox.Reply) *mcp.CallToolResult {
	result := &mcp.CallToolResult{StructuredContent: reply, IsError: reply.Error != nil}
	add := func(text string) {
		if text != "" {
			result.Content = append(result.Content, &mcp.TextContent{Text: text})
		}
	}
	if reply.Text != nil {
		add(*reply.Text)
	}
	if reply.Process == nil {
		add(string(reply.Value))
	} else {
		add(reply.Stdout)
		if value := reply.Expression(); value != "" {
			add("value:\n" + value)
		}
		if reply.Stderr != "" {
			add("stderr:\n" + reply.Stderr)
		}
	}
	add(notes(reply))
	pictures := 0
	for _, file := range reply.Files {
		if kind := pictureType(file.Data); kind != "" && pictures < maxPictures && len(file.Data) <= maxPictureSize {
			result.Content = append(result.Content, &mcp.ImageContent{Data: file.Data, MIMEType: kind})
			pictures++
		}
		if file.URI != "" {
			result.Content = append(result.Content, &mcp.ResourceLink{URI: file.URI, Name: file.Name, MIMEType: file.MIMEType, Size: new(file.Size)})
		}
	}
	return result
}

func notes(reply *toolbox.Reply) string {
	var lines []string
	note := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if reply.Error != nil {
		note("%s: %s", reply.Error.Code, reply.Error.Message)
	}
	if reply.Process != nil {
		note("exit_code: %d", reply.ExitCode)
	}
	if reply.Session != "" {
		note("session: %s", reply.Session)
	}
	if reply.Text != nil && *reply.Text == "" && reply.Value == nil {
		note("The text is empty.")
	}
	if reply.NextCursor != "" {
		note("The text goes on: call again with cursor %q.", reply.NextCursor)
	}
	if document := reply.Document; document != nil {
		var facts []string
		for _, fact := range []struct {
			name  string
			value any
		}{{"format", document.Format}, {"title", document.Title}, {"author", document.Author}, {"pages", document.Pages}, {"sheets", document.Sheets}, {"slides", document.Slides}} {
			if fact.value != "" && fact.value != 0 {
				facts = append(facts, fmt.Sprintf("%s %#v", fact.name, fact.value))
			}
		}
		if len(facts) > 0 {
			note("document: %s", strings.Join(facts, ", "))
		}
		// An outline tells nothing that a text of one page does not.
		for _, section := range document.Outline {
			if section.Cursor != "" {
				note("outline: %s, cursor %q", describe(section), section.Cursor)
			}
		}
	}
	for _, warning := range reply.Warnings {
		note("warning: %s", warning)
	}
	note("sandbox: %s, origin %s", reply.Sandbox.Tier, reply.Sandbox.Origin)
	return strings.Join(lines, "\n")
}

func describe(section toolbox.Section) string {
	switch {
	case section.Number > 0:
		return fmt.Sprintf("%s %d %q", section.Kind, section.Number, section.Title)
	case section.Page > 0:
		return fmt.Sprintf("%q on page %d", section.Title, section.Page)
	}
	return fmt.Sprintf("%q", section.Title)
}

// pictureType goes by the first bytes, since a model API fails the whole turn on a mislabelled picture.
func pictureType(data []byte) string {
	switch {
	case bytes.HasPrefix(data, []byte("\x89PNG\r\n\x1a\n")):
		return "image/png"
	case bytes.HasPrefix(data, []byte("\xff\xd8\xff")):
		return "image/jpeg"
	case bytes.HasPrefix(data, []byte("GIF87a")), bytes.HasPrefix(data, []byte("GIF89a")):
		return "image/gif"
	case len(data) > 12 && string(data[:4]) == "RIFF" && string(data[8:12]) == "WEBP":
		return "image/webp"
	}
	return ""
}
