package toolbox

import (
	"fmt"
	"slices"
	"strings"
)

// parserOptions are the arguments of parse_document that go on to a claiming tool that declares them.
var parserOptions = []string{"select", "password", "include_hidden", "main_content"}

// ignoredOptions tells of the options that the caller set and the claiming tool lacks, if there are any.
func (in *invocation) ignoredOptions() string {
	var ignored []string
	for _, name := range parserOptions {
		if _, declared := in.tool.arguments[name]; !declared && in.sets(name) {
			ignored = append(ignored, name)
		}
	}
	if len(ignored) == 0 {
		return ""
	}
	return fmt.Sprintf("ignored: %s; %s reads this format, and has no such argument", strings.Join(ignored, ", "), in.tool.Name)
}

// maxClaimsText bounds what claims add to a description, since clients cut a long one.
const maxClaimsText = 800

// describeClaims is what parse_document's description says of the files that other tools read for it.
func describeClaims(tools []*Tool) string {
	var formats []string
	for _, tool := range tools {
		if tool.declared == nil {
			continue
		}
		claims := tool.declared.Claims
		formats = append(formats, claims.Extensions...)
		if len(claims.Extensions) == 0 && len(claims.Magic) > 0 {
			formats = append(formats, "the files of "+tool.Name)
		}
	}
	if len(formats) == 0 {
		return ""
	}
	slices.Sort(formats)
	formats = slices.Compact(formats)
	var shown []string
	room := maxClaimsText
	for _, format := range formats {
		if size := len(format) + len(", "); size <= room {
			shown, room = append(shown, format), room-size
		}
	}
	if more := len(formats) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return " Through installed tools it also reads " + strings.Join(shown, ", ") + "."
}

// listClaims has the catalogue's parse_document name the claimed formats. It stays the Tool that it was
// in the old catalogue while they are the same, so that clients hear of no change.
func (c *catalogue) listClaims(old *catalogue) {
	at := slices.Index(c.tools, c.named[parseDocumentName])
	if at < 0 {
		return
	}
	tool := *c.tools[at]
	tool.Description += describeClaims(c.tools)
	if c.tools[at] = old.named[parseDocumentName]; c.tools[at] == nil || c.tools[at].Description != tool.Description {
		c.tools[at] = &tool
	}
	c.named[parseDocumentName] = c.tools[at]
}
