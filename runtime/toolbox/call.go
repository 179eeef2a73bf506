package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/broker"
)

// Request is one use of a tool.
type Request struct {
	Tool string
	// Args is a JSON object.
	Args json.RawMessage
	// Caller is the local principal unless it names another.
	Caller runtime.Caller
	// Session, when set, is the client to which a wrapped server's own messages go.
	Session *mcp.ServerSession
	// Ask, when set, reaches the person behind the caller.
	Ask approval.Asker

	// Files, Program and Tier are the operator's, never the model's. Files need no root: they are the
	// document of parse_document, or more files for run_code.
	Files   []runtime.File
	Program Program
	// Tier, when set, rules out every other tier.
	Tier runtime.Tier

	// Whole returns all the output in one Reply, however long.
	Whole bool
	// MaxSize, unless it is 0, is the bytes of JSON that a Reply should keep within. It is at least 8 KiB.
	MaxSize int
	// TakesBytes says that the caller passes a program's streams on as they are, and not as JSON, which
	// holds only UTF-8. TakesFiles says that it saves the output files itself.
	TakesBytes, TakesFiles bool
	// Progress, when set, receives the tool's reports. The message is untrusted text.
	Progress func(done, total float64, message string)
	// Echo, when set, receives the output of run_code as it comes: see [runtime.Job.Echo].
	Echo func(runtime.Stream, string)
}

// ErrNoTool is the cause of the error for a name that no tool has.
var ErrNoTool = errors.New("no such tool")

// Wrapped is a third-party server whose tools a Toolbox offers beside its own.
type Wrapped interface {
	// Label returns the name under which the observers know a tool, or "" if it is not the server's.
	Label(tool string) string
	// Call makes the request as that call, through the Toolbox's dispatcher.
	Call(ctx context.Context, call runtime.Call, request Request) (*Reply, error)
}

// Add offers a server's tools. Call it before the Toolbox is in use.
func (t *Toolbox) Add(server Wrapped) { t.wrapped = append(t.wrapped, server) }

// Call runs a tool. Its error is a [*runtime.Error], of which the dispatcher's observers have heard. A
// program that was killed at a limit, or some of whose output was lost, is a Reply with an Error, since
// it has output too.
func (t *Toolbox) Call(ctx context.Context, request Request) (*Reply, error) {
	call, server := t.identify(&request)
	reply, err := runtime.Recovering(call.Tool, func() (*Reply, error) {
		if server != nil {
			if err := t.Permit(request.Caller.Principal, request.Tool); err != nil {
				return nil, err
			}
			return server.Call(ctx, call, request)
		}
		in, err := t.invoke(call.ID, request, false)
		if err != nil {
			return nil, err
		}
		in.clock = new(runtime.Clock)
		in.petition = t.options.Desk.Open(ctx, request.Ask, in.clock)
		return in.tool.run(ctx, in)
	})
	if err != nil {
		return nil, t.options.Dispatcher.Refuse(ctx, call, err)
	}
	if reply.Warnings == nil {
		reply.Warnings = []string{}
	}
	return reply, nil
}

// Parse is Call for parse_document, on a file that the caller has read.
func (t *Toolbox) Parse(ctx context.Context, file runtime.File, request Request) (*Reply, error) {
	request.Tool, request.Files = parseDocumentName, []runtime.File{file}
	return t.Call(ctx, request)
}

// Refuse tells the observers of a request that failed with err before it could be made.
func (t *Toolbox) Refuse(ctx context.Context, request Request, err error) error {
	call, _ := t.identify(&request)
	return t.options.Dispatcher.Refuse(ctx, call, err)
}

// identify completes the request's caller. It returns the request as the observers know it, and the
// server that has its tool, if one does.
func (t *Toolbox) identify(request *Request) (runtime.Call, Wrapped) {
	request.Caller = t.options.Dispatcher.Identify(request.Caller)
	// A name that is no tool's is any text at all, which stays out of the log and the metrics' labels.
	call := runtime.Call{ID: runtime.NewID(), Tool: "(unknown)", Caller: request.Caller, Args: request.Args}
	if tool := t.Owner(request.Tool); tool != nil {
		call.Tool, call.RunsCode = tool.Name, tool.Name == runCodeName || tool.declared != nil && tool.declared.whyCode != ""
		return call, nil
	}
	for _, server := range t.wrapped {
		if label := server.Label(request.Tool); label != "" {
			call.Tool, call.RunsCode = label, true
			return call, server
		}
	}
	return call, nil
}

func (t *Toolbox) invoke(id string, request Request, partial bool) (*invocation, error) {
	tool, err := t.Find(request.Caller.Principal, request.Tool)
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
	return &invocation{Request: request, id: id, box: t, roots: t.rootsOf(request.Caller.Principal), tool: tool, values: values}, err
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
	in, err := t.invoke("", request, true)
	if err != nil {
		return nil, err
	}
	job, err := in.tool.plan(in)
	if err != nil {
		return nil, err
	}
	explanation := &Explanation{Limits: job.Limits, Grants: in.tool.Grants}
	for _, file := range job.Files {
		explanation.Inputs = append(explanation.Inputs, fmt.Sprintf("%s (%s)", file.Name, file.Origin))
	}
	for _, mount := range job.Mounts {
		explanation.Inputs = append(explanation.Inputs, fmt.Sprintf("%s (%s)", mount.Source, mount.Origin))
	}
	explanation.Sandbox, err = t.options.Dispatcher.Explain(ctx, job)
	return explanation, err
}
