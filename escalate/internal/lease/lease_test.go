package lease

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/cordon/cordon/escalate/internal/pool"
	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// These tests play an agent that has been taken over. The tiers' contract suites run the real one.

func frame(kind wire.Kind, payload string) []byte {
	return wire.AppendFrame(nil, kind, []byte(payload))
}

func stdoutFrame(text string) []byte { return frame(channel.Stdout, text) }

var (
	started = frame(channel.Started, "")
	exited  = frame(channel.Exited, "{}")
	connect = frame(channel.Connect, "")
	done    = frame(channel.Done, "")
)

func newCall() *runtime.Job {
	return &runtime.Job{
		Call: runtime.Call{Tool: "tool", Command: &runtime.Command{Argv: []string{"program"}}, Limits: runtime.Limits{Timeout: time.Minute, Output: 16, Disk: 32, Files: 2}},
	}
}

// machine is the outside of a sandbox whose agent is a function.
type machine struct {
	inputDir string
	kills    int64
	// hangUp has the agent close the connection after its script, where it would fall silent.
	hangUp bool
	// accepted receives the streams that the host opens, if it is set.
	accepted chan *yamux.Stream

	conn      net.Conn
	destroyed atomic.Int32
}

func (m *machine) Alive() bool        { return true }
func (m *machine) PeakMemory() int64  { return 0 }
func (m *machine) MemoryKills() int64 { return m.kills }
func (m *machine) WhyLost() error     { return nil }

func (m *machine) Destroy() {
	m.destroyed.Add(1)
	_ = m.conn.Close()
}

// serve sends the script, whatever it is asked.
func (m *machine) serve(conn net.Conn, script []byte) {
	mux, _ := channel.Agent(conn)
	control, err := mux.AcceptStream()
	if err != nil {
		return
	}
	go func() {
		for {
			stream, err := mux.AcceptStream()
			if err != nil {
				return
			} else if m.accepted != nil {
				m.accepted <- stream
			} else {
				_ = channel.WriteJSON(stream, channel.FetchRequest{Method: "GET", URL: "https://example.test/"})
				_ = stream.Close()
			}
		}
	}()
	_ = channel.ReadJSON(control, 1000, new(channel.Request))
	_, _ = control.Write(frame(channel.Ready, channel.Version))
	_, _ = control.Read(make([]byte, 1))
	_, _ = control.Write(script)
	if m.hangUp {
		_ = mux.Close()
	}
}

// acquire leases the machine, and checks when the test ends that it was destroyed once.
func acquire(t *testing.T, call *runtime.Job, m *machine, script ...[]byte) runtime.Lease {
	p := pool.New(pool.Config[int, *Sandbox]{MaxKeys: 1, IdleTimeout: time.Hour, Destroy: (*Sandbox).Destroy, Start: func(ctx context.Context, _ int) (*Sandbox, error) {
		var guest net.Conn
		m.conn, guest = net.Pipe()
		go m.serve(guest, slices.Concat(script...))
		return Connect(ctx, m, m.conn, m.inputDir)
	}})
	lender := NewLender("test", p, func(context.Context, *runtime.Job) (int, error) { return 0, nil })
	l, err := lender.Acquire(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if p.Close(); m.destroyed.Load() != 1 {
			t.Errorf("the machine was destroyed %d times", m.destroyed.Load())
		}
	})
	return l
}

func play(t *testing.T, call *runtime.Job, m *machine, script ...[]byte) (*runtime.Result, error) {
	return acquire(t, call, m, script...).Execute(t.Context(), call)
}

func expectEnded(t *testing.T, what string, l runtime.Lease) {
	t.Helper()
	if result, err := l.Execute(t.Context(), newCall()); !errors.Is(err, runtime.ErrLeaseEnded) {
		t.Errorf("%s: the next Execute = %+v, %v", what, result, err)
	}
}

func TestAnAgentThatBreaksTheProtocolFailsItsCall(t *testing.T) {
	file := func(name string) []byte { return frame(wire.File, name) }
	for name, script := range map[string][][]byte{
		"a name that climbs":       {exited, file("../x")},
		"an absolute name":         {exited, file("/etc/passwd")},
		"one name twice":           {exited, file("a"), file("a")},
		"a file as a folder":       {exited, file("a"), file("a/b")},
		"more files than allowed":  {exited, file("a"), file("b"), file("c")},
		"more bytes than the disk": {exited, file("a"), frame(wire.Data, strings.Repeat("x", 33))},
		"a module's frame":         {exited, frame(wire.Attachment, "a")},
		"an oversized frame":       {{'d', 0xff, 0xff, 0xff, 0xff}},
		"a second start":           {started, started, exited},
		"a second exit":            {exited, exited},
		"no exit":                  {started},
		"a connection, ungranted":  {connect, exited},
		"an unknown frame":         {frame('?', ""), exited},
	} {
		l := acquire(t, newCall(), &machine{}, append(script, done)...)
		result, err := l.Execute(t.Context(), newCall())
		if !errors.Is(err, runtime.ErrToolFailed) && !errors.Is(err, runtime.ErrLimitExceeded) {
			t.Errorf("%s: Execute = %+v, %v", name, result, err)
		}
		expectEnded(t, name, l)
	}
	claim := frame(channel.Exited, `{"Fault":{"Code":"tier_unavailable"}}`)
	if _, err := play(t, newCall(), &machine{}, claim, done); !errors.Is(err, runtime.ErrToolFailed) {
		t.Errorf("a claim about the host: %v", err)
	}
}

// This runs on the real clock, since yamux keeps its timers in a pool that outlives a fake one.
func TestTheHostKeepsTheTime(t *testing.T) {
	defer func(g, s time.Duration) { grace, startTime = g, s }(grace, startTime)
	grace = 200 * time.Millisecond
	call := newCall()
	call.Limits.Timeout = 300 * time.Millisecond
	l, start := acquire(t, call, &machine{}, started, stdoutFrame("so far")), time.Now()
	result, err := l.Execute(t.Context(), call)
	if err != nil || result.Killed != runtime.KilledTimeout || string(result.Stdout) != "so far" {
		t.Errorf("Execute = %+v, %v", result, err)
	}
	if took := time.Since(start); took < call.Limits.Timeout+grace || took > startTime/2 {
		t.Errorf("the call took %v", took)
	}
	expectEnded(t, "after the host's deadline", l)
	startTime = 100 * time.Millisecond
	if _, err := play(t, newCall(), &machine{}); !errors.Is(err, runtime.ErrToolFailed) {
		t.Errorf("an agent that never starts the tool: %v", err)
	}
}

func TestTheHostBoundsTheConnections(t *testing.T) {
	call, m := newCall(), &machine{accepted: make(chan *yamux.Stream, 1000)}
	call.Network = echo{}
	l := acquire(t, call, m, started, bytes.Repeat(connect, 1000))
	go func() { _, _ = l.Execute(t.Context(), call) }()
	var last *yamux.Stream
	for range channel.MaxConnections {
		last = <-m.accepted
	}
	expectNoMore := func() {
		t.Helper()
		select {
		case <-m.accepted:
			t.Fatalf("more than %d connections are open", channel.MaxConnections)
		case <-time.After(100 * time.Millisecond):
		}
	}
	expectNoMore()
	_ = last.Close()
	<-m.accepted
	expectNoMore()
}

func TestAConnectionEndsWithItsExecution(t *testing.T) {
	call, m := newCall(), &machine{accepted: make(chan *yamux.Stream, 1)}
	call.Network = echo{}
	l := acquire(t, call, m, started, connect, exited, done, started, connect, exited, done)
	if _, err := l.Execute(t.Context(), call); err != nil {
		t.Fatal(err)
	}
	kept := <-m.accepted
	_, _ = kept.Write([]byte("is anybody there?"))
	if answer, err := io.ReadAll(kept); len(answer) > 0 || err != nil {
		t.Errorf("after the execution its connection gave %q, %v", answer, err)
	}
	if _, err := l.Execute(t.Context(), newCall()); !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("connecting in a later execution, which has no grant: %v", err)
	}
}

func TestTheHostCutsTheOutput(t *testing.T) {
	result, err := play(t, newCall(), &machine{}, started, stdoutFrame(strings.Repeat("x", 1000)), exited, done)
	if err != nil || len(result.Stdout) != 16 || !result.Truncated {
		t.Errorf("Execute = %+v, %v", result, err)
	}
}

func TestASandboxThatDies(t *testing.T) {
	if _, err := play(t, newCall(), &machine{hangUp: true}, started); !errors.Is(err, runtime.ErrLeaseEnded) || !errors.Is(err, runtime.ErrToolFailed) {
		t.Errorf("error = %v, want a failure that ends the lease", err)
	}
	l := acquire(t, newCall(), &machine{hangUp: true, kills: 1}, started, stdoutFrame("so far"))
	result, err := l.Execute(t.Context(), newCall())
	if err != nil || result.Killed != runtime.KilledMemory || string(result.Stdout) != "so far" {
		t.Errorf("out of memory: Execute = %+v, %v", result, err)
	}
	expectEnded(t, "out of memory", l)
}

func TestInputsStayInTheirFolder(t *testing.T) {
	dir := t.TempDir()
	for _, names := range [][]string{{"../escape"}, {"a", "a"}, {"a/b", "a"}} {
		call := newCall()
		for _, name := range names {
			call.Files = append(call.Files, runtime.File{Name: name})
		}
		if _, err := play(t, call, &machine{inputDir: dir}, exited, done); !errors.Is(err, runtime.ErrInvalidInput) {
			t.Errorf("%q: error = %v", names, err)
		}
	}
	call := newCall()
	call.Files = []runtime.File{{Name: "a/b", Data: []byte("content")}}
	_, err := play(t, call, &machine{inputDir: dir}, exited, done)
	if content, _ := os.ReadFile(filepath.Join(dir, "a", "b")); err != nil || string(content) != "content" {
		t.Errorf("the file holds %q: %v", content, err)
	}
}

// echo is a Network that sends back what it gets.
type echo struct{}

func (echo) CACert() []byte { return nil }
func (echo) Env() []string  { return nil }

func (echo) ServeProxy(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = io.Copy(conn, conn)
}

func (echo) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Body: io.NopCloser(strings.NewReader("body"))}, nil
}

func FuzzRun(f *testing.F) {
	for _, script := range [][][]byte{
		{started, stdoutFrame("out"), exited, frame(wire.File, "a/b"), frame(wire.Data, "x"), frame(wire.Warning, "w"), done},
		{started, connect, frame(channel.Stderr, "err"), connect, exited, done},
		{connect, frame(channel.Exited, `{"Reply":true}`), frame(wire.Text, "t"), done},
	} {
		f.Add(slices.Concat(script...), false)
		f.Add(slices.Concat(script...), true)
	}
	f.Fuzz(func(t *testing.T, script []byte, module bool) {
		call := newCall()
		call.Network = echo{}
		if module {
			call.Module = &runtime.Module{Load: func() ([]byte, error) { return nil, nil }}
		}
		result, err := play(t, call, &machine{hangUp: true}, script)
		if err != nil {
			if _, ok := errors.AsType[*runtime.Error](err); !ok {
				t.Fatalf("an error without a code: %v", err)
			}
			return
		}
		if len(result.Stdout) > 16 || len(result.Stderr) > 16 || len(result.Files) > 2 || len(result.Warnings) > wire.MaxWarnings {
			t.Fatalf("a result beyond its limits: %+v", result)
		}
		for _, file := range result.Files {
			if wire.CheckName(file.Name) != nil || file.Origin != runtime.External || !module && len(file.Data) > 32 {
				t.Fatalf("a bad file: %+v", file)
			}
		}
	})
}
