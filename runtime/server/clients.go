package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/propagation"
)

// The protocol versions that brought a kind of content. An earlier client rejects a whole result that has it.
const (
	audioSince = "2025-03-26"
	linksSince = "2025-06-18"
)

// replySize returns the largest structured content that a client shows to its model. Of a larger one,
// VS Code and Claude Code show a preview. Other clients get Claude Code's size.
func replySize(client *mcp.Implementation) int {
	if client != nil && (strings.HasPrefix(client.Name, "Visual Studio Code") || strings.HasPrefix(client.Name, "Code - OSS")) {
		return 8 << 10
	}
	return 50_000
}

// suitClients makes a server send only what its clients accept, and join their traces.
func suitClients(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil {
			parent, _ := call.Params.Meta["traceparent"].(string)
			state, _ := call.Params.Meta["tracestate"].(string)
			ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent, "tracestate": state})
		}
		result, err := next(ctx, method, request)
		if err != nil {
			return nil, err
		}
		switch result := result.(type) {
		case *mcp.ListToolsResult:
			for i, tool := range result.Tools {
				result.Tools[i] = listable(tool)
			}
			result.Tools = slices.DeleteFunc(result.Tools, func(tool *mcp.Tool) bool { return tool == nil })
		case *mcp.CallToolResult:
			for i, content := range result.Content {
				result.Content[i] = forVersion(request.(*mcp.CallToolRequest).ProtocolVersion(), content)
			}
		case *mcp.GetPromptResult:
			for _, message := range result.Messages {
				message.Content = forVersion(request.(*mcp.GetPromptRequest).ProtocolVersion(), message.Content)
			}
		}
		return result, nil
	}
}

// forVersion puts into words what a version of the protocol cannot carry.
func forVersion(version string, content mcp.Content) mcp.Content {
	switch content := content.(type) {
	case *mcp.ResourceLink:
		if version < linksSince {
			return &mcp.TextContent{Text: fmt.Sprintf("file %q: %s", content.Name, content.URI)}
		}
	case *mcp.AudioContent:
		if version < audioSince {
			return &mcp.TextContent{Text: fmt.Sprintf("[not sent: %d bytes of audio, which protocol version %s cannot carry]", len(content.Data), version)}
		}
	}
	return content
}
