package runtime

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cordon/cordon/guest/wire"
)

// Caller says who made a call.
type Caller struct {
	// Principal is [Local], or the name of a token. Admission, stored outputs and cursors go by it.
	Principal string
	// Conversation names one connection of the principal's client.
	Conversation string
}

// Local is the principal on stdio and on the command line, and that of a [Caller] that names none.
const Local = "local"

// Call describes one execution of a tool, which has a Wasm form, a native form or both. It is plain
// data, with no content of a file and no path of the host, and it is all that the policy and
// admission go by. A [Job] adds the rest.
type Call struct {
	// ID ties the call to its brokered requests in the audit log. See [NewID].
	ID string
	// Tool names the tool in messages and in the audit log.
	Tool   string
	Caller Caller

	// Digest names the Wasm form, which runs on every tier. A sandbox runs it if there is one.
	Digest string
	// Args is the JSON object that the Wasm form receives. A file argument holds its [File.Key].
	Args json.RawMessage
	WASI WASI
	// Command is the native form. It runs on every tier but [Wasm].
	Command *Command
	Inputs  []Input

	// RunsCode marks a call that executes a program chosen by the model, or a third-party server.
	// WhyCode says so in the call's reason, where that is not obvious.
	RunsCode bool
	WhyCode  string
	// Writes marks a tool that changes something outside its sandbox, and Networked one that has grants.
	Writes, Networked bool
	// Reused marks a call that is not the first in its sandbox, and so sees what a sandbox wrote.
	Reused bool
	// Session names the session of a Command with a Language, in a way that cannot be used to join it. The
	// interpreters, processes and files of such a call last for the lease's next, and ending it early only
	// interrupts it.
	Session string
	// Question is the id of the one that was asked about the call itself, or whose yes covered it.
	Question string

	// Floor rules out the tiers below it.
	Floor Tier
	// Tier, when set, rules out every other tier. The policy still has to allow it.
	Tier Tier
	// EscalateOnMemory moves a Wasm form that runs out of memory to the Command, one tier up.
	EscalateOnMemory bool
	// Escalation is set on a call that takes over from one on a lower tier.
	Escalation Escalation
	// Tentative says that another parser gets the file if this one does not know it.
	Tentative bool

	// Follows marks a call that carries on work already admitted, such as a document's member. It goes
	// ahead of its principal's new calls, so that few documents are half done and in memory.
	Follows bool
	// Lasting marks a call that mostly waits, as a server does. It counts for its memory, but takes no slot.
	Lasting bool
	// Limits bounds the call. The dispatcher fills the zero fields with its defaults.
	Limits Limits
}

// Input describes something that a call reads.
type Input struct {
	Kind InputKind
	// Key and Name are a file's. A folder's Name is its path in the sandbox.
	Key, Name string
	Origin    Origin
	Size      Size
}

// InputKind is the sort of an [Input].
type InputKind string

// The kinds of input.
const (
	FileInput   InputKind = "file"
	FolderInput InputKind = "folder"
	StdinInput  InputKind = "stdin"
)

// WASI is what a Wasm form gets if it is a WASI command.
type WASI struct {
	// Argv holds the arguments, without the program's name, and Env all the variables, as NAME=value pairs.
	Argv, Env []string
}

// The folders that every Command sees.
const (
	// InputDir holds [Job.Files], read-only.
	InputDir = "/in"
	// OutputDir starts empty. The regular files left in it become [Result.Files].
	OutputDir = "/out"
	// WorkDir is the writable working folder, and HOME.
	WorkDir = "/work"
)

// Command is a program in an image. No shell comes between Argv and the program.
type Command struct {
	// Image names a root file system that `cordon setup` has prepared.
	Image string
	// Argv is the program and its arguments.
	Argv []string
	// Language, in place of Argv, runs Source with that interpreter: "python", "sh" or "node".
	Language string
	Source   string
	// Env adds NAME=value pairs to a small fixed environment. Nothing comes from the host's.
	Env []string
}

// Escalation says which tier a call moved up from, and why.
type Escalation struct {
	From   Tier
	Reason string
}

// NewID returns a value for [Call.ID].
func NewID() string { return strings.ToLower(rand.Text()) }

// Origin returns the least trusted origin among the call's inputs. A call with none is external, since
// all its input is then the model's.
func (c *Call) Origin() Origin {
	if c.RunsCode || c.Command != nil && c.Command.Language != "" {
		return Code
	}
	origin := Internal
	if len(c.Inputs) == 0 || c.Reused {
		origin = External
	}
	for _, input := range c.Inputs {
		origin = max(origin, input.Origin)
	}
	return origin
}

// forms returns the tiers that can run the call as it stands.
func (c *Call) forms() []Tier {
	switch {
	case c.Digest != "":
		return []Tier{Wasm, Container, GVisor, MicroVM}
	case slices.ContainsFunc(c.Inputs, func(input Input) bool { return input.Kind == FolderInput }):
		return []Tier{Container, GVisor}
	}
	return []Tier{Container, GVisor, MicroVM}
}

// check refuses a call that no tier should see.
func (c *Call) check() error {
	if c.Digest == "" && c.Command == nil {
		return Errorf(ErrInvalidInput, "%s has neither a module nor a command", c.Tool)
	}
	var size Size
	for _, input := range c.Inputs {
		if input.Kind != FileInput {
			continue
		}
		if err := wire.CheckName(input.Name); err != nil {
			return Errorf(ErrInvalidInput, "%w", err)
		}
		size += input.Size
	}
	if size > c.Limits.Input {
		return InputError("the input", c.Limits.Input)
	}
	return nil
}

// InputError reports something larger than [Limits.Input].
func InputError(what string, limit Size) error {
	return Errorf(ErrLimitExceeded, "%s is larger than %s: send less, or raise limits.input", what, limit)
}
