package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/internal/progress"
	"github.com/cordon/cordon/runtime/toolbox"
)

// CallerOf says who made a request. A conversation is an HTTP session, by a digest of its id so that
// the log cannot be used to join it. Where the protocol has no sessions, it is the principal.
func CallerOf(request mcp.Request) runtime.Caller {
	extra := request.GetExtra()
	if extra == nil || extra.TokenInfo == nil {
		return runtime.Caller{Principal: runtime.Local}
	}
	caller := runtime.Caller{Principal: extra.TokenInfo.UserID, Conversation: extra.TokenInfo.UserID}
	if id := request.GetSession().ID(); id != "" {
		caller.Conversation = fmt.Sprintf("%.8x", sha256.Sum256([]byte(caller.Principal+" "+id)))
	}
	return caller
}

// Handler returns the handler of each of a toolbox's tools, wrapped ones too.
func Handler(box *toolbox.Toolbox) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if r, ok := ctx.Value(roundsKey{}).(*rounds); ok && inRounds(request) && (showsForms(request.ClientCapabilities()) || request.Params.RequestState != "") {
			return r.serve(ctx, box, request)
		}
		var watching audience
		defer watching.attend(ctx, request)()
		return call(ctx, box, request, AskerOf(request), &watching)
	}
}

// audience takes a call's progress to the request that waits for it now.
type audience struct {
	atomic.Pointer[progress.Reporter]
}

func (a *audience) attend(ctx context.Context, request *mcp.CallToolRequest) (leave func()) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	reporter := progress.Start(ctx, request.Session.NotifyProgress, token)
	a.Store(reporter)
	return reporter.Stop
}

func call(ctx context.Context, box *toolbox.Toolbox, request *mcp.CallToolRequest, ask approval.Asker, watching *audience) (*mcp.CallToolResult, error) {
	use := toolbox.Request{
		Tool: request.Params.Name, Args: request.Params.Arguments, Caller: CallerOf(request), Session: request.Session, Ask: ask, MaxSize: replySize(request.ClientInfo()),
	}
	if watching.Load() != nil {
		use.Progress = func(done, total float64, message string) { watching.Load().Report(done, total, message) }
		use.Echo = func(_ runtime.Stream, text string) { watching.Load().Print(text) }
	}
	awaitTurn(ctx, request.Extra)
	reply, err := box.Call(ctx, use)
	// Such an error is a wrapped server's own answer, which passes as it is.
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Error() == err.Error() {
		return nil, answer
	}
	switch {
	case errors.Is(err, toolbox.ErrNoTool):
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %.200q", use.Tool)}
	case err != nil:
		return refusal(box, use.Tool, err), nil
	case reply.Relayed != nil:
		return reply.Relayed, nil
	}
	return present(reply), nil
}

func refusal(box *toolbox.Toolbox, tool string, err error) *mcp.CallToolResult {
	result := failure(runtime.AsError(err))
	if box.Owner(tool) == nil {
		result.StructuredContent = nil // It would have to fit the wrapped tool's own output schema.
	}
	return result
}

// byPrincipal gives each principal the list of its own tools.
func byPrincipal(box *toolbox.Toolbox, next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			principal, all := CallerOf(request).Principal, list.Tools
			list.Tools = []*mcp.Tool{}
			for _, tool := range all {
				if own := *tool; box.Permit(principal, tool.Name) == nil {
					own.Description += box.Describe(principal, tool.Name)
					list.Tools = append(list.Tools, &own)
				}
			}
		}
		return result, err
	}
}

// Adapt fits an MCP server to a toolbox, as [New] does its own. Call it before adding other middleware.
func Adapt(server *mcp.Server, box *toolbox.Toolbox) {
	server.AddReceivingMiddleware(suitClients, func(next mcp.MethodHandler) mcp.MethodHandler {
		next = byPrincipal(box, next)
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			return runtime.Recovering(method, func() (mcp.Result, error) {
				// The SDK would refuse a tool that it does not list, and leave no record of that.
				if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil {
					return Handler(box)(ctx, call)
				}
				return next(ctx, method, request)
			})
		}
	})
}
