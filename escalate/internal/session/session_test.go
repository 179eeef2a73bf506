package session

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
	"testing"
	"testing/synctest"
	"time"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// These tests play an agent that has been taken over. The tiers' contract suites run the real one.

func frame(kind wire.Kind, payload string) []byte {
	return wire.AppendFrame(nil, kind, []byte(payload))
}

func stdoutFrame(text string) []byte { return frame('d', "\x01\x00\x00\x00"+text) }

var (
	started = frame(channel.Started, "")
	exited  = frame(channel.Exited, "{}")
	done    = frame(channel.Done, "")
)

func newCall() *runtime.Job {
	return &runtime.Job{
		Call: runtime.Call{Tool: "tool", Command: &runtime.Command{Argv: []string{"program"}}, Limits: runtime.Limits{Timeout: time.Minute, Output: 16, Disk: 32, Files: 2}},
	}
}

// play runs the call against an agent that sends script, and then hangs up or falls silent.
func play(t *testing.T, call *runtime.Job, options Options, hangUp bool, script ...[]byte) (*runtime.Result, error) {
	host, guest := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, guest) }()
	go func() {
		_, _ = guest.Write(frame(channel.Ready, channel.Version))
		_, _ = guest.Write(slices.Concat(script...))
		if hangUp {
			_ = guest.Close()
		}
	}()
	s, err := Open(t.Context(), host, options)
	if err != nil {
		t.Fatal(err)
	}
	return s.Run(t.Context(), call)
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
		"a connection, ungranted":  {frame(channel.Proxy, "\x03\x00\x00\x00"), exited},
		"a claim about the host":   {frame(channel.Exited, `{"Fault":{"Code":"tier_unavailable"}}`)},
	} {
		result, err := play(t, newCall(), Options{}, false, append(script, done)...)
		if !errors.Is(err, runtime.ErrToolFailed) && !errors.Is(err, runtime.ErrLimitExceeded) {
			t.Errorf("%s: Run = %+v, %v", name, result, err)
		}
	}
}

func TestTheHostKeepsTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		result, err := play(t, newCall(), Options{}, false, started, stdoutFrame("so far"))
		if err != nil || result.Killed != runtime.KilledTimeout || string(result.Stdout) != "so far" {
			t.Errorf("Run = %+v, %v", result, err)
		}
		if took := time.Since(start); took != time.Minute+grace {
			t.Errorf("the call took %v", took)
		}
		if _, err := play(t, newCall(), Options{}, false); !errors.Is(err, runtime.ErrToolFailed) {
			t.Errorf("an agent that never starts the tool: %v", err)
		}
	})
}

func TestTheHostCutsTheOutput(t *testing.T) {
	result, err := play(t, newCall(), Options{}, false, started, stdoutFrame(strings.Repeat("x", 1000)), exited, done)
	if err != nil || len(result.Stdout) != 16 || !result.Truncated {
		t.Errorf("Run = %+v, %v", result, err)
	}
}

func TestASandboxThatDies(t *testing.T) {
	if _, err := play(t, newCall(), Options{}, true, started); !errors.Is(err, ErrLost) {
		t.Errorf("error = %v, want ErrLost", err)
	}
	result, err := play(t, newCall(), Options{OutOfMemory: func() bool { return true }}, true, started, stdoutFrame("so far"))
	if err != nil || result.Killed != runtime.KilledMemory || string(result.Stdout) != "so far" {
		t.Errorf("out of memory: Run = %+v, %v", result, err)
	}
}

func TestInputsStayInTheirFolder(t *testing.T) {
	dir := t.TempDir()
	for _, names := range [][]string{{"../escape"}, {"a", "a"}, {"a/b", "a"}} {
		call := newCall()
		for _, name := range names {
			call.Files = append(call.Files, runtime.File{Name: name})
		}
		if _, err := play(t, call, Options{InputDir: dir}, false, exited, done); !errors.Is(err, runtime.ErrInvalidInput) {
			t.Errorf("%q: error = %v", names, err)
		}
	}
	call := newCall()
	call.Files = []runtime.File{{Name: "a/b", Data: []byte("content")}}
	_, err := play(t, call, Options{InputDir: dir}, false, exited, done)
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
	var fetch bytes.Buffer
	_ = channel.WriteJSON(&fetch, channel.FetchRequest{Method: "GET", URL: "https://example.test/"})
	const id = "\x03\x00\x00\x00"
	for _, script := range [][][]byte{
		{started, stdoutFrame("out"), exited, frame(wire.File, "a/b"), frame(wire.Data, "x"), frame(wire.Warning, "w"), done},
		{started, frame(channel.Proxy, id), frame('d', id+"ping"), frame('c', id+id), frame('e', id), exited, done},
		{frame(channel.Fetch, id), frame('d', id+fetch.String()), frame(channel.Exited, `{"Reply":true}`), frame(wire.Text, "t"), done},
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
		result, err := play(t, call, Options{}, true, script)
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
