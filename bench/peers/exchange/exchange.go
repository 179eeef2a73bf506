// Package exchange is the least that a host must do for the text parser.
package exchange

import "github.com/cordon/cordon/guest/wire"

// Name is the name under which the parser gets its file.
const Name = "table.csv"

// Call implements sdk.Host for one file.
type Call struct {
	// Text is the parser's output so far.
	Text []byte
	file []byte
}

// New returns a call on a file.
func New(file []byte) *Call { return &Call{file: file} }

func (c *Call) input(name string) []byte {
	switch name {
	case "file/document":
		return c.file
	case "name/document":
		return []byte(Name)
	}
	return nil
}

// Size implements sdk.Host.
func (c *Call) Size(name string) int64 {
	if data := c.input(name); data != nil {
		return int64(len(data))
	}
	return -1
}

// Read implements sdk.Host.
func (c *Call) Read(name string, offset int64, into []byte) int {
	data := c.input(name)
	return copy(into, data[min(offset, int64(len(data))):])
}

// Emit implements sdk.Host.
func (c *Call) Emit(kind wire.Kind, payload []byte) {
	if kind == wire.Text {
		c.Text = append(c.Text, payload...)
	}
}

// Fetch implements sdk.Host.
func (*Call) Fetch(_, _ []byte) {}
