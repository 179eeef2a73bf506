package msg

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/internal/ole"
)

// The ids of properties, named as in MS-OXPROPS.
const (
	messageClass, subject, clientSubmitTime, messageDeliveryTime = 0x001A, 0x0037, 0x0039, 0x0E06
	startDate, endDate                                           = 0x0060, 0x0061
	replyRecipientNames                                          = 0x0050
	sentRepresentingName, sentRepresentingEmailAddress           = 0x0042, 0x0065
	senderName, senderEmailAddress                               = 0x0C1A, 0x0C1F
	senderSMTPAddress, sentRepresentingSMTPAddress               = 0x5D01, 0x5D02
	displayBcc, displayCc, displayTo                             = 0x0E02, 0x0E03, 0x0E04
	plainBody, rtfCompressed, htmlBody                           = 0x1000, 0x1009, 0x1013
	internetCodepage, messageCodepage, messageLocaleID           = 0x3FDE, 0x3FFD, 0x3FF1
	recipientType, displayName, emailAddress, smtpAddress        = 0x0C15, 0x3001, 0x3003, 0x39FE
	attachData, attachFilename, attachLongFilename               = 0x3701, 0x3704, 0x3707
	attachMimeTag, attachContentID                               = 0x370E, 0x3712
)

// The types of the properties that have a stream or a storage of their own.
const typeObject, typeBytes, typeUnicode, typeBinary = 0x000D, 0x001E, 0x001F, 0x0102

const (
	propertiesStream, valuePrefix = "__properties_version1.0", "__substg1.0_"
	propertySize                  = 16
	// The properties stream has a header, whose size depends on what it describes.
	topHead, embeddedHead, childHead = 32, 24, 8
)

var le = binary.LittleEndian

// properties are those of a message, a recipient or an attachment.
type properties struct {
	*converter
	// values holds the streams and storages by id and type, and fixed the other values by id.
	values map[uint32]*ole.Entry
	fixed  map[uint16]uint64
	// encoding is that of strings that are not Unicode. It is nil when the file does not say.
	encoding *charset.Charset
}

func (c *converter) readProperties(storage *ole.Entry, headSize int, encoding *charset.Charset) *properties {
	p := &properties{converter: c, values: map[uint32]*ole.Entry{}, fixed: map[uint16]uint64{}}
	for _, child := range storage.Children {
		if tag, err := strconv.ParseUint(strings.TrimPrefix(child.Name, valuePrefix), 16, 32); err == nil {
			p.values[uint32(tag)] = child
		}
	}
	table := c.read(storage.Child(propertiesStream))
	for table = table[min(headSize, len(table)):]; len(table) >= propertySize; table = table[propertySize:] {
		p.fixed[le.Uint16(table[2:])] = le.Uint64(table[8:])
	}
	p.encoding = cmp.Or(charset.CodePage(p.number(messageCodepage)), localEncoding(p.number(messageLocaleID)), encoding)
	return p
}

// localCodePages holds, by the language in a Windows locale's id, the code page of its programs.
// English, which systems of every script use, and languages with several scripts are left to detection.
var localCodePages = map[int]int{
	0x01: 1256, 0x02: 1251, 0x05: 1250, 0x06: 1252, 0x07: 1252, 0x08: 1253, 0x0A: 1252, 0x0B: 1252, 0x0C: 1252, 0x0D: 1255, 0x0E: 1250,
	0x10: 1252, 0x11: 932, 0x12: 949, 0x13: 1252, 0x14: 1252, 0x15: 1250, 0x16: 1252, 0x18: 1250, 0x19: 1251, 0x1B: 1250, 0x1D: 1252,
	0x1E: 874, 0x1F: 1254, 0x22: 1251, 0x24: 1250, 0x25: 1257, 0x26: 1257, 0x27: 1257, 0x2A: 1258,
}

func localEncoding(locale int) *charset.Charset {
	return charset.CodePage(localCodePages[locale&0x3FF])
}

// read returns a stream's content. Damage fails the conversion.
func (c *converter) read(stream *ole.Entry) []byte {
	data, err := stream.Bytes()
	c.err = cmp.Or(c.err, err)
	return data
}

func (p *properties) value(id, kind uint32) *ole.Entry { return p.values[id<<16|kind] }

func (p *properties) number(id uint16) int { return int(uint32(p.fixed[id])) }

func (p *properties) text(id uint32) string {
	if stream := p.value(id, typeUnicode); stream != nil {
		return strings.TrimRight(charset.UTF16LE.String(p.read(stream)), "\x00")
	}
	data := []byte(strings.TrimRight(string(p.read(p.value(id, typeBytes))), "\x00"))
	return charset.Resolve(p.encoding, data).String(data)
}

// time returns a time as mail's headers write it, in UTC, or "".
func (p *properties) time(id uint16) string {
	const ticksPerSecond, secondsBefore1970 = 10_000_000, 11_644_473_600
	if p.fixed[id] == 0 {
		return ""
	}
	return time.Unix(int64(p.fixed[id]/ticksPerSecond)-secondsBefore1970, 0).UTC().Format(time.RFC1123Z)
}

// mailbox returns "Name <address>". Exchange's own addresses mean nothing outside it, and are not shown.
func (p *properties) mailbox(name uint32, addresses ...uint32) string {
	who := strings.Trim(p.text(name), "' ")
	for _, id := range addresses {
		if address := p.text(id); strings.Contains(address, "@") && address[0] != '/' {
			if who == "" || strings.EqualFold(who, address) {
				return address
			} else if !strings.Contains(who, "<"+address+">") {
				return who + " <" + address + ">"
			}
		}
	}
	return who
}
