// Package toolbox holds the tools that Cordon offers: the three built-in ones, and those that
// manifests declare. It turns a tool's name and JSON arguments into calls for the dispatcher, and
// their results into a [Reply]. The MCP server and the command line are both thin layers over it.
package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/internal/paging"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/runtime/outputs"
	"github.com/cordon/cordon/runtime/roots"
)

// Options configures a [Toolbox]. Dispatcher and Parsers are needed. The caller closes what it opened.
type Options struct {
	Dispatcher *runtime.Dispatcher
	Parsers    Parsers
	// Roots are the folders that tools may read. With none, only inline content works.
	Roots *roots.Roots
	// Outputs keeps the files that calls write. With none, they last only as long as their Reply.
	Outputs *outputs.Store
	// Broker carries the requests of tools that have grants.
	Broker *broker.Broker

	// Settings holds the operator's choices, by tool name.
	Settings  map[string]Settings
	Documents Documents
	// Images are the names, other than "default", that run_code offers.
	Images []string

	// Folders hold manifests, as *.toml.
	Folders []string
	// LoadModule checks the Wasm file of a manifest, and makes it a Module.
	LoadModule func(name string, binary []byte) (*runtime.Module, error)
}

// Parsers are the built-in modules of parse_document. Package tools has them.
type Parsers struct{ Text, Office, PDF *runtime.Module }

// Settings are the operator's choices for one tool.
type Settings struct {
	// Disabled withdraws the tool.
	Disabled bool `toml:"disabled"`
	// Floor rules out the tiers below it. It never lowers a manifest's.
	Floor runtime.Tier `toml:"floor"`
	// Limits take the place of a manifest's, and Grants add to its own.
	Limits manifest.Limits `toml:"limits"`
	Grants []broker.Grant  `toml:"grants"`
}

// Tool describes one tool. It never changes: a reloaded manifest makes a new Tool.
type Tool struct {
	Name, Title, Description  string
	InputSchema, OutputSchema *jsonschema.Schema
	// Source is the path of the tool's manifest. A built-in tool has none.
	Source string
	// Writes is true for a tool that can change something outside its sandbox.
	Writes bool
	// Grants are the tool's whole authority over the network.
	Grants []broker.Grant

	arguments manifest.Arguments
	settings  Settings
	// declared is nil for a built-in tool.
	declared *declared
	// plan returns the call that run starts with.
	plan func(*invocation) (*runtime.Call, error)
	run  func(context.Context, *invocation) (*Reply, error)
}

// FileArgument names the tool's only file argument, if it has just one, and says whether that takes a list.
func (t *Tool) FileArgument() (name string, list bool) {
	for key, argument := range t.arguments {
		if argument.Type != manifest.File {
			continue
		} else if name != "" {
			return "", false
		}
		name, list = key, argument.List
	}
	return name, list
}

// Request is one use of a tool.
type Request struct {
	Tool string
	// Args is a JSON object.
	Args json.RawMessage
	// Client names the caller. Stored outputs and cursors are visible to that name alone.
	Client string
	// Tier, when set, rules out every other tier. It is the operator's choice, never the model's.
	Tier runtime.Tier
	// Whole returns all the output in one Reply, however long.
	Whole bool
	// MaxSize, unless it is 0, is the bytes of JSON that a Reply should keep within. It is at least 8 KiB.
	MaxSize int
	// TakesBytes says that the caller passes a program's streams on as they are, and not as JSON, which
	// holds only UTF-8. TakesFiles says that it saves the output files itself.
	TakesBytes, TakesFiles bool
	// Progress, when set, receives the tool's reports. The message is untrusted text.
	Progress func(done, total int64, message string)
}

// Toolbox is the set of tools. It is safe for concurrent use.
type Toolbox struct {
	options Options
	builtIn map[string]*Tool
	current atomic.Pointer[catalogue]
	pages   paging.Cache[keptText]

	reloading sync.Mutex
}

// New returns a Toolbox with the manifests that its folders hold now.
func New(options Options) *Toolbox {
	t := &Toolbox{options: options, builtIn: map[string]*Tool{}}
	for _, tool := range []*Tool{t.parseDocument(), t.runCode(), t.searchFiles()} {
		t.builtIn[tool.Name] = t.configure(tool)
	}
	t.current.Store(&catalogue{})
	t.Reload()
	return t
}

// configure completes a tool with the operator's settings.
func (t *Toolbox) configure(tool *Tool) *Tool {
	tool.settings = t.options.Settings[tool.Name]
	tool.Grants = slices.Concat(tool.Grants, tool.settings.Grants)
	tool.Writes = tool.Writes || slices.ContainsFunc(tool.Grants, func(g broker.Grant) bool { return g.Writes() })
	tool.InputSchema = tool.arguments.Schema()
	return tool
}

// Tools returns the tools on offer, by name.
func (t *Toolbox) Tools() []*Tool { return slices.Clone(t.current.Load().tools) }

// Owner returns the tool that has a name, even if it is turned off, or nil. Only [Toolbox.Find] says
// whether it may be used.
func (t *Toolbox) Owner(name string) *Tool { return t.current.Load().named[name] }

// Find returns the tool with a name.
func (t *Toolbox) Find(name string) (*Tool, error) {
	current := t.current.Load()
	var names []string
	for _, tool := range current.tools {
		if tool.Name == name {
			return tool, nil
		}
		names = append(names, tool.Name)
	}
	if t.options.Settings[name].Disabled {
		return nil, runtime.Errorf(runtime.ErrDenied, "%s is turned off: unset tools.%[1]s.disabled", name)
	}
	message := fmt.Sprintf("there is no tool %.80q: the tools are %s", name, strings.Join(names, ", "))
	if len(current.problems) > 0 {
		message += fmt.Sprintf(". Some manifests did not load:\n%v", errors.Join(current.problems...))
	}
	return nil, runtime.Errorf(runtime.ErrInvalidInput, "%s", message)
}

// Call runs a tool. Its error is a [*runtime.Error]. A program that was killed at a limit, or some of
// whose output was lost, is a Reply with an Error, since it has output too.
func (t *Toolbox) Call(ctx context.Context, request Request) (*Reply, error) {
	ctx, refuse := t.options.Dispatcher.Track(ctx)
	var in *invocation
	reply, err := guard(request.Tool, func() (_ *Reply, err error) {
		if in, err = t.invoke(request, false); err != nil {
			return nil, err
		}
		return in.tool.run(ctx, in)
	})
	if err == nil {
		return reply, nil
	}
	// A name that is no tool's stays out of the log and the metrics' labels.
	if tool, unknown := t.Find(request.Tool); unknown == nil {
		call := &runtime.Call{ID: runtime.NewID(), Tool: tool.Name, Args: request.Args}
		call.RunsCode = tool.Name == runCodeName || tool.declared != nil && tool.declared.RunsCode()
		if in != nil && in.downloadID != "" {
			call.ID = in.downloadID
		}
		refuse(call, err)
	}
	return nil, err
}

// Explanation is how a call would run, and with what authority.
type Explanation struct {
	Sandbox runtime.Report
	Limits  runtime.Limits
	// Inputs names the files and folders that the sandbox would see.
	Inputs []string
	Grants []broker.Grant
}

// Explain returns the decision that Call would start with. Required arguments may be left out. When
// the call would be refused for its tier, the error comes with an Explanation.
func (t *Toolbox) Explain(ctx context.Context, request Request) (*Explanation, error) {
	in, err := t.invoke(request, true)
	if err != nil {
		return nil, err
	}
	call, err := in.tool.plan(in)
	if err != nil {
		return nil, err
	}
	explanation := &Explanation{Limits: call.Limits, Grants: in.tool.Grants}
	for _, file := range call.Files {
		explanation.Inputs = append(explanation.Inputs, fmt.Sprintf("%s (%s)", file.Name, file.Origin))
	}
	if call.Command != nil {
		for _, mount := range call.Command.Mounts {
			explanation.Inputs = append(explanation.Inputs, fmt.Sprintf("%s (%s)", mount.Source, mount.Origin))
		}
	}
	// The network grant of parse_document is for the download. The parser never has it.
	if in.tool.Name != parseDocumentName {
		session, err := in.connect(call)
		if err != nil {
			return nil, err
		}
		if session != nil {
			session.Close()
		}
	}
	explanation.Sandbox, err = t.options.Dispatcher.Explain(ctx, call)
	return explanation, err
}

func (t *Toolbox) invoke(request Request, partial bool) (*invocation, error) {
	tool, err := t.Find(request.Tool)
	if err != nil {
		return nil, err
	}
	arguments := tool.arguments
	if partial {
		arguments = maps.Clone(arguments)
		for name, argument := range arguments {
			argument.Required = false
			arguments[name] = argument
		}
	}
	values, err := arguments.Check(request.Args)
	if err != nil {
		return nil, err
	}
	return &invocation{Request: request, box: t, tool: tool, values: values}, nil
}

// guard gives every error a code, and keeps a panic to its own call.
func guard(tool string, run func() (*Reply, error)) (reply *Reply, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			reply, err = nil, runtime.PanicError(tool, cause)
		}
	}()
	if reply, err = run(); err != nil {
		return nil, runtime.AsError(err)
	}
	if reply.Warnings == nil {
		reply.Warnings = []string{}
	}
	return reply, nil
}
