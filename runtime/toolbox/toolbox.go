// Package toolbox holds the tools that Cordon offers: the three built-in ones, those that manifests
// declare, and those of wrapped servers. It turns a tool's name and JSON arguments into calls for the
// dispatcher, and their results into a [Reply]. The MCP server and the command line are thin layers over it.
package toolbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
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
	// Desk asks a person where the policy says so. By default it keeps no question for later.
	Desk *approval.Desk
	// Principals holds what single principals get in place of the Roots and all the tools.
	Principals map[string]Principal

	// Settings holds the operator's choices, by tool name.
	Settings  map[string]Settings
	Documents Documents
	Sessions  Sessions
	// Images are those that run_code offers, "default" among them.
	Images []Image

	// Folders hold manifests, as *.toml.
	Folders []string
	// LoadModule checks the Wasm file of a manifest, and makes it a Module.
	LoadModule func(name string, binary []byte) (*runtime.Module, error)
}

// Parsers are the built-in modules of parse_document. Package tools has them.
type Parsers struct{ Text, Office, PDF *runtime.Module }

// Image is a root file system for run_code.
type Image struct {
	Name string
	// Holds tells the model what is installed there.
	Holds string
}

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
	// Description is what all principals are told. [Toolbox.Describe] adds the rest.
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
	// plan returns the job that run starts with.
	plan func(*invocation) (*runtime.Job, error)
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

// Toolbox is the set of tools. It is safe for concurrent use.
type Toolbox struct {
	options  Options
	builtIn  map[string]*Tool
	current  atomic.Pointer[catalogue]
	pages    paging.Cache[keptText]
	sessions sessions

	reloading sync.Mutex
	// wrapped is set before the first call.
	wrapped []Wrapped
}

// New returns a Toolbox with the built-in tools, and the manifests that its folders hold now.
func New(options Options) *Toolbox {
	t := Empty(options)
	for _, tool := range []*Tool{parseDocument(), t.runCode(), searchFiles()} {
		t.builtIn[tool.Name] = t.configure(tool)
	}
	t.Reload()
	return t
}

// Empty returns a Toolbox for wrapped servers alone.
func Empty(options Options) *Toolbox {
	if options.Desk == nil {
		options.Desk = approval.New(approval.Options{})
	}
	t := &Toolbox{options: options, builtIn: map[string]*Tool{}}
	t.sessions.Sessions, t.sessions.of = options.Sessions.orDefaults(), map[string][]*session{}
	sets := []*roots.Roots{options.Roots}
	for _, principal := range options.Principals {
		sets = append(sets, principal.Roots)
	}
	roots.ShareLabels(sets...)
	t.current.Store(&catalogue{})
	return t
}

// Dispatcher returns the one that runs the tools' calls.
func (t *Toolbox) Dispatcher() *runtime.Dispatcher { return t.options.Dispatcher }

// Desk returns the one that puts the calls' questions.
func (t *Toolbox) Desk() *approval.Desk { return t.options.Desk }

// Outputs returns the store of the files that calls write, or nil.
func (t *Toolbox) Outputs() *outputs.Store { return t.options.Outputs }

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

// IdleSettings returns the names in [Options.Settings] that no tool has.
func (t *Toolbox) IdleSettings() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.options.Settings)), func(name string) bool { return t.Owner(name) != nil })
}

// Find returns the built-in or declared tool with a name, if a principal may use it.
func (t *Toolbox) Find(principal, name string) (*Tool, error) {
	current := t.current.Load()
	switch tool := current.named[name]; {
	case t.options.Settings[name].Disabled:
		return nil, runtime.Errorf(runtime.ErrDenied, "%s is turned off: unset tools.%[1]s.disabled", name)
	case tool != nil:
		return tool, t.Permit(principal, name)
	}
	var names []string
	for _, tool := range t.toolsOf(principal) {
		names = append(names, tool.Name)
	}
	message := fmt.Sprintf("there is no tool %.80q: the tools are %s", name, strings.Join(names, ", "))
	if len(current.problems) > 0 {
		message += fmt.Sprintf(". Some manifests did not load:\n%v", errors.Join(current.problems...))
	}
	return nil, runtime.Errorf(runtime.ErrInvalidInput, "%s", message).Because(ErrNoTool)
}
