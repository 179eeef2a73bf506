package audit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/internal/outcome"
)

const (
	// maxInputs bounds the files of one line. The rest share a digest.
	maxInputs = 1000
	// digestInline is the size above which inputs are hashed beside the call, and not before it.
	digestInline = 64 << 10
)

// Begin implements [runtime.Observer]. The files of a call that was never admitted have no digests, since
// nobody has read them.
func (l *Log) Begin(ctx context.Context, call *runtime.Call) (context.Context, func(*runtime.Job) error, func(runtime.Outcome)) {
	record := Record{
		Time: time.Now(), Call: call.ID, Tool: call.Tool, Origin: call.Origin().String(),
		Principal: call.Caller.Principal, Conversation: call.Caller.Conversation, Session: call.Session, Question: call.Question,
	}
	var job *runtime.Job
	digests := make(chan []Input, 1)
	start := func(admitted *runtime.Job) error {
		var size runtime.Size
		for _, input := range call.Inputs {
			size += input.Size
		}
		if job = admitted; size > digestInline && !l.options.Required {
			go func() { digests <- inputs(call, admitted) }()
			return nil
		}
		record.Inputs = inputs(call, job)
		if digests <- record.Inputs; l.options.Required {
			return l.admit(record)
		}
		return nil
	}
	return ctx, start, func(end runtime.Outcome) {
		if job == nil {
			digests <- inputs(call, nil)
		} else if session, ok := job.Network.(*broker.Session); ok {
			record.Grants = session.GrantsUsed()
		}
		record.Inputs = <-digests
		_ = l.Append(record.ended(call, end)) // The call has run, and Append accounts for the loss.
	}
}

func (r Record) ended(call *runtime.Call, end runtime.Outcome) Record {
	report := end.Report
	r.Type, r.Module, r.Origin, r.Outcome, r.Reason = TypeCall, call.Digest, report.Origin.String(), outcome.Name(call, end), outcome.Reason(end)
	r.Tier, r.Backend, r.EscalatedFrom, r.DurationMS = report.Tier.String(), report.Backend, report.EscalatedFrom.String(), report.DurationMS
	if call.Command != nil {
		r.Image = call.Command.Image
	}
	if result := end.Result; result != nil {
		r.ExitCode, r.Killed = result.ExitCode, string(result.Killed)
		r.AcquireMS = runtime.Milliseconds(result.Usage.Acquire)
		r.RunMS = runtime.Milliseconds(result.Usage.Run)
		r.TeardownMS = runtime.Milliseconds(result.Usage.Teardown)
	}
	return r
}

// inputs describes what a call reads. job is nil unless it was admitted.
func inputs(call *runtime.Call, job *runtime.Job) (all []Input) {
	add := func(kind, origin string, data []byte) {
		sum := sha256.Sum256(data)
		all = append(all, Input{Kind: kind, Origin: origin, Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:])})
	}
	if job == nil {
		for _, input := range call.Inputs[:min(len(call.Inputs), maxInputs)] {
			all = append(all, Input{Kind: string(input.Kind), Origin: input.Origin.String(), Size: int64(input.Size)})
		}
		job = &runtime.Job{}
	}
	for _, file := range job.Files {
		add("file", file.Origin.String(), file.Data)
	}
	if len(all) > maxInputs {
		var digests []byte
		for _, rest := range all[maxInputs:] {
			digests = append(digests, rest.SHA256...)
		}
		all = all[:maxInputs]
		add("more files", "", digests)
	}
	if len(call.Args) > 0 {
		add("arguments", "", withoutPassword(call.Args))
	}
	command := cmp.Or(call.Command, &runtime.Command{})
	for _, argv := range [][]string{call.WASI.Argv, command.Argv} {
		if len(argv) > 0 {
			add("arguments", "", []byte(strings.Join(argv, "\x00")))
		}
	}
	if command.Source != "" {
		add("code", "", []byte(command.Source))
	}
	// A stream, such as a wrapped server's, has no digest.
	if job.Stdin != nil {
		add("stdin", "", job.Stdin.Data)
	}
	for _, mount := range job.Mounts {
		all = append(all, Input{Kind: "folder", Origin: mount.Origin.String(), Path: mount.Source})
	}
	return all
}

// withoutPassword drops a document's password, which a digest would let anyone guess offline.
func withoutPassword(args json.RawMessage) []byte {
	var fields map[string]json.RawMessage
	if !bytes.Contains(args, []byte(`"password"`)) || json.Unmarshal(args, &fields) != nil {
		return args
	}
	delete(fields, "password")
	rest, _ := json.Marshal(fields) // It was just decoded.
	return rest
}

// Admit is for [broker.Options.Admit]. It refuses a request that a required log cannot record.
func (l *Log) Admit(event broker.Event) error {
	if !l.options.Required {
		return nil
	}
	return l.admit(requestRecord(event))
}

// Request implements [broker.Observer].
func (l *Log) Request(event broker.Event) { l.appendSoon(requestRecord(event)) }

// Question is for [approval.Options.Record].
func (l *Log) Question(event approval.Event) {
	record := Record{
		Type: TypeQuestion, Time: time.Now(), Question: event.ID, Call: event.CallID, Tool: event.Tool,
		Principal: event.Caller.Principal, Conversation: event.Caller.Conversation,
		Method: event.Method, Host: event.Host, Path: event.Path, Secret: event.Secret, Reason: event.Reason,
	}
	if event.Answer != "" {
		record.Type, record.Outcome, record.Reason = TypeAnswer, string(event.Answer), ""
	}
	_ = l.Append(record) // Append accounts for a loss, and a required log then refuses the action.
}

func requestRecord(event broker.Event) Record {
	record := Record{
		Type: TypeRequest, Time: event.Start, Call: event.CallID, Tool: event.Tool, Origin: event.Origin.String(),
		Principal: event.Caller.Principal, Conversation: event.Caller.Conversation,
		Method: event.Method, Host: event.Host, Path: event.Path, Status: event.Status, Sent: event.Sent, Received: event.Received,
		Question: event.Question, Secret: event.Secret, Reason: event.Reason, Outcome: string(event.Outcome), DurationMS: runtime.Milliseconds(event.Duration),
	}
	if event.Grant != "" {
		record.Grants = []string{event.Grant}
	}
	return record
}
