// Package envelope writes what surrounds a mail's body, so that EML and MSG files read alike.
package envelope

import (
	"strings"

	"github.com/cordon/cordon/guest/sdk/doc"
)

// Sealed marks the place of a mail's content that is encrypted.
func Sealed(w *doc.Writer) {
	w.Unread("the mail's content", "it is sealed with S/MIME or PGP; save it from a mail program that can open it")
}

// Field writes a header's line, unless it has no value. An address in angle brackets is a link,
// which keeps the brackets.
func Field(w *doc.Writer, name, value string) {
	if value = strings.Join(strings.Fields(value), " "); value == "" {
		return
	}
	w.Text(name + ": ")
	for {
		before, rest, _ := strings.Cut(value, "<")
		address, after, closed := strings.Cut(rest, ">")
		if !closed || !strings.Contains(address, "@") {
			break
		}
		w.Text(before)
		w.SetLink("mailto:" + address)
		w.Text(address)
		w.SetLink("")
		value = after
	}
	w.Text(value)
	w.LineBreak()
}

// Attachment writes the heading above an attachment.
func Attachment(w *doc.Writer, level int, name string) {
	w.Heading(level)
	w.Text("Attachment: " + name)
}
