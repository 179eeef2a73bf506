package server_test

import (
	"github.com/cordon/cordon/runtime/outputs"

	"errors"

	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/roots"

	"context"
	"encoding/base64"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/server"
	"github.com/cordon/cordon/runtime/toolbox"
	"github.com/cordon/cordon/tools"
	"github.com/cordon/cordon/wasm"
)

var tier = sync.OnceValue(func() *wasm.Sandbox { return wasm.New(wasm.Options{CacheDir: filepath.Join(xdg.Cache(), "wasm")}) })

// faults is the real Wasm tier, but for files whose names ask for a fault.
type faults struct {
	hung, released chan struct{}
}

func (f faults) run(ctx context.Context, call *runtime.Job) (*runtime.Result, error) {
	switch call.Files[0].Name {
	case "panic":
		panic("a secret of the host's")
	case "hang":
		f.hung <- struct{}{}
		<-ctx.Done()
		f.released <- struct{}{}
		return nil, ctx.Err()
	case "stages":
		for _, done := range []int64{1, 5, 2, 3} {
			call.Progress(done, 5, "working")
		}
	}
	return runtime.Once(ctx, tier(), call)
}

func newServer() (*server.Server, faults) {
	f := faults{make(chan struct{}, 1), make(chan struct{}, 1)}
	s, err := server.New(server.Options{Toolbox: toolbox.New(toolbox.Options{
		Dispatcher: runtime.NewDispatcher(runtime.Options{
			Sandboxes: []runtime.Sandbox{&cordontest.Fake{Level: runtime.Wasm, Run: f.run}}, Limits: runtime.Limits{Input: 20 * runtime.MiB},
		}),
		Parsers: toolbox.Parsers{Text: tools.Text(), Office: tools.Office(), PDF: tools.PDF()},
	})})
	if err != nil {
		panic(err)
	}
	return s, f
}

func listen(t *testing.T, s *server.Server, options server.HTTPOptions) string {
	listener, err := s.Listen("0", options)
	if err != nil {
		t.Fatal(err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		t.Fatalf("a port alone is bound to %s", listener.Addr())
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- listener.Serve(ctx) }()
	t.Cleanup(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return "http://" + listener.Addr().String()
}

// overEach runs a test on both transports, in both generations of the protocol.
func overEach(t *testing.T, options *mcp.ClientOptions, test func(*testing.T, *mcp.ClientSession, faults)) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		for _, name := range []string{"stdio", "http"} {
			t.Run(name+"/"+version, func(t *testing.T) {
				s, sandbox := newServer()
				var transport mcp.Transport
				if name == "http" {
					transport = cordontest.Bearer(token).To(listen(t, s, server.HTTPOptions{Token: token}) + "/mcp")
				} else {
					near, far := net.Pipe()
					go func() { _ = s.ServeStdio(t.Context(), far, far); _ = far.Close() }()
					transport = &mcp.IOTransport{Reader: near, Writer: near}
				}
				session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
				if err != nil {
					t.Fatal(err)
				}
				defer session.Close()
				if got := session.InitializeResult().ProtocolVersion; got != version {
					t.Fatalf("the session speaks %s", got)
				}
				test(t, session, sandbox)
			})
		}
	}
}

func inline(name, content string) map[string]any {
	return map[string]any{"name": name, "content_base64": base64.StdEncoding.EncodeToString([]byte(content))}
}

func await[T any](t *testing.T, what string, from chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(2 * time.Minute):
		t.Fatalf("%s never came", what)
	}
	return value
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	overEach(t, nil, func(t *testing.T, session *mcp.ClientSession, _ faults) {
		if reply, _ := cordontest.Call(t, session, "parse_document", inline("panic", "a")); reply.Error == nil || reply.Error.Code != runtime.ErrToolFailed || strings.Contains(reply.Error.Message, "secret") {
			t.Errorf("%+v", reply.Error)
		}
		if reply, _ := cordontest.Call(t, session, "parse_document", inline("a.txt", "alive")); reply.Error != nil || !strings.Contains(*reply.Text, "alive") {
			t.Errorf("%+v", reply)
		}
	})
}

func TestCancellationReachesTheSandbox(t *testing.T) {
	overEach(t, nil, func(t *testing.T, session *mcp.ClientSession, sandbox faults) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "parse_document", Arguments: inline("hang", "a")})
		}()
		await(t, "the call", sandbox.hung)
		if reply, _ := cordontest.Call(t, session, "parse_document", inline("a.txt", "beside")); reply.Error != nil {
			t.Error(reply.Error)
		}
		cancel()
		await(t, "the cancellation", sandbox.released)
	})
}

func TestProgressOnlyGrows(t *testing.T) {
	reports := make(chan float64, 64)
	options := &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { reports <- r.Params.Progress }}
	overEach(t, options, func(t *testing.T, session *mcp.ClientSession, _ faults) {
		params := &mcp.CallToolParams{Name: "parse_document", Arguments: inline("stages", "a")}
		params.SetProgressToken("p")
		if _, err := session.CallTool(t.Context(), params); err != nil {
			t.Fatal(err)
		}
		for last := -1.0; last < 5+3; {
			next := await(t, "the last report", reports)
			if next <= last {
				t.Fatalf("%g follows %g", next, last)
			}
			last = next
		}
	})
}

func TestRepliesFitTheOutputSchema(t *testing.T) {
	s, _ := newServer()
	near, far := mcp.NewInMemoryTransports()
	go func() { _ = s.MCP().Run(t.Context(), far) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	listed, err := session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	tool := listed.Tools[slices.IndexFunc(listed.Tools, func(tool *mcp.Tool) bool { return tool.Name == "parse_document" })]
	if !tool.Annotations.ReadOnlyHint || *tool.Annotations.OpenWorldHint {
		t.Errorf("%+v", tool.Annotations)
	}
	schema, err := cordontest.Decode[jsonschema.Schema](t, tool.OutputSchema).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, args := range []map[string]any{inline("a.html", "<title>T</title>"+strings.Repeat("<h1>Head</h1><p hidden>x</p><p>Words.</p>", 9000)), {"path": "none"}} {
		if _, result := cordontest.Call(t, session, tool.Name, args); schema.Validate(result.StructuredContent) != nil {
			t.Error(schema.Validate(result.StructuredContent))
		}
	}
	if schema.Validate(map[string]any{"text": 3}) == nil {
		t.Error("the schema admits anything")
	}
}

// The SDK's own limits are 4 MiB on HTTP and 16 MiB on stdio.
func TestInlineContentUpToTheInputLimit(t *testing.T) {
	args := inline("a.txt", strings.Repeat("A line of plain words.\n", 13<<20/23))
	overEach(t, nil, func(t *testing.T, session *mcp.ClientSession, _ faults) {
		if reply, _ := cordontest.Call(t, session, "parse_document", args); reply.Error != nil || reply.NextCursor == "" {
			t.Error(reply.Error)
		}
	})
}

const token = "0123456789abcdef"

func TestHostOriginAndToken(t *testing.T) {
	s, _ := newServer()
	metrics := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	listed := listen(t, s, server.HTTPOptions{Token: token, AllowedHosts: []string{"tools.test"}, AllowedOrigins: []string{"https://app.test"}})
	locked := listen(t, s, server.HTTPOptions{Token: token, Metrics: metrics})
	for _, c := range []struct {
		method, url, header, value string
		want                       int
	}{
		{"POST", listed + "/mcp", "", "", 200},
		{"POST", listed + "/", "Host", "localhost:1", 200},
		{"POST", listed + "/mcp", "Host", "tools.test:8080", 200},
		{"POST", listed + "/mcp", "Host", "rebound.test", 403},
		{"POST", listed + "/mcp", "Host", "localhost.rebound.test", 403},
		{"POST", listed + "/mcp", "Origin", listed, 200},
		{"POST", listed + "/mcp", "Origin", "https://app.test", 200},
		{"OPTIONS", listed + "/mcp", "Origin", "https://app.test", 204},
		{"POST", listed + "/mcp", "Origin", "https://other.test", 403},
		{"GET", listed + "/mcp", "Origin", "https://other.test", 403},
		{"POST", listed + "/mcp", "Origin", "http://localhost:1", 403},
		{"POST", listed + "/mcp", "Origin", "null", 403},
		{"POST", locked + "/mcp", "", "", 401},
		{"POST", locked + "/mcp", "Authorization", "Bearer " + token + "0", 401},
		{"POST", locked + "/mcp", "Authorization", "Bearer " + token, 200},
		{"GET", locked + "/metrics", "", "", 401},
		{"GET", locked + "/metrics", "Authorization", "Bearer " + token, 200},
		{"GET", locked + "/healthz", "", "", 200},
	} {
		const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
		request, _ := http.NewRequestWithContext(t.Context(), c.method, c.url, strings.NewReader(hello))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if strings.HasPrefix(c.url, listed+"/") {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		if c.header == "Host" {
			request.Host = c.value
		} else if c.header != "" {
			request.Header.Set(c.header, c.value)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		challenged := strings.HasPrefix(response.Header.Get("WWW-Authenticate"), "Bearer ")
		if _ = response.Body.Close(); response.StatusCode != c.want || challenged != (c.want == 401) {
			t.Errorf("%+v: %s %s", c, response.Status, body)
		}
	}
}

func TestEvenLoopbackNeedsAGoodToken(t *testing.T) {
	s, _ := newServer()
	for _, bad := range []string{"", "short", token + " x", token + " "} {
		if listener, err := s.Listen("127.0.0.1:0", server.HTTPOptions{Token: bad}); err == nil {
			_ = listener.Close()
			t.Errorf("%q is enough", bad)
		} else if !strings.Contains(err.Error(), "token") {
			t.Error(err)
		}
	}
}

func TestAGoProgramCannotServeASecretUnderARoot(t *testing.T) {
	dir := t.TempDir()
	folders, err := roots.Open(roots.Root{Path: dir})
	if err != nil {
		t.Fatal(err)
	}
	defer folders.Close()
	network, err := broker.New(broker.Options{Settings: broker.Settings{Secrets: map[string]broker.Secret{"api": {File: filepath.Join(dir, "key")}}}})
	if err != nil {
		t.Fatal(err)
	}
	d := runtime.NewDispatcher(runtime.Options{})
	for setting, options := range map[string]server.Options{
		"network.secrets.api.file": {Toolbox: toolbox.New(toolbox.Options{Dispatcher: d, Roots: folders, Broker: network})},
		"server.token_file":        {Toolbox: toolbox.New(toolbox.Options{Dispatcher: d, Principals: map[string]toolbox.Principal{"ana": {Roots: folders}}}), TokenFile: filepath.Join(dir, "t")},
	} {
		if _, err := server.New(options); !errors.Is(err, runtime.ErrDenied) || !strings.Contains(err.Error(), setting) {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestReadingAnOutputWaitsForRoomAndGivesItBack(t *testing.T) {
	store := outputs.New(outputs.Options{Dir: t.TempDir()})
	d := runtime.NewDispatcher(runtime.Options{Quota: runtime.Quota{Concurrency: 1, Queue: -1}})
	s, _ := server.New(server.Options{Toolbox: toolbox.New(toolbox.Options{Dispatcher: d, Outputs: store})})
	uris, _, _ := store.Put(runtime.Local, []runtime.File{{Name: "a.txt", Data: []byte("words")}})
	near, far := mcp.NewInMemoryTransports()
	go func() { _ = s.MCP().Run(t.Context(), far) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	leave, _ := d.Reserve(t.Context(), runtime.Caller{}, 0)
	if _, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uris[0]}); err == nil || !strings.Contains(err.Error(), "no room") {
		t.Errorf("with no room: %v", err)
	}
	leave()
	for reads, deadline := 0, time.Now().Add(time.Minute); reads < 2; {
		if _, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uris[0]}); err == nil {
			reads++
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
