// Package mail converts Internet mail: single messages, mailboxes and web archives (MHTML).
// It does not use net/mail and mime/multipart, which refuse much of what mailers really send.
package mail

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/internal/envelope"
	"github.com/cordon/cordon/tools/text/internal/source"
	"github.com/cordon/cordon/tools/text/internal/webpage"
)

var shownFields = []string{"From", "Sender", "Reply-To", "To", "Cc", "Bcc", "Date", "Subject"}

// Matches reports whether a text starts with a mail's header. named is set if its name says so too.
func Matches(head []byte, named bool) bool {
	head = bytes.TrimLeft(head, "\r\n")
	if bytes.HasPrefix(head, []byte("From ")) {
		_, head = cutLine(head)
	}
	h, body := cutHeader(head)
	known, transport := 0, false
	for _, f := range h {
		if knownField([]byte(f.name + ":")) {
			known++
		}
		transport = transport || slices.Contains(transportFields, f.name)
	}
	// A memo has "From" and "To" as well, but no addresses.
	return named && (known > 0 || len(h) > 0 && len(body) == 0) || known >= 2 && (transport || strings.Contains(h.get("from"), "@"))
}

// Convert writes a message, or each message of a mailbox.
func Convert(f *source.File) error {
	data := f.Bytes()
	if marked := charset.Marked(data); marked != nil {
		data = marked.Decode(data)
	}
	messages := splitMailbox(bytes.TrimLeft(data, "\r\n"))
	if f.Format = "eml"; len(messages) == 1 {
		return (&message{File: f, level: 1}).write(messages[0])
	}
	f.Format, f.Selects = "mbox", true
	selection, err := doc.Select(f.Select, "message", len(messages), nil)
	if err != nil {
		return err
	}
	for i, text := range messages {
		if !selection.Has(i + 1) {
			continue
		}
		if err := (&message{File: f, level: 2, number: i + 1}).write(text); err != nil {
			f.Out.Unread("message "+strconv.Itoa(i+1), err.Error())
		}
	}
	return nil
}

// splitMailbox cuts at the "From " lines of an mbox file. Any other text is one message.
func splitMailbox(data []byte) (messages [][]byte) {
	if !bytes.HasPrefix(data, []byte("From ")) || knownField(bytes.ReplaceAll(data[:min(len(data), 8)], []byte(" "), nil)) {
		return [][]byte{data}
	}
	_, data = cutLine(data)
	for i := 0; ; {
		n := bytes.Index(data[i:], []byte("\nFrom "))
		if n < 0 {
			return append(messages, data)
		}
		i += n + 1
		if _, rest := cutLine(data[i:]); len(rest) > 0 && rest[0] > ' ' && !bytes.HasPrefix(rest, []byte("From ")) && Matches(rest[:min(len(rest), 16<<10)], false) {
			messages, data, i = append(messages, data[:i]), rest, 0
		}
	}
}

// message is one mail being written.
type message struct {
	*source.File
	// level is that of its heading, and number its place in a mailbox, or 0.
	level, number int
	parts         int
	attachments   []*part
	// unclosed is set if a set of parts lacks its last boundary.
	unclosed bool
}

func (m *message) write(text []byte) error {
	top, err := m.parse(text, "text/plain", 0)
	if err != nil {
		return err
	}
	fallback := charset.Named(top.parameters["charset"])
	subject := decodeWords(top.get("subject"), fallback)
	if m.number == 0 {
		m.Out.SetProperty(wire.PropertyTitle, subject)
		m.Out.SetProperty(wire.PropertyAuthor, decodeWords(top.get("from"), fallback))
	} else {
		m.Out.Chapter(m.number, subject)
		subject = cmp.Or(subject, "(no subject)")
	}
	m.Out.Heading(m.level)
	m.Out.Text(subject)
	m.Out.Paragraph()
	for _, name := range shownFields[:len(shownFields)-1] {
		for _, f := range top.header {
			if f.value != "" && strings.EqualFold(f.name, name) {
				envelope.Field(m.Out, name, decodeWords(f.value, fallback))
			}
		}
	}
	m.Out.Paragraph()
	if err := m.body(top); err != nil {
		return err
	}
	for i, p := range m.attachments {
		name := cmp.Or(p.name, "part-"+strconv.Itoa(i+1)+extension(p.kind))
		envelope.Attachment(m.Out, m.level+1, name)
		content := p.content()
		if encoding := charset.Named(p.parameters["charset"]); encoding != nil && strings.HasPrefix(p.kind, "text/") {
			content = charset.Resolve(encoding, content).Decode(content) // The label does not travel with the file.
		}
		m.Out.Attach(name, content)
	}
	if m.unclosed {
		m.Out.Unread("any rest of the mail", "it ends before its last part is closed, so it may be truncated")
	}
	return nil
}

func extension(kind string) string {
	switch _, subtype, _ := strings.Cut(kind, "/"); subtype {
	case "rfc822", "global":
		return ".eml"
	case "plain", "rfc822-headers", "delivery-status":
		return ".txt"
	case "calendar":
		return ".ics"
	case "html", "csv", "pdf", "json", "xml", "zip", "png", "jpeg", "gif", "rtf":
		return "." + subtype
	}
	return ""
}

// body writes the text of a part, and sets its attachments aside.
func (m *message) body(p *part) error {
	switch {
	case p.kind == "multipart/encrypted" || strings.HasSuffix(p.kind, "pkcs7-mime"):
		envelope.Sealed(m.Out)
	case strings.HasSuffix(p.kind, "-signature"):
		m.Out.Omit("digital signatures")
	case p.kind == "multipart/alternative":
		return m.alternative(p)
	case p.children != nil:
		for i, child := range p.children {
			// The later parts of a related set are what the first one shows: its pictures and styles.
			if p.kind == "multipart/related" && i > 0 && !child.attached && isResource(child) {
				m.Out.Omit("pictures and styles within the body")
			} else if err := m.body(child); err != nil {
				return err
			}
		}
	case !p.isBody() && (m.parts > 1 || !p.holds("text/plain") && !p.holds("text/html")):
		m.attachments = append(m.attachments, p)
	default:
		_, err := m.text(p)
		return err
	}
	return nil
}

func isResource(p *part) bool {
	return strings.HasPrefix(p.kind, "image/") || strings.Contains(p.kind, "font") || p.kind == "text/css" || strings.HasSuffix(p.kind, "javascript")
}

// alternative writes the form that a mail program shows, which is HTML if there is any. The plain
// form may say something else, which no reader would see.
func (m *message) alternative(p *part) error {
	forms := slices.Clone(p.children)
	slices.Reverse(forms)
	rank := func(form *part) int {
		if form.holds("text/html") {
			return 0
		} else if form.holds("text/plain") {
			return 1
		}
		return 2
	}
	slices.SortStableFunc(forms, func(a, b *part) int { return rank(a) - rank(b) })
	written := false
	for _, form := range forms {
		var err error
		switch {
		case form.children == nil && rank(form) == 2 && !form.isBody():
			m.attachments = append(m.attachments, form)
		case written:
		case form.children != nil:
			written, err = true, m.body(form)
		default:
			written, err = m.text(form)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// text writes a plain or HTML part, and reports whether it had anything to read.
func (m *message) text(p *part) (bool, error) {
	content, declared := p.content(), charset.Named(p.parameters["charset"])
	if p.kind == "text/html" {
		page, err := webpage.Parse(m.Decode(cmp.Or(declared, webpage.Declared(content)), content), webpage.Options{})
		if err != nil || !page.HasText() {
			return false, err
		}
		page.Write(m.File, false)
		return true, nil
	}
	text := m.Decode(declared, content)
	if strings.EqualFold(p.parameters["format"], "flowed") {
		text = unflow(text, strings.EqualFold(p.parameters["delsp"], "yes"))
	}
	m.Out.PlainText(text)
	return len(bytes.TrimSpace(text)) > 0, nil
}
