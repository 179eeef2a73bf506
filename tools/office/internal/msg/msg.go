// Package msg converts Outlook's messages (MS-OXMSG), to the same Markdown as Internet mail.
package msg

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
	"github.com/cordon/cordon/tools/internal/ole"
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/rtf"
)

// MaxDepth bounds the nesting of messages within messages.
const MaxDepth = 50

type converter struct {
	w   *doc.Writer
	err error
}

// Matches reports whether a compound file is a message.
func Matches(root *ole.Entry) bool {
	return slices.ContainsFunc(root.Children, func(e *ole.Entry) bool { return e.Name == propertiesStream || strings.HasPrefix(e.Name, valuePrefix) })
}

// Convert writes a message.
func Convert(w *doc.Writer, root *ole.Entry) error {
	c := &converter{w: w}
	c.writeMessage(root, c.readProperties(root, topHead, nil), 1)
	return c.err
}

// storages returns the recipients or the attachments of a message, in order.
func storages(message *ole.Entry, prefix string) []*ole.Entry {
	found := slices.DeleteFunc(slices.Clone(message.Children), func(e *ole.Entry) bool { return !strings.HasPrefix(e.Name, prefix) })
	slices.SortFunc(found, func(a, b *ole.Entry) int { return strings.Compare(a.Name, b.Name) })
	return found
}

func (c *converter) writeMessage(storage *ole.Entry, p *properties, depth int) {
	title := p.text(subject)
	sender := p.mailbox(senderName, senderSMTPAddress, senderEmailAddress)
	from := cmp.Or(p.mailbox(sentRepresentingName, sentRepresentingSMTPAddress, sentRepresentingEmailAddress), sender)
	if strings.HasPrefix(sender, from) {
		from = sender
	}
	if depth == 1 {
		c.w.SetProperty(wire.PropertyTitle, title)
		c.w.SetProperty(wire.PropertyAuthor, from)
	}
	c.w.Heading(1)
	c.w.Text(title)
	c.w.Paragraph()
	if envelope.Field(c.w, "From", from); !strings.HasPrefix(from, sender) {
		envelope.Field(c.w, "Sender", sender)
	}
	envelope.Field(c.w, "Reply-To", p.text(replyRecipientNames))
	c.writeRecipients(storage, p)
	envelope.Field(c.w, "Date", cmp.Or(p.time(clientSubmitTime), p.time(messageDeliveryTime)))
	c.writeItem(p)
	c.w.Paragraph()
	var attachments []*properties
	for _, entry := range storages(storage, "__attach_version1.0_") {
		attachments = append(attachments, c.readProperties(entry, childHead, p.encoding))
	}
	if len(attachments) == 1 && attachments[0].text(attachMimeTag) == "multipart/signed" { // It is the whole content, as MIME.
		c.w.Attach("signed.eml", c.read(attachments[0].value(attachData, typeBinary)))
		return
	}
	body := c.writeBody(p)
	for i, attachment := range attachments {
		if id := attachment.text(attachContentID); id != "" && isPicture(attachment) && bytes.Contains(body, []byte("cid:"+id)) {
			c.w.Omit("pictures and styles within the body")
		} else {
			c.writeAttachment(attachment, i+1, depth)
		}
	}
}

func isPicture(attachment *properties) bool {
	kind := attachment.text(attachMimeTag)
	return kind == "" || strings.HasPrefix(kind, "image/")
}

func (c *converter) writeRecipients(storage *ole.Entry, p *properties) {
	var byType [4][]string
	for _, entry := range storages(storage, "__recip_version1.0_") {
		recipient := c.readProperties(entry, childHead, p.encoding)
		kind := recipient.number(recipientType) & 3
		byType[kind] = append(byType[kind], recipient.mailbox(displayName, smtpAddress, emailAddress))
	}
	for i, name := range [...]string{"To", "Cc", "Bcc"} {
		envelope.Field(c.w, name, cmp.Or(strings.Join(byType[i+1], ", "), p.text([...]uint32{displayTo, displayCc, displayBcc}[i])))
	}
}

// writeItem writes what an appointment has beyond a mail, and warns of what is not read.
func (c *converter) writeItem(p *properties) {
	switch class := strings.ToLower(p.text(messageClass)); {
	case strings.HasPrefix(class, "ipm.appointment"), strings.HasPrefix(class, "ipm.schedule"):
		envelope.Field(c.w, "Start", p.time(startDate))
		envelope.Field(c.w, "End", p.time(endDate))
		fallthrough
	case strings.HasPrefix(class, "ipm.contact"), strings.HasPrefix(class, "ipm.task"), strings.HasPrefix(class, "ipm.distlist"):
		c.w.Warn("left out the further fields of an Outlook appointment, contact or task")
	}
}

// writeBody writes the form that Outlook shows, which is HTML or RTF if there is any, and
// returns its markup.
func (c *converter) writeBody(p *properties) []byte {
	html := c.read(p.value(htmlBody, typeBinary))
	if declared := charset.CodePage(p.number(internetCodepage)); len(html) == 0 {
		html = []byte(p.text(htmlBody))
	} else if declared != nil {
		html = charset.Resolve(declared, html).Decode(html)
	}
	if html = bytes.TrimRight(html, "\x00"); len(bytes.TrimSpace(html)) > 0 {
		c.w.Attach("body.html", html)
		return html
	}
	plain, rich := p.text(plainBody), decompress(c.read(p.value(rtfCompressed, typeBinary)))
	if rtf.Matches(rich) && (plain == "" || !bytes.Contains(rich[:min(len(rich), 256)], []byte(`\fromtext`))) {
		_, err := rtf.Convert(output.New(c.w, "the mail's body"), rich)
		if err == nil {
			return rich
		}
		c.w.Unread("the formatted body", err.Error())
	}
	c.w.PlainText([]byte(plain))
	return nil
}

func (c *converter) writeAttachment(p *properties, number, depth int) {
	name := cmp.Or(p.text(attachLongFilename), p.text(attachFilename), p.text(displayName), "part-"+strconv.Itoa(number))
	object, stream := p.value(attachData, typeObject), p.value(attachData, typeBinary)
	if strings.HasSuffix(p.text(attachMimeTag), "pkcs7-mime") {
		envelope.Sealed(c.w)
		return
	}
	switch envelope.Attachment(c.w, 2, name); {
	case object != nil && !Matches(object):
		c.w.Unread(name, "it is an embedded OLE object; save it from Outlook as a file")
	case object != nil && depth == MaxDepth:
		c.w.Unread(name, "it is nested more than "+strconv.Itoa(MaxDepth)+" deep, the fixed limit")
	case object != nil:
		c.writeMessage(object, c.readProperties(object, embeddedHead, p.encoding), depth+1)
	case stream == nil:
		c.w.Unread(name, "the mail holds only a link to it")
	default:
		if data, err := stream.Bytes(); err != nil {
			c.w.Unread(name, err.Error())
		} else if len(data) > 0 {
			c.w.Attach(name, data)
		}
	}
}
