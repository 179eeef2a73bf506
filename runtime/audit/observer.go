package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/internal/outcome"
)

const (
	// maxInputs bounds the files of one line. The rest share a digest.
	maxInputs = 1000
	// digestInline is the size above which inputs are hashed beside the call, and not before it.
	digestInline = 64 << 10
)

// Begin implements [runtime.Observer].
func (l *Log) Begin(ctx context.Context, call *runtime.Call) (context.Context, func(runtime.Outcome), error) {
	start, size := time.Now(), 0
	for _, file := range call.Files {
		size += len(file.Data)
	}
	digests := make(chan []Input, 1)
	switch {
	case l.options.Required:
		record := Record{Time: start, Call: call.ID, Tool: call.Tool, Origin: call.Origin().String(), Inputs: inputs(call)}
		if err := l.admit(record); err != nil {
			return ctx, nil, err
		}
		digests <- record.Inputs
	case size <= digestInline:
		digests <- inputs(call)
	default:
		go func() { digests <- inputs(call) }()
	}
	return ctx, func(end runtime.Outcome) {
		record := callRecord(call, end)
		record.Time, record.Inputs = start, <-digests
		_ = l.Append(record) // The call has run, and Append accounts for the loss.
	}, nil
}

func callRecord(call *runtime.Call, end runtime.Outcome) Record {
	report := end.Report
	record := Record{
		Type: TypeCall, Call: call.ID, Tool: call.Tool, Origin: report.Origin.String(), Outcome: outcome.Name(end),
		Tier: report.Tier.String(), Backend: report.Backend, Reason: outcome.Reason(end),
		EscalatedFrom: report.EscalatedFrom.String(), DurationMS: report.DurationMS,
	}
	if call.Module != nil {
		record.Module = call.Module.Digest
	}
	if call.Command != nil {
		record.Image = call.Command.Image
	}
	if session, ok := call.Network.(*broker.Session); ok {
		record.Grants = session.GrantsUsed()
	}
	if result := end.Result; result != nil {
		record.ExitCode, record.Killed = result.ExitCode, string(result.Killed)
		record.AcquireMS = runtime.Milliseconds(result.Usage.Acquire)
		record.RunMS = runtime.Milliseconds(result.Usage.Run)
		record.TeardownMS = runtime.Milliseconds(result.Usage.Teardown)
	}
	return record
}

func inputs(call *runtime.Call) []Input {
	var all []Input
	add := func(kind, origin string, data []byte) {
		sum := sha256.Sum256(data)
		all = append(all, Input{Kind: kind, Origin: origin, Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:])})
	}
	for _, file := range call.Files {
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
	if call.Module != nil && len(call.Module.Stdin) > 0 {
		add("stdin", "", call.Module.Stdin)
	}
	if call.Module != nil && len(call.Module.Argv) > 0 {
		add("arguments", "", []byte(strings.Join(call.Module.Argv, "\x00")))
	}
	command := call.Command
	if command == nil {
		return all
	}
	if len(command.Argv) > 0 {
		add("arguments", "", []byte(strings.Join(command.Argv, "\x00")))
	}
	if command.Source != "" {
		add("code", "", []byte(command.Source))
	}
	// A stream, such as a wrapped server's, has no digest.
	if stdin, ok := command.Stdin.(interface {
		io.ReaderAt
		Size() int64
	}); ok {
		if data, err := io.ReadAll(io.NewSectionReader(stdin, 0, stdin.Size())); err == nil {
			add("stdin", "", data)
		}
	}
	for _, mount := range command.Mounts {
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

func requestRecord(event broker.Event) Record {
	record := Record{
		Type: TypeRequest, Time: event.Start, Call: event.CallID, Tool: event.Tool, Origin: event.Origin.String(),
		Method: event.Method, Host: event.Host, Path: event.Path, Status: event.Status, Sent: event.Sent, Received: event.Received,
		Secret: event.Secret, Reason: event.Reason, Outcome: string(event.Outcome), DurationMS: runtime.Milliseconds(event.Duration),
	}
	if event.Grant != "" {
		record.Grants = []string{event.Grant}
	}
	return record
}
