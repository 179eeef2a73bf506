package server

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/runtime/approval"
)

// likeField is the form's one field, for a yes to the action's like.
const likeField = "remember"

// AskerOf returns the way to a person while a request is served, by a request to its client. It is nil if
// the client takes none. [Handler] has another way for a tool's call.
func AskerOf(request mcp.Request) approval.Asker {
	session := request.GetSession().(*mcp.ServerSession)
	if initial := session.InitializeParams(); inRounds(request) || initial == nil || !showsForms(initial.Capabilities) {
		return nil
	}
	return func(ctx context.Context, question approval.Question) (approval.Answer, error) {
		result, err := session.Elicit(ctx, formOf(question))
		return answerOf(result), err
	}
}

// inRounds reports whether the request is of a protocol version in which the server sends no requests.
func inRounds(request mcp.Request) bool {
	if !mcp.HasParams(request) {
		return false
	}
	version, _ := request.GetParams().GetMeta()[mcp.MetaKeyProtocolVersion].(string)
	return version >= statelessSince
}

// showsForms is true also of a client that names no mode, as those before 2025-11-25 do.
func showsForms(client *mcp.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

func formOf(question approval.Question) *mcp.ElicitParams {
	fields := map[string]any{}
	if question.Like != "" {
		fields[likeField] = map[string]any{"type": "boolean", "title": question.Like, "default": false}
	}
	return &mcp.ElicitParams{Mode: "form", Message: question.Text, RequestedSchema: map[string]any{"type": "object", "properties": fields}}
}

func answerOf(result *mcp.ElicitResult) approval.Answer {
	switch {
	case result == nil || result.Action != "accept":
		return approval.Declined
	case result.Content[likeField] == true:
		return approval.AcceptedLike
	}
	return approval.Accepted
}
