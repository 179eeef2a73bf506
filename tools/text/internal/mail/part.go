package mail

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
)

const (
	// MaxDepth bounds the nesting of a message's parts, and MaxParts their number.
	MaxDepth = 50
	MaxParts = 10_000
)

// part is a MIME entity.
type part struct {
	header
	// kind is the media type, in lower case.
	kind       string
	parameters parameters
	// name is the file name, and attached is set if the sender says that this is not the body.
	name     string
	attached bool
	// body is still in its transfer encoding.
	body     []byte
	children []*part
}

func (p *part) content() []byte { return decodeTransfer(p.get("content-transfer-encoding"), p.body) }

func (m *message) parse(entity []byte, fallbackKind string, depth int) (*part, error) {
	if m.parts++; depth > MaxDepth || m.parts > MaxParts {
		return nil, sdk.LimitExceeded("the mail has more than %d parts or %d levels of nesting, the fixed limits; extract what you need first", MaxParts, MaxDepth)
	}
	p := new(part)
	p.header, p.body = cutHeader(entity)
	if p.kind, p.parameters = cutParameters(p.get("content-type")); !strings.Contains(p.kind, "/") {
		p.kind = fallbackKind
	}
	disposition, details := cutParameters(p.get("content-disposition"))
	p.name, p.attached = cmp.Or(details.text("filename"), p.parameters.text("name")), disposition == "attachment"
	if !strings.HasPrefix(p.kind, "multipart/") {
		return p, nil
	}
	entities, closed := split(p.content(), p.parameters["boundary"])
	if len(entities) == 0 {
		p.kind = "text/plain"
		return p, nil
	}
	m.unclosed = m.unclosed || !closed
	if fallbackKind = "text/plain"; p.kind == "multipart/digest" {
		fallbackKind = "message/rfc822"
	}
	for _, entity := range entities {
		child, err := m.parse(entity, fallbackKind, depth+1)
		if err != nil {
			return nil, err
		}
		p.children = append(p.children, child)
	}
	return p, nil
}

// split cuts a multipart body at its boundary lines, and reports whether the closing one came.
func split(body []byte, boundary string) (entities [][]byte, closed bool) {
	delimiter, start := []byte("--"+boundary), -1
	for i := 0; boundary != "" && len(entities) <= MaxParts; {
		n := bytes.Index(body[i:], delimiter)
		if n < 0 {
			break
		}
		at := i + n
		if i = at + len(delimiter); at > 0 && body[at-1] != '\n' && body[at-1] != '\r' {
			continue
		}
		line, rest := cutLine(body[i:])
		if closed = bytes.HasPrefix(line, []byte("--")); len(bytes.TrimSpace(bytes.TrimPrefix(line, []byte("--")))) > 0 {
			continue // This is a longer boundary that starts alike.
		}
		if start >= 0 { // The line end before a boundary is the boundary's.
			entities = append(entities, bytes.TrimSuffix(bytes.TrimSuffix(body[start:at], []byte("\n")), []byte("\r")))
		}
		if start = len(body) - len(rest); closed {
			return entities, true
		}
		i = start
	}
	if start >= 0 {
		entities = append(entities, body[start:])
	}
	return entities, false
}

// isBody reports whether a part is text to show in place.
func (p *part) isBody() bool {
	return (p.kind == "text/plain" || p.kind == "text/html" || p.kind == "text/enriched" || p.kind == "text/markdown") && !p.attached && p.name == ""
}

// holds reports whether a part or one within it is body text of this kind.
func (p *part) holds(kind string) bool {
	return p.kind == kind && !p.attached && len(bytes.TrimSpace(p.body)) > 0 ||
		slices.ContainsFunc(p.children, func(child *part) bool { return child.holds(kind) })
}
