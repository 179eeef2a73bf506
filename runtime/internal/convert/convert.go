// Package convert turns one document into Markdown with as many sandboxes as that takes: one for
// each parser tried, each attachment and each scan. It reads none of the document itself, beyond a
// look at its first bytes.
package convert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// Conversion is the work on one document.
type Conversion struct {
	Dispatcher *runtime.Dispatcher
	// Base holds what all its calls share: the id, caller, tool, floor, tier, limits and progress.
	Base runtime.Job
	// Text, Office and PDF are the built-in parsers.
	Text, Office, PDF *runtime.Module
	// Claimed runs the installed tool that claims a file. It returns [runtime.ErrUnrecognized] when
	// none does.
	Claimed func(ctx context.Context, base runtime.Job, file runtime.File, options Options) (*runtime.Result, error)

	// Withholds, when set, reports whether a member or attachment of that name holds credentials.
	Withholds func(name string) bool

	Options Options
	Budget  Budget
	OCR     OCR

	members  int
	expanded runtime.Size
	refused  []runtime.ErrorCode
}

// Options are the arguments that a parser receives.
type Options struct {
	Select        string `json:"select,omitempty"`
	Password      string `json:"password,omitempty"`
	IncludeHidden bool   `json:"include_hidden,omitempty"`
	MainContent   bool   `json:"main_content,omitempty"`
	Served
}

// Served is what a server said of a download. It is untrusted, and only the text parser acts on it.
type Served struct {
	MediaType string `json:"media_type,omitempty"`
	Charset   string `json:"charset,omitempty"`
	// ContentEncoding lists the codings that the bytes are still in, with commas.
	ContentEncoding string `json:"content_encoding,omitempty"`
}

// DefaultMembers is the usual [Budget.Members]. An archive of up to this many is read as far as the budget
// goes. A larger one is refused unless the budget covers it, which spares unpacking it in vain.
const DefaultMembers = 10_000

// Budget bounds the attachments and scans of one document, at every depth together.
type Budget struct {
	Depth, Members int
	Expanded       runtime.Size
	Timeout        time.Duration
	// Clock, when set, is the one by which Timeout runs out.
	Clock *runtime.Clock
}

// node is a parsed file. Its pieces match the parts of its reply.
type node struct {
	// path leads from the top document, whose own is empty.
	path   string
	result *runtime.Result
	pieces []piece
}

// piece is what goes in the place of a part: an attachment, a scan's text, or the mark that says
// why there is neither.
type piece struct {
	child      *node
	text, mark []byte
	warning    string
	unreadPage bool
}

// Run converts a document.
func (c *Conversion) Run(ctx context.Context, file runtime.File) (*Document, error) {
	start := time.Now()
	result, err := c.open(ctx, c.Base, file, c.Options)
	if err != nil {
		return nil, err
	}
	top, report := &node{result: result}, result.Sandbox
	if len(result.Reply.Parts) > 0 {
		late := runtime.Errorf(runtime.ErrTimeout, "the document's attachments and scans took more than %s: select less, or raise documents.timeout", c.Budget.Timeout)
		budgeted, cancel := c.Budget.Clock.WithTimeout(ctx, c.Budget.Timeout, late)
		defer cancel()
		scans := c.expand(budgeted, top, 1)
		if report, err = c.recognize(budgeted, top, scans); ctx.Err() != nil || err != nil {
			return nil, errors.Join(err, ctx.Err())
		}
	}
	document, err := assemble(top, c.Base.Limits.Output)
	if err != nil {
		return nil, err
	}
	document.Report = report
	document.Report.DurationMS = runtime.Milliseconds(time.Since(start))
	return document, nil
}

// First returns the first job that Run makes for a file that no installed tool claims.
func (c *Conversion) First(file runtime.File) *runtime.Job {
	return c.call(c.Base, c.candidates(file.Data)[0], file, c.Options, false)
}

// candidates orders the parsers by a fixed-size look at a file. Each may pass it on to the next.
func (c *Conversion) candidates(data []byte) []*runtime.Module {
	head := data[:min(len(data), 1024)]
	switch {
	case bytes.HasPrefix(head, []byte("PK")), bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")),
		len(head) > 3 && head[0] == '\t' && head[3] == 0 && head[2] != 0 && head[2] <= 16, // An Excel stream with no container.
		bytes.HasPrefix(bytes.TrimLeft(head, "\uFEFF \t\r\n"), []byte(`{\rt`)),
		bytes.Contains(head, []byte("urn:oasis:names:tc:opendocument")),
		bytes.Contains(head, []byte("urn:schemas-microsoft-com:office:spreadsheet")):
		return []*runtime.Module{c.Office, c.Text}
	case bytes.Contains(head, []byte("%PDF")):
		return []*runtime.Module{c.PDF, c.Text}
	}
	return []*runtime.Module{c.Text}
}

func (c *Conversion) call(base runtime.Job, module *runtime.Module, file runtime.File, options Options, drawScans bool) *runtime.Job {
	file.Key = "document"
	base.Module, base.Files = module, []runtime.File{file}
	// The value is strings, numbers and booleans, which always marshal.
	base.Args, _ = json.Marshal(struct {
		Options
		Document    string       `json:"document"`
		SkipScans   bool         `json:"skip_scans"`
		MaxExpanded runtime.Size `json:"max_expanded_bytes"`
		MaxMembers  int          `json:"max_members"`
	}{options, file.Key, !drawScans, max(c.Budget.Expanded-c.expanded, 1), max(c.Budget.Members, DefaultMembers)})
	return &base
}

// open parses a file, or what it holds if it is only a wrapper such as gzip.
func (c *Conversion) open(ctx context.Context, base runtime.Job, file runtime.File, options Options) (*runtime.Result, error) {
	for layers := 1; ; layers++ {
		result, err := c.parse(ctx, base, file, options)
		if err != nil || result.Reply.Properties[wire.PropertyWrapper] == "" {
			return result, err
		}
		parts := result.Reply.Parts
		if len(parts) != 1 || parts[0].Kind != wire.Attachment {
			return nil, runtime.Errorf(runtime.ErrToolFailed, "the parser called the file a wrapper, and did not send the one file within it")
		}
		if layers > c.Budget.Depth {
			return nil, runtime.Errorf(runtime.ErrLimitExceeded, "the file is packed more than %d times over: unpack it, or raise documents.depth", c.Budget.Depth)
		}
		if file, err = c.admit(parts[0]); err != nil {
			return nil, err
		}
		base, options.ContentEncoding = derived(base), ""
	}
}

// admit counts what a sandbox unpacked against the budget.
func (c *Conversion) admit(part wire.Part) (runtime.File, error) {
	if c.Withholds != nil && c.Withholds(part.Name) {
		return runtime.File{}, runtime.Errorf(runtime.ErrDenied, "its name is a well-known one for credentials, so no tool reads it")
	}
	if c.expanded+runtime.Size(len(part.Data)) > c.Budget.Expanded {
		return runtime.File{}, runtime.Errorf(runtime.ErrLimitExceeded, "the members expand to more than %s (documents.expanded)", c.Budget.Expanded)
	}
	c.expanded += runtime.Size(len(part.Data))
	return runtime.File{Name: SafeName(part.Name), Origin: runtime.External, Data: part.Data}, nil
}

// parse hands a file to each parser that might read it, until one does.
func (c *Conversion) parse(ctx context.Context, base runtime.Job, file runtime.File, options Options) (*runtime.Result, error) {
	if options.ContentEncoding != "" {
		return c.Dispatcher.Run(ctx, c.call(base, c.Text, file, options, false))
	}
	base.Tentative = true
	result, err := c.Claimed(ctx, base, file, options)
	for _, module := range c.candidates(file.Data) {
		if !errors.Is(err, runtime.ErrUnrecognized) {
			break
		}
		base.Tentative = module != c.Text
		result, err = c.Dispatcher.Run(ctx, c.call(base, module, file, options, false))
		base.Follows = true
		// Looking for an OCR tier and drawing pages both cost more than parsing, so they wait until
		// a first pass has met a scan.
		if err == nil && hasUndrawnScan(result.Reply) && c.ocrMissing(ctx, result.Sandbox.Tier) == nil {
			result, err = c.Dispatcher.Run(ctx, c.call(base, module, file, options, true))
		}
	}
	return result, err
}

// derived returns the base of a call on what a sandbox wrote. That is external, and so may not be
// allowed on the tier that was asked for, which then counts as a floor.
func derived(base runtime.Job) runtime.Job {
	if base.Follows = true; base.Tier > runtime.Wasm {
		base.Floor, base.Tier = max(base.Floor, base.Tier), 0
	}
	return base
}

// expand converts a node's attachments, and returns every scan at or below it.
func (c *Conversion) expand(ctx context.Context, parent *node, depth int) (scans []scan) {
	parts := parent.result.Reply.Parts
	parent.pieces = make([]piece, len(parts))
	for i, part := range parts {
		name := part.Name
		if parent.path != "" {
			name = parent.path + ": " + name
		}
		switch part.Kind {
		case wire.Scan:
			scans = append(scans, scan{name: part.Name, label: name, picture: part.Data, into: &parent.pieces[i]})
		case wire.Attachment:
			if depth == 1 && c.Base.Progress != nil {
				c.Base.Progress(int64(i), int64(len(parts)), name)
			}
			result, err := c.member(ctx, part, depth)
			parts[i].Data = nil
			if err != nil {
				c.refuse(ctx, err)
				parent.pieces[i].mark = markLine(wire.UnreadMark(part.Name, err.Error()))
				parent.pieces[i].warning = fmt.Sprintf("%s is left out: %v", name, err)
				continue
			}
			parent.pieces[i].child = &node{path: name, result: result}
			scans = append(scans, c.expand(ctx, parent.pieces[i].child, depth+1)...)
		}
	}
	return scans
}

// refuse records that a part is left out. A document has one line for each kind of refusal, and not one
// for each of thousands of members.
func (c *Conversion) refuse(ctx context.Context, err error) {
	if code := runtime.AsError(err).Code; !slices.Contains(c.refused, code) && !errors.Is(err, runtime.ErrObserved) {
		c.refused, _ = append(c.refused, code), c.Dispatcher.Refuse(ctx, c.Base.Call, err)
	}
}

func (c *Conversion) member(ctx context.Context, part wire.Part, depth int) (*runtime.Result, error) {
	switch c.members++; {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case depth > c.Budget.Depth:
		return nil, runtime.Errorf(runtime.ErrLimitExceeded, "it is nested more than %d deep (documents.depth)", c.Budget.Depth)
	case c.members > c.Budget.Members:
		return nil, runtime.Errorf(runtime.ErrLimitExceeded, "the document has more than %d members (documents.members)", c.Budget.Members)
	}
	file, err := c.admit(part)
	if err != nil {
		return nil, err
	}
	base, options := derived(c.Base), c.Options
	base.Progress, options.Select, options.Served = nil, "", Served{}
	result, err := c.open(ctx, base, file, options)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return result, err
}

// SafeName makes any file's name into one path element that can enter a sandbox. It keeps the end,
// which has the extension.
func SafeName(name string) string {
	const longest = 200
	safe := []rune(path.Base(name))
	for i, r := range safe {
		if r != '.' && wire.CheckName(string(r)) != nil {
			safe[i] = '_'
		}
	}
	for safe = safe[max(len(safe)-longest, 0):]; len(string(safe)) > longest; {
		safe = safe[1:]
	}
	if wire.CheckName(string(safe)) != nil {
		return "file"
	}
	return string(safe)
}
