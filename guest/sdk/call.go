// Package sdk is for writing Cordon tools in Go. It depends on the standard library alone.
//
// A tool registers one function from init, and is built with GOOS=wasip1 GOARCH=wasm and
// -buildmode=c-shared. Cordon snapshots the module once init has run, so work done there costs a
// call nothing. Package sdktest runs the same function under plain `go test`.
//
// Package typed derives a tool's schemas from its types, web makes brokered requests, and doc writes
// Markdown. They are apart so that a module holds only what it imports.
package sdk

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/wire"
)

// Host is the tool ABI as a Go interface: the imports of a Wasm module, or sdktest's stand-in.
type Host interface {
	// Size returns the length of a named input, or -1 when there is none.
	Size(name string) int64
	// Read copies from a named input at offset, and returns the number of bytes copied.
	Read(name string, offset int64, into []byte) int
	// Emit sends one frame of the reply.
	Emit(kind wire.Kind, payload []byte)
	// Fetch makes a brokered HTTP request, and leaves the answer in the inputs named "http/...".
	Fetch(head, body []byte)
}

// Call is a tool's view of the call that it serves.
type Call struct {
	host   Host
	warned []string
	pieces int
}

// NewCall returns the call that host describes.
func NewCall(host Host) *Call { return &Call{host: host} }

// Arg returns a top-level argument as text: a string's content, or any other value's JSON.
// It is empty when the argument is absent.
func (c *Call) Arg(name string) string { return string(c.input("arg/" + name)) }

// Args returns all the arguments, as a JSON object.
func (c *Call) Args() []byte { return c.input("args") }

// Exchange makes one brokered HTTP request in the ABI's own terms, and returns the inputs that hold
// the answer. Package web is the usual way in.
func (c *Call) Exchange(head, body []byte) (status, headers string, content []byte, err error) {
	c.host.Fetch(head, body)
	if c.host.Size("http/error") >= 0 {
		return "", "", nil, errors.New(string(c.input("http/error")))
	}
	return string(c.input("http/status")), string(c.input("http/headers")), c.input("http/body"), nil
}

func (c *Call) input(name string) []byte {
	data := make([]byte, max(c.host.Size(name), 0))
	return data[:c.host.Read(name, 0, data)]
}

// File is the type of a file argument. The caller gives a path, and the tool opens it with [Call.Open].
type File string

// Input is an open input file. Its bytes stay with the host until they are read.
type Input struct {
	*io.SectionReader
	// Name is the file's name without its folder. It is a hint, and may be empty or wrong.
	Name string
}

// Open opens a file argument.
func (c *Call) Open(file File) (*Input, error) {
	content := source{c.host, "file/" + string(file)}
	size := c.host.Size(content.name)
	if size < 0 {
		return nil, InvalidInput("the file argument %q is missing", string(file))
	}
	return &Input{io.NewSectionReader(content, 0, size), string(c.input("name/" + string(file)))}, nil
}

// Bytes reads the whole file into a new slice.
func (in *Input) Bytes() []byte {
	data := make([]byte, in.Size())
	n, _ := in.ReadAt(data, 0) // The only error is a short read, which n tells.
	return data[:n]
}

type source struct {
	host Host
	name string
}

func (s source) ReadAt(into []byte, offset int64) (int, error) {
	n := s.host.Read(s.name, offset, into)
	if n < len(into) {
		return n, io.EOF
	}
	return n, nil
}

// Write appends to the result's text. It never fails, and is not buffered.
func (c *Call) Write(text []byte) (int, error) {
	c.emitPieces(wire.Text, text)
	return len(text), nil
}

// SetValue returns one JSON value to the caller, beside the text. Call it at most once.
func (c *Call) SetValue(json []byte) { c.emitPieces(wire.Value, json) }

// Warn tells the caller of something left out or guessed. A repeated message is sent once.
func (c *Call) Warn(message string) {
	if len(c.warned) <= wire.MaxWarnings && !slices.Contains(c.warned, message) {
		c.warned = append(c.warned, message)
		c.emitFields(wire.Warning, message)
	}
}

// Progress reports how far the call is. A total of 0 means unknown.
func (c *Call) Progress(done, total int, message string) {
	c.emitFields(wire.Progress, strconv.Itoa(done), strconv.Itoa(total), message)
}

// WriteFile returns an output file to the caller. The name is a relative path with no "..".
func (c *Call) WriteFile(name string, data []byte) { c.emitPart(wire.File, name, data) }

// SetProperty describes the document, under one of the wire.Property names. An empty value is skipped.
func (c *Call) SetProperty(name, value string) {
	if value != "" {
		c.emitFields(wire.Property, name, value)
	}
}

// MarkSection adds the current end of the text to the outline, under one of the wire.Section kinds.
func (c *Call) MarkSection(kind string, number int, title string) {
	c.emitFields(wire.Section, kind, strconv.Itoa(number), title)
}

// Attach has the host convert an embedded document, in a sandbox of its own, and place the Markdown
// at the current end of the text. One that cannot be converted leaves a mark there, and a warning.
func (c *Call) Attach(name string, data []byte) { c.emitPart(wire.Attachment, name, data) }

// Unwrap is the whole answer for a file that only wraps another, as gzip does. The host converts that
// one in its place, with the same options.
func (c *Call) Unwrap(name string, data []byte) {
	c.SetProperty(wire.PropertyWrapper, "true")
	c.Attach(name, data)
}

// Scan has the host read a picture with OCR, on a higher tier, and place its text at the current end
// of the text. The label, such as "page 2", names it in the result's reason, and in the mark that
// stands there if it cannot be read. One that starts with "page " then counts as an unread page.
func (c *Call) Scan(label string, picture []byte) { c.emitPart(wire.Scan, label, picture) }

func (c *Call) emitPart(kind wire.Kind, name string, data []byte) {
	c.emitFields(kind, name)
	c.emitPieces(wire.Data, data)
}

func (c *Call) emitPieces(kind wire.Kind, data []byte) {
	for piece := range slices.Chunk(data, wire.MaxPayload) {
		c.host.Emit(kind, piece)
		// Wasm has no preemption, so the collector's workers run only when this goroutine yields.
		// Without them a cycle may never end, and garbage fills the memory.
		if c.pieces++; c.pieces%16 == 0 {
			runtime.Gosched()
		}
	}
}

func (c *Call) emitFields(kind wire.Kind, fields ...string) {
	payload := strings.Join(fields, "\x00")
	c.host.Emit(kind, []byte(payload[:min(len(payload), wire.MaxField)]))
}
