package server_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime/server"
)

func dial(t *testing.T, url, request string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
		_, err = io.WriteString(conn, request)
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestStalledUploadsGiveUpTheirSlots(t *testing.T) {
	s, sandbox := newServer()
	url := listen(t, s, server.HTTPOptions{Token: token, Patience: 2 * time.Second})
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), cordontest.Bearer(token).To(url+"/mcp"), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "parse_document", Arguments: inline("hang", strings.Repeat("a", 1<<20))})
	}()
	await(t, "the long call", sandbox.hung)

	head := "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\nContent-Length: %d\r\n\r\n"
	stalled := []net.Conn{dial(t, url, fmt.Sprintf(head, token, 100)), dial(t, url, fmt.Sprintf(head, "none", 100))}
	for range 8 {
		stalled = append(stalled, dial(t, url, fmt.Sprintf(head, token, 9<<20)+strings.Repeat(" ", 5<<20)))
	}
	if reply, _ := cordontest.Call(t, session, "parse_document", inline("a.txt", strings.Repeat("word\n", 1<<20))); reply.Error != nil {
		t.Error(reply.Error)
	}
	for _, conn := range stalled {
		if _, err := io.ReadAll(conn); err != nil {
			t.Errorf("the server keeps a stalled connection: %v", err)
		}
	}
	if len(sandbox.released) > 0 {
		t.Error("a call was cancelled for outlasting its upload's deadline")
	}
}

func TestAReplyThatNobodyReadsIsGivenUp(t *testing.T) {
	s, _ := newServer()
	failed := make(chan error, 1)
	url := listen(t, s, server.HTTPOptions{Token: token, Patience: time.Second, Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, err := w.Write(make([]byte, 64<<20))
		failed <- err
	})})
	dial(t, url, "GET /metrics HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "+token+"\r\n\r\n")
	if await(t, "the end of the write", failed) == nil {
		t.Error("the write did not fail")
	}
}
