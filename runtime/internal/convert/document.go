package convert

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// Document is a converted file, with its attachments and scans in place.
type Document struct {
	// Text is valid UTF-8.
	Text     string
	Warnings []string
	// Properties and Sections are the top file's own. The offsets count bytes of Text.
	Properties map[string]string
	Sections   []wire.Mark
	// UnreadPages counts the pages, in members too, that have a mark in place of their text.
	UnreadPages int
	Report      runtime.Report
}

func assemble(top *node, limit runtime.Size) (*Document, error) {
	size := top.size()
	if size > int(limit) {
		return nil, runtime.Errorf(runtime.ErrLimitExceeded, "the document comes to more than %s: select less, or raise limits.output", limit)
	}
	reply := top.result.Reply
	document := &Document{Properties: reply.Properties, Sections: slices.Clone(reply.Sections), UnreadPages: top.unreadPages()}
	var text strings.Builder
	text.Grow(size)
	top.write(&text, &document.Warnings)
	if document.Text = text.String(); !utf8.ValidString(document.Text) { // Checking is much faster than repairing.
		document.Text = strings.ToValidUTF8(document.Text, "\uFFFD")
	}

	added, next := 0, 0
	for i, mark := range document.Sections {
		for ; next < len(top.pieces) && reply.Parts[next].Offset < mark.Offset; next++ {
			added += top.pieces[next].size()
		}
		document.Sections[i].Offset = min(mark.Offset+added, len(document.Text))
	}
	if extra := len(document.Warnings) - wire.MaxWarnings; extra > 0 {
		document.Warnings = append(document.Warnings[:wire.MaxWarnings], fmt.Sprintf("and %d more warnings", extra))
	}
	return document, nil
}

func (n *node) size() int {
	size := len(n.result.Reply.Text)
	for _, piece := range n.pieces {
		size += piece.size()
	}
	return size
}

func (p piece) size() int {
	if p.child != nil {
		return p.child.size()
	}
	return len(p.text) + len(p.mark)
}

func (n *node) unreadPages() int {
	// A count that is absent or makes no sense is zero, and one that is too large stops at the largest.
	stated, _ := strconv.ParseUint(n.result.Reply.Properties[wire.PropertyUnreadPages], 10, 24)
	count := int(stated)
	for _, piece := range n.pieces {
		if piece.child != nil {
			count += piece.child.unreadPages()
		} else if piece.unreadPage {
			count++
		}
	}
	return count
}

func (n *node) write(text *strings.Builder, warnings *[]string) {
	for _, warning := range n.result.Warnings {
		if n.path != "" {
			warning = n.path + ": " + warning
		}
		*warnings = append(*warnings, warning)
	}
	reply, from := n.result.Reply, 0
	for i, piece := range n.pieces {
		text.Write(reply.Text[from:reply.Parts[i].Offset])
		from = reply.Parts[i].Offset
		text.Write(piece.text)
		text.Write(piece.mark)
		if piece.child != nil {
			piece.child.write(text, warnings)
		}
		if piece.warning != "" {
			*warnings = append(*warnings, piece.warning)
		}
	}
	text.Write(reply.Text[from:])
}

// hasText reports whether there is anything to read but the lines that mark pages and members.
func (n *node) hasText() bool {
	reply := n.result.Reply
	marks, at := reply.Sections, 0
	for line := range bytes.Lines(reply.Text) {
		at += len(line)
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		marker := false
		for ; len(marks) > 0 && marks[0].Offset < at; marks = marks[1:] {
			marker = marks[0].Kind != wire.SectionHeading
		}
		if !marker {
			return true
		}
	}
	return slices.ContainsFunc(n.pieces, func(p piece) bool { return len(p.text) > 0 || p.child != nil && p.child.hasText() })
}
