package runtime

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/cordon/cordon/guest/wire"
)

// Call is one execution of a tool. It has a Module, a Command or both; a sandbox runs the Module
// when there is one. Sandboxes do not change a Call.
type Call struct {
	// ID ties the call to its brokered requests in the audit log. See [NewID].
	ID string
	// Tool names the tool in messages and in the audit log.
	Tool string

	// Module is the tool's Wasm form. It runs on every tier.
	Module *Module
	// Args is the JSON object that a Module receives. A file argument holds its [File.Key].
	Args json.RawMessage

	// Command is the tool's native form. It runs on every tier but [Wasm].
	Command *Command

	// Files are the read-only inputs.
	Files []File

	// RunsCode marks a call that executes a program chosen by the model, or a third-party server.
	RunsCode bool
	// Writes marks a tool that changes something outside its sandbox.
	Writes bool
	// Network is the sandbox's only way out. Nil means none.
	Network Network

	// Floor rules out the tiers below it.
	Floor Tier
	// Tier, when set, rules out every other tier. The policy still has to allow it.
	Tier Tier
	// EscalateOnMemory moves a Module that runs out of Wasm memory to the Command, one tier up.
	EscalateOnMemory bool
	// Escalation is set on a call that takes over from one on a lower tier.
	Escalation Escalation

	// Limits bounds the call. The dispatcher fills the zero fields with its defaults.
	Limits Limits
	// Progress, when set, receives the tool's reports. The message is untrusted text.
	Progress func(done, total int64, message string)
}

// Escalation says which tier a call moved up from, and why.
type Escalation struct {
	From   Tier
	Reason string
}

// NewID returns a value for [Call.ID].
func NewID() string { return strings.ToLower(rand.Text()) }

// Origin returns the least trusted origin among the call's inputs. A call is internal only when it
// reads at least one file or folder, all of them internal, and has no inline content.
func (c *Call) Origin() Origin {
	if c.RunsCode || c.Command != nil && c.Command.Language != "" {
		return Code
	}
	origin, inputs := Internal, len(c.Files)
	for _, file := range c.Files {
		origin = max(origin, file.Origin)
	}
	if c.Command != nil {
		inputs += len(c.Command.Mounts)
		for _, mount := range c.Command.Mounts {
			origin = max(origin, mount.Origin)
		}
		if c.Command.Stdin != nil {
			origin = max(origin, External)
		}
	}
	if inputs == 0 || c.Module != nil && c.Module.Stdin != nil {
		return max(origin, External)
	}
	return origin
}

// forms returns the tiers that can run the call as it stands.
func (c *Call) forms() []Tier {
	switch {
	case c.Module != nil:
		return []Tier{Wasm, Container, GVisor, MicroVM}
	case len(c.Command.Mounts) > 0:
		return []Tier{Container, GVisor}
	}
	return []Tier{Container, GVisor, MicroVM}
}

// check refuses a call that no tier should see.
func (c *Call) check() error {
	if c.Module == nil && c.Command == nil {
		return Errorf(ErrInvalidInput, "%s has neither a module nor a command", c.Tool)
	}
	var size Size
	for _, file := range c.Files {
		if err := wire.CheckName(file.Name); err != nil {
			return Errorf(ErrInvalidInput, "%w", err)
		}
		size += Size(len(file.Data))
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

// File is a file that enters or leaves a sandbox.
type File struct {
	// Key is how a Module asks for an input: the argument's name, or "name.N" for an item of a list.
	Key string
	// Name is a relative, slash-separated path. A Command finds the file at [InputDir]/Name.
	Name   string
	Origin Origin
	Data   []byte
}

// Module is a WebAssembly program that follows the tool ABI, or a WASI preview 1 command.
type Module struct {
	// Name identifies the module in messages.
	Name string
	// Digest identifies the bytes that Load returns, so that a compiled module is found without them.
	Digest string
	// Load returns the Wasm binary.
	Load func() ([]byte, error)
	// Compiled, when set, returns the host's native code for the module, which a higher tier hands
	// to its guest. Otherwise the guest compiles the module for every call.
	Compiled func(context.Context) ([]byte, error)
	// Libraries are modules whose exports this one imports, each under its Name. Every call gets a
	// fresh instance of each, with a memory of its own.
	Libraries []*Module
	// Argv holds the arguments of a WASI command, without the program's name.
	Argv []string
	// Env holds all the variables of a WASI command, as NAME=value pairs.
	Env []string
	// Stdin is the standard input of a WASI command.
	Stdin []byte
}

// The folders that every Command sees.
const (
	// InputDir holds [Call.Files], read-only.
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
	// Stdin is the standard input; nil is an empty one. It is streamed, and may outlast the program.
	Stdin io.Reader
	// Stdout, when set, receives the output as it comes, in place of [Result.Stdout] and its limit.
	Stdout io.Writer
	// Mounts are host folders shown read-only. Only [Container] and [GVisor] offer them.
	Mounts []Mount
}

// Mount shows a host folder to a Command, read-only.
type Mount struct {
	// Source is the folder's absolute path on the host; Target is its path in the sandbox.
	Source, Target string
	Origin         Origin
}

// Network is one call's view of the broker: the requests that its grants allow, and no others.
type Network interface {
	// RoundTripper carries one request from a Module.
	http.RoundTripper
	// ServeProxy speaks the HTTP proxy protocol on a connection from a Command, until either side
	// or ctx ends. It closes conn.
	ServeProxy(ctx context.Context, conn net.Conn)
	// CACert returns the PEM certificate that the sandbox must trust for HTTPS through the proxy.
	CACert() []byte
	// Env returns NAME=placeholder pairs that stand for the call's secrets.
	Env() []string
}
