package server

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const sessionHeader = "Mcp-Session-Id"

// client is what one principal has open over HTTP, so that none uses up what the others need.
type client struct {
	// sessions is a set of *mcp.ServerSession, and count its size.
	sessions sync.Map
	count    atomic.Int32
	// large holds a place for each large body.
	large chan struct{}
	// posts is the set of each *post that awaits its answer.
	posts sync.Map
}

// post is one HTTP request. The SDK hands it to the handlers in the Extra of its token.
type post struct {
	client  *client
	session string
	ctx     context.Context
	cancel  context.CancelFunc
}

const postKey = "post"

func (l *Listener) client(principal string) *client {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.clients[principal] == nil {
		l.clients[principal] = &client{large: make(chan struct{}, maxLargeBodies)}
	}
	return l.clients[principal]
}

func (c *client) follow(r *http.Request, token *auth.TokenInfo) (done func()) {
	p := &post{client: c, session: r.Header.Get(sessionHeader)}
	p.ctx, p.cancel = context.WithCancel(r.Context())
	token.Extra[postKey] = p
	c.posts.Store(p, nil)
	return func() {
		c.posts.Delete(p)
		p.cancel()
	}
}

// hangUp cancels the calls of a session that its client ends. The SDK would wait for them.
func (c *client) hangUp(session string) {
	for p := range c.posts.Range {
		if p := p.(*post); session != "" && p.session == session {
			p.cancel()
		}
	}
}

// followRequests counts sessions, and cancels a call when its HTTP request has gone. The server keeps no
// events for a client to resume from, so nobody could get that call's answer.
func followRequests(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		extra := request.GetExtra()
		if extra == nil || extra.TokenInfo == nil || strings.HasPrefix(method, "notifications/") {
			return next(ctx, method, request)
		}
		p := extra.TokenInfo.Extra[postKey].(*post)
		if session := request.GetSession().(*mcp.ServerSession); method == "initialize" && p.session == "" {
			p.client.sessions.Store(session, p.client.count.Add(1))
			go func() {
				_ = session.Wait()
				p.client.sessions.Delete(session)
				p.client.count.Add(-1)
			}()
		}
		// The context lasts until the SDK has sent the answer, or the HTTP request ends, as it then does.
		ctx, cancel := context.WithCancel(ctx)
		context.AfterFunc(p.ctx, cancel)
		return next(ctx, method, request)
	}
}

// dismissEvery is how often the server looks for principals that have no token left.
const dismissEvery = 2 * time.Second

// dismiss ends the calls and sessions of such a principal, and so its servers' VMs. It acts only at the
// second look, since an editor may empty the file for a moment as it saves.
func (l *Listener) dismiss(ctx context.Context) {
	for before := l.tokens.current(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(dismissEvery):
		}
		now := l.tokens.current()
		l.mu.Lock()
		for principal, c := range l.clients {
			if slices.Contains(before, principal) || slices.Contains(now, principal) {
				continue
			}
			for p := range c.posts.Range {
				p.(*post).cancel()
			}
			go ctx.Value(roundsKey{}).(*rounds).cancel(func(name string) bool { return name == principal })
			go l.server.options.Toolbox.EndSessions(principal, "its principal had no token left")
			for session := range c.sessions.Range {
				go func() { _ = session.(*mcp.ServerSession).Close() }()
			}
		}
		l.mu.Unlock()
		before = now
	}
}
