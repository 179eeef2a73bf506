package server

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// order keeps the calls to one session of run_code in the order of a connection's messages. The SDK
// starts a goroutine for each, and those would race.
type order struct {
	mutex sync.Mutex
	// calls holds those with no answer yet, and last the latest of each session.
	calls map[jsonrpc.ID]*place
	last  map[string]*place
}

// place is a call's, in the line for its session. It travels as the request's Extra.
type place struct {
	extra   mcp.RequestExtra
	session string
	// before is nil for the first in line.
	before   *place
	answered chan struct{}
}

type orderKey struct{}

func newOrder() *order { return &order{calls: map[jsonrpc.ID]*place{}, last: map[string]*place{}} }

// sessionOf returns the session of run_code that a call continues, or "".
func sessionOf(tool string, arguments json.RawMessage) string {
	var args struct{ Session string }
	if tool != "run_code" || json.Unmarshal(arguments, &args) != nil || strings.EqualFold(args.Session, "new") {
		return ""
	}
	return args.Session
}

// join puts a request at the end of its session's line, if it names one.
func (o *order) join(request *jsonrpc.Request) {
	var params struct {
		Name      string
		Arguments json.RawMessage
	}
	if request.Method != "tools/call" || !bytes.Contains(request.Params, []byte(`"session"`)) || json.Unmarshal(request.Params, &params) != nil {
		return
	}
	session := sessionOf(params.Name, params.Arguments)
	if session == "" {
		return
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	p := &place{session: session, before: o.last[session], answered: make(chan struct{})}
	request.Extra, o.calls[request.ID], o.last[session] = &p.extra, p, p
}

// leave lets the next call go on, once all those before this one have their answers too.
func (o *order) leave(id jsonrpc.ID) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	p := o.calls[id]
	if p == nil {
		return
	}
	delete(o.calls, id)
	go func() {
		if p.before != nil {
			<-p.before.answered
		}
		o.mutex.Lock()
		defer o.mutex.Unlock()
		if p.before = nil; o.last[p.session] == p {
			delete(o.last, p.session)
		}
		close(p.answered)
	}()
}

// awaitTurn returns when the calls before this one are answered, or ctx ends.
func awaitTurn(ctx context.Context, extra *mcp.RequestExtra) {
	o, ok := ctx.Value(orderKey{}).(*order)
	if !ok || extra == nil {
		return
	}
	var before *place
	o.mutex.Lock()
	for _, p := range o.calls {
		if &p.extra == extra {
			before = p.before
		}
	}
	o.mutex.Unlock()
	if before != nil {
		select {
		case <-before.answered:
		case <-ctx.Done():
		}
	}
}
