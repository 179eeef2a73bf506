package lease

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/cordon/cordon/escalate/internal/fault"
	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

var (
	errDeadline = errors.New("the host's deadline passed")
	errLost     = errors.New("the sandbox was lost")
)

// run is the state of one execution, which its goroutine owns.
type run struct {
	*lease
	call    *runtime.Job
	decoder *wire.Decoder
	serving sync.WaitGroup
	// kills counts the processes that were killed for memory before the execution.
	kills int64

	timing

	started, ended time.Time
	exit           *channel.Exit
	// streams hold the output, and echoed how much of each the job's Echo has had.
	streams     [2][]byte
	echoed      [2]int
	destroyed   bool
	truncated   bool
	outputs     names
	outputBytes int64
	lost        string
}

// run ends the lease unless the agent has seen the execution through.
func (l *lease) run(ctx context.Context, call *runtime.Job) (*runtime.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	request, err := l.newRequest(ctx, call)
	if err != nil {
		return nil, err
	}
	r := &run{lease: l, call: call, decoder: newDecoder(call), outputs: names{}}
	if l.used {
		r.kills, l.waited = l.MemoryKills(), 0
	}
	l.used = true
	r.setDeadline(call.Clock.Now().Add(startAllowance(request)))

	err = r.converse(ctx, request)
	r.callOff()
	stopped := context.Cause(l.life)
	if err != nil {
		l.end(err)
	}
	cancel()
	r.serving.Wait()
	if err := r.settle(err, stopped); err != nil {
		return nil, err
	}
	return r.result()
}

// converse sends the request and takes in the answer, streams and all.
func (r *run) converse(ctx context.Context, request *channel.Request) (err error) {
	if command := request.Command; command != nil && (command.Stdin || command.Stdout) {
		stdio, err := r.mux.OpenStream()
		if err != nil {
			return errLost
		}
		defer r.relay(stdio)()
	}
	// A write fails only when the sandbox is gone, which the reader reports.
	_ = sendRequest(r.control, request)
	if r.call.Session != "" {
		defer r.interruptAt(ctx)()
	}
	defer r.stopClock()
	if err = r.readFrames(ctx); err != nil {
		_ = r.conn.Close()
	}
	return err
}

// relay joins a Command's stream to the job's standard input and output, and returns the function
// that waits for the last of the output.
func (r *run) relay(stdio io.ReadWriteCloser) (finish func()) {
	source := r.call.Stream
	if file := r.call.Stdin; file != nil {
		source = bytes.NewReader(file.Data)
	}
	go func() {
		if source != nil {
			// The wrapper makes the copy go in pieces. A source that fails counts as one that ends.
			_, _ = io.Copy(stdio, struct{ io.Reader }{source})
		}
		_ = stdio.Close()
	}()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		if _, err := io.Copy(cmp.Or(r.call.Stdout, io.Discard), stdio); err != nil {
			r.end(runtime.Errorf(runtime.ErrToolFailed, "passing on the output: %w", err))
		}
	}()
	return func() {
		_ = stdio.Close()
		select {
		case <-drained:
		case <-r.life.Done():
			// The caller's sink may be blocked for good.
			select {
			case <-drained:
			case <-time.After(time.Second):
			}
		}
	}
}

// newDecoder leaves room for the frames' own bytes: the limits are on what the tool made.
func newDecoder(call *runtime.Job) *wire.Decoder {
	decoder := runtime.NewDecoder(call)
	// A WASI command's files are bound by the disk, as a Command's are.
	if files := int64(call.Limits.Disk) + int64(call.Limits.Files)*2*wire.MaxName; call.Module == nil || files > decoder.MaxBytes {
		decoder.MaxBytes = files
	}
	decoder.MaxBytes += decoder.MaxBytes/1024 + 2*wire.MaxWarnings*wire.MaxField + channel.MaxValue
	return decoder
}

// readFrames returns nil after the agent's last frame.
func (r *run) readFrames(ctx context.Context) error {
	for frames := wire.NewReader(r.control); ; {
		kind, payload, err := frames.Next()
		switch {
		case errors.Is(err, wire.ErrMalformed):
			return err
		case err != nil || r.life.Err() != nil:
			return cmp.Or(channel.Breach(r.mux), errLost)
		case kind == channel.Done && r.exit != nil:
			return nil
		}
		if err := r.handle(ctx, kind, payload); err != nil {
			return err
		}
	}
}

func (r *run) handle(ctx context.Context, kind wire.Kind, payload []byte) error {
	running := r.exit == nil
	switch {
	case kind == channel.Started && running && r.started.IsZero():
		r.started = time.Now()
		r.startClock()
	case kind == channel.Exited && running:
		r.exit, r.ended = &channel.Exit{}, time.Now()
		if err := json.Unmarshal(payload, r.exit); err != nil {
			return fmt.Errorf("%w: the exit report is not JSON", wire.ErrMalformed)
		}
	case kind == channel.Stdout:
		r.keep(runtime.Stdout, payload)
	case kind == channel.Stderr:
		r.keep(runtime.Stderr, payload)
	case kind == channel.Lost && !running && r.lost == "" && len(payload) > 0:
		r.lost = strings.ToValidUTF8(string(payload[:min(len(payload), wire.MaxField)]), "\uFFFD")
	case kind == channel.Connect && running && r.call.Network != nil:
		return r.connect(ctx)
	case kind == wire.Progress && r.call.Module != nil:
		return r.decoder.Add(kind, payload)
	case kind >= 'A' && kind <= 'Z' && kind != wire.Failure && !running:
		return r.addToReply(kind, payload)
	default:
		return fmt.Errorf("%w: an unexpected frame of kind %q", wire.ErrMalformed, kind)
	}
	return nil
}

// keep adds to an output as much as its limit has room for.
func (r *run) keep(stream runtime.Stream, more []byte) {
	fitting := min(int64(len(more)), int64(r.call.Limits.Output)-int64(len(r.streams[stream])))
	r.truncated = r.truncated || fitting < int64(len(more))
	r.streams[stream] = append(r.streams[stream], more[:fitting]...)
	if r.call.Echo == nil {
		return
	}
	fresh := r.streams[stream][r.echoed[stream]:]
	for at := max(0, len(fresh)-utf8.UTFMax+1); at < len(fresh); at++ {
		if !utf8.FullRune(fresh[at:]) || string(fresh[at:]) == "\r" {
			fresh = fresh[:at]
		}
	}
	if r.echoed[stream] += len(fresh); len(fresh) > 0 {
		r.call.Echo(stream, string(fresh))
	}
}

func (r *run) addToReply(kind wire.Kind, payload []byte) error {
	if r.call.Module == nil && kind != wire.File && kind != wire.Data && kind != wire.Warning && (kind != wire.Value || r.call.Command.Language == "") {
		return fmt.Errorf("%w: a command sent a frame of kind %q", wire.ErrMalformed, kind)
	}
	if err := r.decoder.Add(kind, payload); err != nil {
		return err
	}
	r.setDeadline(r.deadline.Add(time.Duration(len(payload)) * transferTime))
	if r.call.Module != nil {
		return nil
	}
	if len(r.decoder.Reply.Value) > channel.MaxValue {
		return fmt.Errorf("%w: the value is longer than %d bytes", wire.ErrMalformed, channel.MaxValue)
	}
	if kind == wire.File && r.outputs.claim(string(payload)) != nil {
		return fmt.Errorf("%w: the file name %q clashes with another", wire.ErrMalformed, payload)
	}
	if kind == wire.Data {
		if r.outputBytes += int64(len(payload)); r.outputBytes > int64(r.call.Limits.Disk) {
			return fmt.Errorf("%w: the output files are larger than the disk", wire.ErrMalformed)
		}
	}
	return nil
}

// settle returns the call's error, or leaves an exit for its result. err is how the frames ended, and
// stopped why the host cut the call short, if it did.
func (r *run) settle(err, stopped error) error {
	call := r.call
	switch {
	case stopped != nil && !errors.Is(stopped, errDeadline):
		return fmt.Errorf("%s was stopped: %w", call.Tool, stopped)
	case stopped != nil && r.started.IsZero():
		return runtime.Errorf(runtime.ErrToolFailed, "the sandbox did not start %s in time: try again, or run `cordon doctor`", call.Tool)
	case stopped != nil:
		if call.Module != nil {
			return runtime.TimeoutError(call)
		}
		r.abandon(channel.Exit{TimedOut: true})
	case errors.Is(err, errLost) && r.outOfMemory():
		if call.Module != nil {
			return runtime.MemoryError(call)
		}
		r.abandon(channel.Exit{OutOfMemory: true})
	case errors.Is(err, errLost):
		if why := r.WhyLost(); why != nil {
			return runtime.Errorf(runtime.ErrToolFailed, "%w while %s ran, so its sandbox was destroyed: call it again", why, call.Tool)
		}
		return runtime.Errorf(runtime.ErrToolFailed, "the sandbox ended while %s was running: try again, or run `cordon doctor`", call.Tool)
	case errors.Is(err, wire.ErrMalformed):
		return runtime.Errorf(runtime.ErrToolFailed, "the sandbox of %s broke the protocol, and was destroyed: %w", call.Tool, err)
	case err != nil:
		return runtime.DecodeError(call, err)
	case r.exit.Fault != nil && r.timeUp:
		return runtime.TimeoutError(call)
	case r.exit.Fault != nil:
		// The other codes state facts about the host, which a sandbox cannot know.
		allowed := []runtime.ErrorCode{runtime.ErrInvalidInput, runtime.ErrUnsupported, runtime.ErrLimitExceeded, runtime.ErrTimeout}
		if call.Network != nil {
			allowed = append(allowed, runtime.ErrDenied)
		}
		return fault.Error(r.exit.Fault, allowed...)
	case r.exit.Code != 0 && !r.exit.TimedOut && call.Module == nil && r.outOfMemory():
		r.exit.OutOfMemory = true
	}
	return nil
}

// abandon ends a Command whose sandbox is gone. Its output stays, but its files may be incomplete.
func (r *run) abandon(exit channel.Exit) {
	exit.Code = 128 + 9
	r.exit, r.ended, r.destroyed = &exit, time.Now(), true
	r.decoder.Reply = wire.Reply{Warnings: []string{"the whole sandbox was killed, so any output files are lost"}}
}

func (r *run) outOfMemory() bool { return r.MemoryKills() > r.kills }

func (r *run) result() (*runtime.Result, error) {
	result, err := runtime.ReplyResult(&r.decoder.Reply)
	if err != nil {
		return nil, err
	}
	if r.call.Module == nil {
		result.Value = result.Reply.Value
	}
	if r.call.Module == nil || !r.exit.Reply {
		result.Reply = nil
	}
	result.Stdout, result.Stderr, result.Truncated = r.streams[runtime.Stdout], r.streams[runtime.Stderr], r.truncated || r.exit.Truncated
	result.ExitCode, result.Lost, result.Destroyed = r.exit.Code, r.lost, r.destroyed
	if r.exit.TimedOut {
		result.Killed = runtime.KilledTimeout
	} else if r.exit.OutOfMemory {
		result.Killed = runtime.KilledMemory
	}
	result.Sandbox.Backend = r.backend
	result.Usage.Acquire, result.Usage.PeakMemory = r.waited, max(r.exit.PeakMemory, r.PeakMemory(), 0)
	if !r.started.IsZero() {
		result.Usage.Run = max(r.ended.Sub(r.started), min(r.exit.Took, r.call.Limits.Timeout))
	}
	result.Usage.Teardown = time.Since(r.ended)
	return result, nil
}
