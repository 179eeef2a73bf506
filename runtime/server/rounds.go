package server

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/toolbox"
)

const (
	// maxRounds is the number of questions in one call that all the official clients take. After more
	// they would drop the call, and the model would not learn what it had done.
	maxRounds = 9
	// resultLasts is how long the result of a call waits for a client that is still showing its question.
	resultLasts = time.Hour
	// inTheWay is the time that is left to a question once a new call waits for its session. A client that
	// drops a question says nothing.
	inTheWay = 20 * time.Second
	// questionKey names the one request for input in a round.
	questionKey = "approval"
)

// rounds asks in the way of protocol 2026-07-28, where a question is the result of a request, and the
// client sends that request again with the answer. The call is made only once: it waits here in between.
type rounds struct {
	mu sync.Mutex
	// parked holds each call under the state that its client has to send back, which works once.
	parked map[string]*roundCall
}

type roundsKey struct{}

// withRounds lets the calls under a context ask in rounds. stop cancels those that wait for their client.
func withRounds(ctx context.Context) (_ context.Context, stop func()) {
	r := &rounds{parked: map[string]*roundCall{}}
	return context.WithValue(ctx, roundsKey{}, r), func() { r.cancel(func(string) bool { return true }) }
}

// cancel ends the parked calls of some principals.
func (r *rounds) cancel(of func(principal string) bool) {
	r.mu.Lock()
	parked := slices.Collect(maps.Values(r.parked))
	r.mu.Unlock()
	for _, c := range parked {
		if of(c.caller.Principal) {
			c.cancel()
			<-c.done
		}
	}
}

// roundCall is a call that may outlast the request that made it.
type roundCall struct {
	caller        runtime.Caller
	tool, session string
	audience      audience
	cancel        context.CancelFunc

	// questions passes one to the request that is being served. answer is where its answer goes.
	questions chan roundQuestion
	answer    chan<- approval.Answer
	asked     int
	expiry    *time.Timer

	// done is closed when result or err is set.
	done   chan struct{}
	result *mcp.CallToolResult
	err    error
}

type roundQuestion struct {
	approval.Question
	answer chan<- approval.Answer
}

// ask is an [approval.Asker]. A question cannot be taken back from the client, but its answer then reaches nobody.
func (c *roundCall) ask(ctx context.Context, question approval.Question) (approval.Answer, error) {
	if c.asked++; c.asked > maxRounds {
		return "", runtime.Errorf(runtime.ErrLimitExceeded, "it needs approval, and this protocol version allows %d questions in one call. The user may want the rest in a new call", maxRounds)
	}
	answer := make(chan approval.Answer, 1)
	select {
	case c.questions <- roundQuestion{question, answer}:
	case <-ctx.Done():
	}
	select {
	case said := <-answer:
		if said == "" {
			return "", errors.New("it went on to the session's next call")
		}
		return said, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// start makes the call, which the end of ctx does not cancel.
func (c *roundCall) start(ctx context.Context, box *toolbox.Toolbox, request *mcp.CallToolRequest) {
	ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(c.done)
		defer c.cancel()
		c.result, c.err = runtime.Recovering(c.tool, func() (*mcp.CallToolResult, error) { return call(ctx, box, request, c.ask, &c.audience) })
	}()
}

// serve makes a call or goes on with one, until it has a result or a question.
func (r *rounds) serve(ctx context.Context, box *toolbox.Toolbox, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	params, caller := request.Params, CallerOf(request)
	var c *roundCall
	if params.RequestState == "" {
		c = &roundCall{caller: caller, tool: params.Name, session: sessionOf(params.Name, params.Arguments), questions: make(chan roundQuestion), done: make(chan struct{})}
		defer c.audience.attend(ctx, request)()
		r.hurry(c)
		c.start(ctx, box, request)
	} else if c = r.resume(params.RequestState, caller, params.Name); c != nil {
		defer c.audience.attend(ctx, request)()
		said, _ := params.InputResponses[questionKey].(*mcp.ElicitResult)
		tell(c.answer, answerOf(said))
	} else {
		return refusal(box, params.Name, box.Refuse(ctx, toolbox.Request{Tool: params.Name, Caller: caller}, runtime.Errorf(runtime.ErrDenied,
			"no call is waiting for this answer, so it allows nothing. The call may have done part of its work: tell the user, and do not try another way"))), nil
	}
	select {
	case question := <-c.questions:
		c.answer = question.answer
		return &mcp.CallToolResult{RequestState: r.park(c), InputRequests: mcp.InputRequestMap{questionKey: formOf(question.Question)}}, nil
	case <-ctx.Done():
		c.cancel()
		<-c.done
	case <-c.done:
	}
	return c.result, c.err
}

// tell gives a question its answer, unless it has one.
func tell(answer chan<- approval.Answer, said approval.Answer) {
	select {
	case answer <- said:
	default:
	}
}

// hurry shortens the life of a parked question that keeps a new call out of its session.
func (r *rounds) hurry(next *roundCall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.parked {
		if answer := c.answer; c.session != "" && c.session == next.session && c.caller.Principal == next.caller.Principal {
			time.AfterFunc(inTheWay, func() { tell(answer, "") })
		}
	}
}

func (r *rounds) park(c *roundCall) (state string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state = runtime.NewID()
	r.parked[state], c.expiry = c, time.AfterFunc(resultLasts, func() {
		if r.resume(state, c.caller, c.tool) != nil {
			c.cancel()
		}
	})
	return state
}

// resume takes a caller's parked call. To any other it does not exist.
func (r *rounds) resume(state string, caller runtime.Caller, tool string) *roundCall {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.parked[state]
	if c == nil || c.caller != caller || c.tool != tool {
		return nil
	}
	delete(r.parked, state)
	c.expiry.Stop()
	return c
}
