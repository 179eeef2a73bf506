package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
)

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, options Options) *Log {
	log := New(options)
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func fill(t testing.TB, log *Log, n int) {
	for i := range n {
		must(t, log.Append(Record{Type: TypeCall, Time: time.Now(), Tool: fmt.Sprint("tool", i)}))
	}
}

func records(t testing.TB, dir string) (all []Record) {
	must(t, NewReader(dir).Read(func(line Line) error { all = append(all, line.Record); return line.Err }))
	return all
}

func verified(t testing.TB, dir string) Summary {
	t.Helper()
	summary, err := Verify(dir, Head{})
	must(t, err)
	return summary
}

func TestACallsLineHasDigestsAndNoContent(t *testing.T) {
	dir := t.TempDir()
	log := open(t, Options{Dir: dir})
	big := bytes.Repeat([]byte("private "), 20_000)
	job := &runtime.Job{Files: []runtime.File{{Name: "private.pdf", Data: big}}, Stdin: &runtime.File{Data: []byte("private")}, Call: runtime.Call{
		ID: "c1", Tool: "parse", Caller: runtime.Caller{Principal: "ana", Conversation: "talk"}, Inputs: []runtime.Input{{Size: runtime.Size(len(big))}},
		Args: json.RawMessage(`{"password":"private","select":"1"}`), Command: &runtime.Command{Source: "private"},
	}}
	for _, end := range []runtime.Outcome{
		{Report: runtime.Report{Tier: runtime.Wasm, Reason: "cheapest", DurationMS: 3}, Result: &runtime.Result{Stdout: big, Usage: runtime.Usage{Run: time.Millisecond}}},
		{Report: runtime.Report{Tier: runtime.GVisor, EscalatedFrom: runtime.Wasm, Reason: "private"}, Err: runtime.Errorf(runtime.ErrInvalidInput, "private")},
	} {
		_, start, finish := log.Begin(context.Background(), &job.Call)
		must(t, start(job))
		finish(end)
	}
	raw, _ := os.ReadFile(segmentPath(dir, 1))
	for _, want := range []string{
		`{"v":1,"seq":1,`, `"call":"c1","tool":"parse","origin":"external","principal":"ana","conversation":"talk"`, `"tier":"wasm","reason":"cheapest","outcome":"ok","duration_ms":3,"run_ms":1`,
		`"outcome":"invalid_input"`, `"escalated_from":"wasm"`, `"kind":"code"`, `"kind":"stdin"`,
		fmt.Sprintf("%x", sha256.Sum256(big)), fmt.Sprintf("%x", sha256.Sum256([]byte(`{"select":"1"}`))),
	} {
		if !bytes.Contains(raw, []byte(want)) || bytes.Contains(raw, []byte("private")) {
			t.Fatalf("want %s and no content in %s", want, raw)
		}
	}
}

func TestAnyEditIsFoundWithAnAnchor(t *testing.T) {
	dir := t.TempDir()
	fill(t, open(t, Options{Dir: dir}), 6)
	anchor := verified(t, dir).Head
	original, _ := os.ReadFile(segmentPath(dir, 1))
	rapid.Check(t, func(t *rapid.T) {
		lines := slices.Collect(bytes.Lines(bytes.Clone(original)))
		i, needsAnchor := rapid.IntRange(0, len(lines)-1).Draw(t, "line"), false
		switch rapid.IntRange(0, 4).Draw(t, "edit") {
		case 0:
			lines[i][rapid.IntRange(0, len(lines[i])-2).Draw(t, "at")] ^= rapid.ByteMin(1).Draw(t, "bits")
		case 1:
			i = max(i, 1) // Losing the oldest lines looks like rotation.
			needsAnchor, lines = i == len(lines)-1, slices.Delete(lines, i, i+1)
		case 2:
			lines = slices.Insert(lines, i, lines[i])
		case 3:
			j := (i + 1) % len(lines)
			lines[i], lines[j] = lines[j], lines[i]
		case 4:
			needsAnchor = true
			for head := origin; head.Seq < anchor.Seq; {
				at := head.Seq
				lines[at], head = chain(nil, []byte(`{"type":"call"}`), head)
			}
		}
		must(t, os.WriteFile(segmentPath(dir, 1), bytes.Join(lines, nil), 0o600))
		_, alone := Verify(dir, Head{})
		if _, err := Verify(dir, anchor); err == nil || (alone == nil) != needsAnchor {
			t.Fatalf("with the anchor: %v; without: %v", err, alone)
		}
	})
}

func TestRotation(t *testing.T) {
	dir := t.TempDir()
	small, large := open(t, Options{Dir: dir, MaxSize: 1000, MaxFiles: 3}), open(t, Options{Dir: dir})
	reader, followed := NewReader(dir), uint64(0)
	for range 30 {
		fill(t, small, 1)
		fill(t, large, 1)
		must(t, reader.Read(func(line Line) error {
			if followed++; line.Seq != followed {
				t.Fatalf("followed line %d as %d", line.Seq, followed)
			}
			return nil
		}))
	}
	kept, _ := segments(dir)
	if summary := verified(t, dir); len(kept) != 3 || summary.First == 1 || summary.Head.Seq != 60 || followed != 60 {
		t.Fatal(kept, summary, followed)
	}
	must(t, os.Remove(segmentPath(dir, kept[1])))
	if _, err := Verify(dir, Head{}); err == nil {
		t.Error("a missing segment went unnoticed")
	}
}

func TestACrashAtAnyByte(t *testing.T) {
	dir := t.TempDir()
	fill(t, open(t, Options{Dir: dir, MaxSize: 1}), 2)
	second, _ := os.ReadFile(segmentPath(dir, 2))
	for size := range len(second) {
		must(t, os.WriteFile(segmentPath(dir, 2), second[:size], 0o600))
		verified(t, dir)
		log := New(Options{Dir: dir})
		fill(t, log, 1)
		must(t, log.Close())
		if got, torn := verified(t, dir), min(size, 1); got.Lost != torn || got.Lines != 2+torn {
			t.Fatalf("cut at %d: %+v", size, got)
		}
	}
}

func TestWritingGoesOnAfterDamageOrDeletion(t *testing.T) {
	dir := t.TempDir()
	log := open(t, Options{Dir: dir})
	fill(t, log, 2)
	_, err := log.tail.file.WriteString(strings.Repeat("junk", 5000) + "\n")
	must(t, err)
	fill(t, log, 1)
	if _, err := Verify(dir, Head{}); log.tail.head.Seq != 3 || !strings.Contains(fmt.Sprint(err), "audit-000001.jsonl:3") {
		t.Fatal(log.tail.head, err)
	}
	if os.RemoveAll(dir) == nil { // Windows does not delete open files.
		fill(t, log, 1)
		if got := verified(t, dir); got.Lines != 1 {
			t.Fatal(got)
		}
	}
}

func TestAFullDisk(t *testing.T) {
	for _, required := range []bool{false, true} {
		dir := t.TempDir()
		log := open(t, Options{Dir: dir, Required: required})
		fill(t, log, 1)
		log.write = func(file *os.File, data []byte) (int, error) {
			n, _ := file.Write(data[:len(data)/2])
			return n, syscall.ENOSPC
		}
		for range 3 {
			if err := log.Append(Record{Type: TypeCall}); !errors.Is(err, syscall.ENOSPC) {
				t.Fatal(err)
			}
		}
		_, start, _ := log.Begin(context.Background(), &runtime.Call{})
		if err := start(&runtime.Job{}); errors.Is(err, runtime.ErrDenied) != required {
			t.Fatalf("required is %t: %v", required, err)
		}
		log.write = (*os.File).Write
		must(t, log.Check())
		fill(t, log, 1)
		if got := verified(t, dir); got.Lines != 3 || got.Lost != 3 || records(t, dir)[1].Type != TypeGap {
			t.Fatalf("%+v", got)
		}
	}
}

// TestMain lets the test binary act as another process that writes to a log.
func TestMain(m *testing.M) {
	dir := os.Getenv("AUDIT_TEST_WRITER")
	if dir == "" {
		os.Exit(m.Run())
	}
	log := New(Options{Dir: dir, MaxSize: 20_000, MaxFiles: 1000})
	var writers sync.WaitGroup
	for range 3 {
		writers.Go(func() {
			for range 200 {
				_ = log.Append(Record{Type: TypeCall})
			}
		})
	}
	writers.Wait()
}

func TestSeveralProcessesOneOfThemKilled(t *testing.T) {
	dir := t.TempDir()
	var writers []*exec.Cmd
	for range 3 {
		writer := exec.Command(os.Args[0])
		writer.Env = append(os.Environ(), "AUDIT_TEST_WRITER="+dir)
		must(t, writer.Start())
		writers = append(writers, writer)
	}
	victim := writers[0].Process
	for deadline := time.Now().Add(time.Minute); !slices.ContainsFunc(records(t, dir), func(r Record) bool { return r.PID == victim.Pid }); {
		if time.Now().After(deadline) {
			t.Fatal("the first writer wrote nothing")
		}
	}
	_ = victim.Kill()
	for _, writer := range writers {
		_ = writer.Wait()
	}
	verified(t, dir)
	counts := map[int]int{}
	for _, record := range records(t, dir) {
		if record.Type == TypeCall {
			counts[record.PID]++
		}
	}
	if counts[writers[1].Process.Pid] != 600 || counts[writers[2].Process.Pid] != 600 {
		t.Fatal(counts)
	}
}

func TestFilter(t *testing.T) {
	now := time.Now()
	record := Record{Time: now, Type: TypeRequest, Call: "abcdef", Tool: "t", Host: "https://api.test", Grants: []string{"g"}, Outcome: "refused", Inputs: []Input{{SHA256: "00ff11"}}}
	if !(Filter{Type: TypeRequest, Call: "abc", Tool: "t", Host: "api.test", Grant: "g", Outcome: "refused", Digest: "sha256:00FF", Since: now, Until: now.Add(1)}).Match(record) {
		t.Error("the record does not match its own fields")
	}
	for _, f := range []Filter{{Type: TypeCall}, {Call: "bc"}, {Tool: "u"}, {Tier: "wasm"}, {Origin: "code"}, {Host: "web"}, {Grant: "h"}, {Outcome: "ok"}, {Digest: "ff"}, {Since: now.Add(1)}, {Until: now}} {
		if f.Match(record) {
			t.Errorf("%+v matches", f)
		}
	}
}

// FuzzRecovery checks that a line can be appended, and read back, whatever a segment holds.
func FuzzRecovery(f *testing.F) {
	line, _ := chain(nil, []byte(`{"type":"call"}`), origin)
	f.Add(append(line, "\n\x00{"...))
	f.Fuzz(func(t *testing.T, content []byte) {
		dir := t.TempDir()
		must(t, os.WriteFile(segmentPath(dir, 1), content, 0o600))
		fill(t, open(t, Options{Dir: dir}), 1)
		_, _ = Verify(dir, Head{})
		var last string
		must(t, NewReader(dir).Read(func(line Line) error { last = fmt.Sprint(line.Tool, intact(line.Raw)); return nil }))
		if last != "tool0true" {
			t.Fatal(last)
		}
	})
}

func BenchmarkCall(b *testing.B) {
	log := open(b, Options{Dir: b.TempDir()})
	job := &runtime.Job{Call: runtime.Call{ID: runtime.NewID(), Tool: "parse_document", Args: json.RawMessage("{}")}, Files: []runtime.File{{Data: make([]byte, 2000)}}}
	for b.Loop() {
		_, start, end := log.Begin(context.Background(), &job.Call)
		_ = start(job)
		end(runtime.Outcome{Result: &runtime.Result{}})
	}
}

func TestRequestLinesShareWritesAndAllArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, writes, full := t.TempDir(), 0, false
		log := New(Options{Dir: dir})
		log.write = func(file *os.File, data []byte) (int, error) {
			if writes++; full {
				return 0, syscall.ENOSPC
			}
			return file.Write(data)
		}
		expect := func(requests int, then func(), lines, lost, wantWrites int) {
			t.Helper()
			for range requests {
				log.Request(broker.Event{})
			}
			then()
			if s, err := Verify(dir, Head{}); err != nil || s.Lines != lines || s.Lost != lost || writes != wantWrites {
				t.Errorf("%+v after %d writes: %v", s, writes, err)
			}
		}
		pause := func() { time.Sleep(batchDelay); synctest.Wait() }
		expect(batchLines+2, pause, batchLines+2, 0, 2)
		expect(2, func() { _ = log.Append(Record{Type: TypeCall}) }, batchLines+5, 0, 3)
		full = true
		expect(3, pause, batchLines+5, 0, 4)
		full = false
		expect(1, func() { _ = log.Close() }, batchLines+7, 3, 5)
		log.options.Sync = true
		expect(1, func() {}, batchLines+8, 3, 6)
		_ = log.Close()
	})
}
