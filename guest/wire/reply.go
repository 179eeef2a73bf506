package wire

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Bounds on the parts of a reply that are not counted in bytes alone.
const (
	// MaxField is the longest warning, message, name or title.
	MaxField = 4096
	// MaxWarnings, MaxSections and MaxProperties are kept; later ones are dropped.
	MaxWarnings   = 100
	MaxSections   = 100_000
	MaxProperties = 32
	// MaxParts bounds attachments and scans together.
	MaxParts = 100_000
)

// The errors of a reply that outgrows its [Decoder].
var (
	ErrTooLarge     = errors.New("the reply is too large")
	ErrTooManyFiles = errors.New("the reply has too many files")
	ErrTooManyParts = errors.New("the reply has too many attachments or scans")
)

// Reply is a tool's decoded answer.
type Reply struct {
	// Text and Value are as the tool sent them: they need not be valid UTF-8 or JSON.
	Text, Value []byte
	Warnings    []string
	Properties  map[string]string
	Sections    []Mark
	// Parts holds the output files, attachments and scans, in order.
	Parts []Part
	// Failure is set when the tool gave up.
	Failure *Fault
}

// Mark is a place in a reply's text.
type Mark struct {
	Kind   string
	Number int
	Title  string
	// Offset counts bytes of the text.
	Offset int
}

// Part is a File, an Attachment or a Scan.
type Part struct {
	Kind Kind
	Name string
	Data []byte
	// Offset is the length of the text when the part began.
	Offset int
}

// Fault is a Failure frame.
type Fault struct{ Code, Message string }

// Decoder builds a Reply from untrusted frames.
type Decoder struct {
	// MaxBytes bounds all frames together, headers included, and MaxFiles the output files.
	MaxBytes int64
	MaxFiles int
	// OnProgress, when set, receives Progress frames.
	OnProgress func(done, total int64, message string)

	// Reply is the answer so far.
	Reply Reply

	bytes int64
	files int
}

// Add takes one frame, and copies what it keeps. After an error the Decoder must be dropped.
func (d *Decoder) Add(kind Kind, payload []byte) error {
	if len(payload) > MaxPayload {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrMalformed, len(payload), MaxPayload)
	}
	if d.bytes += headerSize + int64(len(payload)); d.bytes > d.MaxBytes {
		return ErrTooLarge
	}
	r := &d.Reply
	switch kind {
	case Text:
		r.Text = appendDoubling(r.Text, payload)
	case Value:
		r.Value = appendDoubling(r.Value, payload)
	case Data:
		if len(r.Parts) == 0 {
			return fmt.Errorf("%w: data before any file", ErrMalformed)
		}
		last := &r.Parts[len(r.Parts)-1]
		last.Data = appendDoubling(last.Data, payload)
	case File, Attachment, Scan:
		return d.beginPart(kind, payload)
	case Warning:
		if len(r.Warnings) < MaxWarnings {
			r.Warnings = append(r.Warnings, fields(payload, 1)[0])
		} else {
			r.Warnings[MaxWarnings-1] = "further warnings were dropped"
		}
	case Property:
		if r.Properties == nil {
			r.Properties = map[string]string{}
		}
		if f := fields(payload, 2); len(r.Properties) < MaxProperties {
			r.Properties[f[0]] = f[1]
		}
	case Section:
		if f := fields(payload, 3); len(r.Sections) < MaxSections {
			r.Sections = append(r.Sections, Mark{Kind: f[0], Number: int(number(f[1])), Title: f[2], Offset: len(r.Text)})
		}
	case Progress:
		if f := fields(payload, 3); d.OnProgress != nil {
			d.OnProgress(number(f[0]), number(f[1]), f[2])
		}
	case Failure:
		f := fields(payload, 2)
		r.Failure = &Fault{Code: f[0], Message: f[1]}
	default:
		return fmt.Errorf("%w: unknown kind %#x", ErrMalformed, byte(kind))
	}
	return nil
}

func (d *Decoder) beginPart(kind Kind, payload []byte) error {
	name := fields(payload, 1)[0]
	if kind == File {
		if err := CheckName(string(payload)); err != nil {
			return fmt.Errorf("%w: %w", ErrMalformed, err)
		}
		if d.files++; d.files > d.MaxFiles {
			return ErrTooManyFiles
		}
	} else if len(d.Reply.Parts)-d.files >= MaxParts {
		return ErrTooManyParts
	}
	d.Reply.Parts = append(d.Reply.Parts, Part{Kind: kind, Name: name, Offset: len(d.Reply.Text)})
	return nil
}

// appendDoubling copies a long text twice in all, where append's slower growth would five times.
func appendDoubling(dst, more []byte) []byte {
	if need := len(dst) + len(more); need > cap(dst) {
		dst = append(make([]byte, 0, max(need, 2*cap(dst))), dst...)
	}
	return append(dst, more...)
}

// fields splits a payload into exactly n fields of valid UTF-8, from its first MaxField bytes.
func fields(payload []byte, n int) []string {
	text := strings.ToValidUTF8(string(payload[:min(len(payload), MaxField)]), "\uFFFD")
	all := strings.SplitN(text, "\x00", n)
	return append(all, make([]string, n-len(all))...)
}

// number reads a count, and takes anything else for zero.
func number(field string) int64 {
	n, err := strconv.ParseInt(field, 10, 64)
	if err != nil {
		return 0
	}
	return max(n, 0)
}
