package sandboxtest

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm"
)

//go:generate wat2wasm --debug-names -o modules/tool.wasm modules/tool.wat
//go:generate wat2wasm --debug-names -o modules/command.wasm modules/command.wat

// These modules are small, so that even an emulated guest compiles them at once.
var (
	//go:embed modules/tool.wasm
	toolBinary []byte
	//go:embed modules/command.wasm
	commandBinary []byte
)

var moduleCases = []contractCase{
	{"InputsPassUnchanged", moduleInputs},
	{"EveryKindOfFrame", moduleFrames},
	{"Failures", moduleFailures},
	{"Trap", moduleTrap},
	{"Malformed", moduleMalformed},
	{"Timeout", moduleTimeout},
	{"StoppedClock", moduleStoppedClock},
	{"Cancellation", moduleCancellation},
	{"Limits", moduleLimits},
	{"NothingOfAnEarlierCall", moduleFresh},
	{"ConcurrentCalls", moduleConcurrent},
	{"Network", moduleNetwork},
	{"WASICommand", moduleCommand},
	{"Precompiled", modulePrecompiled},
}

func (s *suite) moduleCall(module *runtime.Module) *runtime.Job {
	return &runtime.Job{Call: runtime.Call{ID: runtime.NewID(), Tool: "contract", Limits: s.Limits}, Module: module}
}

// tool returns a call of modules/tool.wat with one argument.
func (s *suite) tool(action, value string) *runtime.Job {
	call := s.moduleCall(wasm.NewModule("tool", toolBinary))
	call.Args, _ = json.Marshal(map[string]string{action: value}) // Strings always marshal.
	return call
}

// replay returns a call that emits frames, each written as its kind and then its payload.
func (s *suite) replay(frames ...string) *runtime.Job {
	var stream []byte
	for _, frame := range frames {
		stream = wire.AppendFrame(stream, wire.Kind(frame[0]), []byte(frame[1:]))
	}
	call := s.tool("replay", "")
	call.Files = []runtime.File{{Key: "in", Name: "frames", Data: stream}}
	return call
}

func (s *suite) replyText(call *runtime.Job) string {
	s.Helper()
	result := s.run(call)
	if result.Reply == nil {
		s.Fatal("the result has no reply")
	}
	return string(result.Reply.Text)
}

// moduleFails expects an error that is want, and whose message has the parts.
func (s *suite) moduleFails(call *runtime.Job, want error, parts ...string) {
	s.Helper()
	_, err := s.try(call)
	if !errors.Is(err, want) {
		s.Fatalf("%s: the error is %v, want %v", call.Args, err, want)
	}
	s.contains("the error", err.Error(), parts...)
}

func (s *suite) sameValue(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s = %.2000s, want %.2000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func moduleInputs(s *suite) {
	data := noise(2<<20 + 17)
	call := s.tool("echo", "é \"$(x)\"\n")
	call.Files = []runtime.File{{Key: "other", Name: "other"}, {Key: "in", Name: "deep/é b.bin", Data: data}}
	result := s.run(call)
	s.sameValue("the text", string(result.Reply.Text), "é \"$(x)\"\né b.bin"+string(data))
	if result.Sandbox.Backend == "" || result.Usage.PeakMemory < 4<<20 {
		s.Errorf("the back end is %q, and the peak memory %d", result.Sandbox.Backend, result.Usage.PeakMemory)
	}
}

func moduleFrames(s *suite) {
	call := s.replay("Sheading\x001\x00One", "Tone\xff", "Ainner.txt", "Din", "Dner", "Ttwo", "Npage 2", "Dpicture", "Fdir/out.bin", "D\x00\x01",
		`V{"a":`, "V1}", "Wcareful", "Ititle\x00A title", "P1\x002\x00half")
	var progress []string
	call.Progress = func(done, total int64, message string) {
		progress = append(progress, fmt.Sprint(done, "/", total, " ", message))
	}
	result := s.run(call)
	s.sameValue("the reply", result.Reply, &wire.Reply{
		Text: []byte("one\xfftwo"), Value: []byte(`{"a":1}`), Warnings: []string{"careful"}, Properties: map[string]string{"title": "A title"},
		Sections: []wire.Mark{{Kind: "heading", Number: 1, Title: "One"}},
		Parts: []wire.Part{
			{Kind: wire.Attachment, Name: "inner.txt", Data: []byte("inner"), Offset: 4},
			{Kind: wire.Scan, Name: "page 2", Data: []byte("picture"), Offset: 7},
			{Kind: wire.File, Name: "dir/out.bin", Data: []byte{0, 1}, Offset: 7},
		},
	})
	s.sameValue("the files", result.Files, []runtime.File{{Name: "dir/out.bin", Origin: runtime.External, Data: []byte{0, 1}}})
	s.sameValue("the warnings", result.Warnings, []string{"careful"})
	s.sameValue("the progress", progress, []string{"1/2 half"})
}

func moduleFailures(s *suite) {
	for code, want := range map[string]error{
		wire.CodeInvalidInput: runtime.ErrInvalidInput, wire.CodeNeedsNative: runtime.ErrNeedsNative,
		wire.CodeUnrecognized: runtime.ErrUnrecognized, "denied": runtime.ErrToolFailed,
	} {
		s.moduleFails(s.replay("Tvoid", "E"+code+"\x00the cause"), want, "the cause")
	}
	s.moduleFails(s.replay("F../escape"), runtime.ErrToolFailed, "breaks the tool ABI")
	s.moduleFails(s.replay("x{}"), runtime.ErrToolFailed, "breaks the tool ABI") // One of the agent's own frames.
}

func moduleTrap(s *suite) {
	s.moduleFails(s.tool("divide", ""), runtime.ErrToolFailed, "integer divide by zero, in divide < call")
}

func moduleMalformed(s *suite) {
	s.moduleFails(s.moduleCall(wasm.NewModule("cut", toolBinary[:200])), runtime.ErrInvalidInput, "cut cannot be run", "malformed")
}

func moduleTimeout(s *suite) {
	for _, action := range []string{"spin", "branch", "sleep"} {
		call := s.tool(action, "")
		call.Limits.Timeout = 300 * time.Millisecond
		s.moduleFails(call, runtime.ErrTimeout, "300ms", "limits.timeout")
	}
	s.equal("the next call's text", s.replyText(s.tool("echo", "fine")), "fine")
}

func moduleCancellation(s *suite) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	call := s.replay("P0\x000\x00running")
	call.Args = json.RawMessage(`{"replay": "", "spin": ""}`)
	call.Progress = func(int64, int64, string) { cancel() }
	if _, err := runtime.Once(ctx, s.sandbox, call); !errors.Is(err, context.Canceled) {
		s.Errorf("the error is %v, want %v", err, context.Canceled)
	}
}

func moduleLimits(s *suite) {
	s.moduleFails(s.tool("grow", ""), runtime.ErrOutOfMemory, s.Limits.Memory.String(), "limits.memory")
	s.moduleFails(s.tool("recurse", ""), runtime.ErrLimitExceeded, "ran out of stack")
	s.moduleFails(s.tool("flood", ""), runtime.ErrLimitExceeded, s.Limits.Output.String(), "limits.output")
	s.moduleFails(s.replay(slices.Repeat([]string{"Fname"}, s.Limits.Files+1)...), runtime.ErrLimitExceeded, "limits.files")
}

func moduleFresh(s *suite) {
	first := s.tool("echo", "")
	first.Files = []runtime.File{{Key: "in", Name: "secret", Data: noise(1 << 20)}}
	s.run(first)
	dump := s.replyText(s.tool("dump", ""))
	s.equal("the calls that the instance has served", dump[0], byte(1))
	s.equal("the zeros in its memory", strings.Count(dump, "\x00"), 65<<16)
	if random := s.replyText(s.tool("random", "")); random == s.replyText(s.tool("random", "")) {
		s.Errorf("two calls drew the same random bytes, %x", random)
	}
}

func moduleConcurrent(s *suite) {
	var group sync.WaitGroup
	for i := range 3 {
		group.Go(func() {
			want := fmt.Sprint("call ", i)
			if result, err := runtime.Once(s.Context(), s.sandbox, s.tool("echo", want)); err != nil {
				s.Error(err)
			} else {
				s.equal("the text", string(result.Reply.Text), want)
			}
		})
	}
	group.Wait()
}

func moduleNetwork(s *suite) {
	a := s.newAPI()
	s.contains("without a grant, the answer", s.replyText(s.tool("fetch", "GET "+a.URL)), "no network grant")
	fetch := func(head string) string {
		call := s.tool("fetch", head)
		s.grant(call, a)
		answer := s.replyText(call)
		s.lacksToken(a, answer)
		return answer
	}
	s.contains("the answer", fetch("GET "+a.URL+"\nAccept: text/plain"), "200granted ")
	s.sameValue("the large answer", fetch("GET "+a.URL+"/large"), "200"+string(largeReply))
	s.contains("the refusal", fetch("DELETE "+a.URL), "DELETE")
	s.equal("requests that reached the API", a.requests.Load(), int32(2))
}

func moduleCommand(s *suite) {
	data := noise(1<<20 + 3)
	call := s.moduleCall(wasm.NewModule("copy", commandBinary))
	call.WASI.Argv, call.Stdin = []string{"", "a b", "\xff"}, &runtime.File{Data: data[1:]}
	call.Files = []runtime.File{{Key: "a", Name: "a", Data: data}}
	call.Limits.Output = 1000
	result := s.run(call)
	s.equal("the exit code", result.ExitCode, 3)
	s.equal("stderr", string(result.Stderr), "copy\x00\x00a b\x00\xff\x00")
	s.equal("stdout is the start of stdin", bytes.Equal(result.Stdout, data[1:1001]), true)
	s.equal("truncated", result.Truncated, true)
	s.equal("it has a reply", result.Reply != nil, false)
	s.sameValue("the files", result.Files, []runtime.File{{Name: "b", Origin: runtime.External, Data: data}})
}

// modulePrecompiled brings the host's native code along, whole and damaged. A test binary does not
// know its wazero's version, so a guest compiles again even from whole code: the built-in parsers are
// too large for that, and the tests of the cordon binary run them in each tier.
func modulePrecompiled(s *suite) {
	host := wasm.New(wasm.Options{CacheDir: s.TempDir() + "/cache"})
	defer host.Close()
	call := s.tool("echo", "the same")
	call.Module = host.Precompiled(call.Module)
	want, err := runtime.Once(s.Context(), host, call)
	if err != nil {
		s.Fatal(err)
	}
	s.equal("the host's text", string(want.Reply.Text), "the same")
	s.sameValue("the reply", s.run(call).Reply, want.Reply)
	call.Module.Compiled = func(context.Context) ([]byte, error) { return noise(4096), nil }
	s.sameValue("the reply after damaged code", s.run(call).Reply, want.Reply)
}
