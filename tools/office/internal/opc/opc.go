// Package opc reads the XML parts of a zipped office document, and the relationships and properties
// that Office Open XML keeps beside them.
package opc

import (
	"errors"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/unzip"
	"github.com/cordon/cordon/tools/internal/xmlscan"
)

// ErrPassword refuses a document that is encrypted.
var ErrPassword = sdk.Unsupported("the file is protected by a password; save a copy without one")

// Package is an open document. The first error that ends the conversion stays in it, and makes
// later reads do nothing, so callers check Err once.
type Package struct {
	call    *sdk.Call
	archive *unzip.Archive
	idle    []*xmlscan.Scanner
	err     error
}

// New returns the package in archive. Its warnings go to call.
func New(call *sdk.Call, archive *unzip.Archive) *Package {
	return &Package{call: call, archive: archive}
}

// Err returns the error that ended the conversion.
func (p *Package) Err() error { return p.err }

// Fail ends the conversion with err, unless it has already failed. A nil err does nothing.
func (p *Package) Fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// Has reports whether a part exists.
func (p *Package) Has(name string) bool { return p.find(name) != nil }

func (p *Package) find(name string) *unzip.File {
	if name == "" {
		return nil
	}
	file := p.archive.Find(name)
	if file == nil && strings.Contains(name, "%") {
		file = p.archive.Find(unzip.Unescape(name))
	}
	return file
}

// Read calls read at the root element of a part that the document cannot do without.
func (p *Package) Read(name string, read func(*xmlscan.Scanner)) { p.Fail(p.scan(name, read)) }

// ReadOptional is Read for a part whose loss spares the rest: damage is a warning. An empty name
// does nothing.
func (p *Package) ReadOptional(name string, read func(*xmlscan.Scanner)) {
	if name != "" {
		p.tolerate(p.scan(name, read))
	}
}

func (p *Package) tolerate(err error) {
	if known, ok := errors.AsType[*sdk.Error](err); ok && known.Code == wire.CodeInvalidInput {
		p.call.Warn("left out a damaged part: " + known.Message)
	} else {
		p.Fail(err)
	}
}

// Bytes returns an optional part, or nil.
func (p *Package) Bytes(name string) []byte {
	file := p.find(name)
	if file == nil {
		p.tolerate(missing(name))
		return nil
	}
	data, err := file.Bytes()
	p.tolerate(err)
	return data
}

func missing(name string) error {
	return sdk.InvalidInput("the part %q is missing; repair the file or get a fresh copy", name)
}

func (p *Package) scan(name string, read func(*xmlscan.Scanner)) error {
	if p.err != nil {
		return nil
	}
	file := p.find(name)
	if file == nil {
		return missing(name)
	}
	src, err := file.Open()
	if err != nil {
		return err
	}
	defer src.Release()
	var s *xmlscan.Scanner
	if last := len(p.idle) - 1; last >= 0 {
		s, p.idle = p.idle[last], p.idle[:last]
	} else {
		s = new(xmlscan.Scanner)
	}
	if s.Reset(src, name); s.Root() {
		read(s)
	}
	if s.Unexpanded() {
		p.call.Warn("XML entities that are external, undeclared or too large were left as written")
	}
	p.idle = append(p.idle, s)
	return s.Err()
}
