package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon/cordon/escalate/internal/fault"
	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// The agent kills the tool at its deadline. These bound an agent that does not, and are wide enough
// for an emulated guest on a busy host.
var (
	// grace is the time to report a tool's end.
	grace = 15 * time.Second
	// startTime is the time to start a tool.
	startTime = time.Minute
)

const (
	// transferTime is added for each byte of a file, and compileTime for each byte of a module.
	transferTime = time.Second / (1 << 20)
	compileTime  = 2 * time.Minute / (1 << 20)
)

var errDeadline = errors.New("the host's deadline passed")

// run is the state of one call. The goroutine of Run owns all that has no lock or atomic type.
type run struct {
	*Session
	call    *runtime.Job
	mux     *channel.Mux
	decoder *wire.Decoder
	// sent is closed when the request is out, and frames may follow it.
	sent chan struct{}

	deadline time.Time
	watchdog *time.Timer

	started, ended time.Time
	exit           *channel.Exit
	outputs        names
	outputBytes    int64
	lost           string

	connections atomic.Int32
	serving     sync.WaitGroup
}

// Run executes the call, and closes the Session. It fills all of the Result but Sandbox and Usage.Acquire.
func (s *Session) Run(ctx context.Context, call *runtime.Job) (*runtime.Result, error) {
	defer s.Close()
	request, err := s.newRequest(ctx, call)
	if err != nil {
		return nil, err
	}
	inner, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(inner, func() { _ = s.Close() })

	r := &run{Session: s, call: call, decoder: newDecoder(call), sent: make(chan struct{}), outputs: names{}}
	r.mux = channel.NewMux(afterRequest{r})
	r.watchdog = time.AfterFunc(time.Hour, func() { cancel(errDeadline) })
	defer r.watchdog.Stop()
	r.setDeadline(time.Now().Add(startAllowance(request)))

	stdin, stdoutStream, stderrStream := r.mux.Standard()
	var stream io.Writer
	if call.Module == nil {
		stream = call.Stdout
	}
	stdout := collect(stdoutStream, stream, call.Limits.Output, cancel)
	stderr := collect(stderrStream, nil, call.Limits.Output, cancel)
	go func() {
		// A write fails only when the sandbox is gone, which the reader reports.
		_ = sendRequest(s.conn, request)
		close(r.sent)
		if request.Command != nil && request.Command.Stdin {
			feed(stdin, call)
		}
	}()

	err = r.readFrames(inner)
	_ = s.Close()
	r.mux.Shutdown()
	stdout.wait(inner)
	stderr.wait(inner)
	stopped := context.Cause(inner)
	cancel(nil)
	r.serving.Wait()

	if ctx.Err() != nil {
		return nil, fmt.Errorf("%s was stopped: %w", call.Tool, ctx.Err())
	}
	if err := r.settle(err, stopped); err != nil {
		return nil, err
	}
	return r.result(stdout, stderr)
}

func startAllowance(request *channel.Request) time.Duration {
	allowance := startTime
	for _, blob := range blobs(request) {
		allowance += time.Duration(len(blob)) * transferTime
	}
	for _, blob := range request.Module.Blobs() {
		allowance += time.Duration(len(*blob)) * compileTime
	}
	return min(allowance, 30*time.Minute)
}

// newDecoder leaves room for the frames' own bytes: the limits are on what the tool made.
func newDecoder(call *runtime.Job) *wire.Decoder {
	decoder := runtime.NewDecoder(call)
	// A WASI command's files are bound by the disk, as a Command's are.
	if files := int64(call.Limits.Disk) + int64(call.Limits.Files)*2*wire.MaxName; call.Module == nil || files > decoder.MaxBytes {
		decoder.MaxBytes = files
	}
	decoder.MaxBytes += decoder.MaxBytes/1024 + 2*wire.MaxWarnings*wire.MaxField
	return decoder
}

// afterRequest keeps frames from cutting into the request.
type afterRequest struct{ *run }

func (w afterRequest) Write(p []byte) (int, error) {
	<-w.sent
	return w.conn.Write(p)
}

func (r *run) setDeadline(deadline time.Time) {
	r.deadline = deadline
	r.watchdog.Reset(time.Until(deadline))
}

// readFrames returns nil after the agent's last frame.
func (r *run) readFrames(ctx context.Context) error {
	<-r.stirred
	for frames := wire.NewReader(r.source); ; {
		kind, payload, err := frames.Next()
		switch {
		case errors.Is(err, wire.ErrMalformed):
			return err
		case err != nil || ctx.Err() != nil:
			return ErrLost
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
		r.setDeadline(r.started.Add(r.call.Limits.Timeout + grace))
	case kind == channel.Exited && running:
		r.exit, r.ended = &channel.Exit{}, time.Now()
		if err := json.Unmarshal(payload, r.exit); err != nil {
			return fmt.Errorf("%w: the exit report is not JSON", wire.ErrMalformed)
		}
	case kind == channel.Lost && !running && r.lost == "" && len(payload) > 0:
		r.lost = strings.ToValidUTF8(string(payload[:min(len(payload), wire.MaxField)]), "\uFFFD")
	case (kind == channel.Proxy || kind == channel.Fetch) && r.call.Network != nil:
		return r.accept(ctx, kind, payload)
	case kind == wire.Progress && r.call.Module != nil:
		return r.decoder.Add(kind, payload)
	case kind >= 'A' && kind <= 'Z' && kind != wire.Failure && !running:
		return r.addToReply(kind, payload)
	default:
		return r.mux.Deliver(kind, payload)
	}
	return nil
}

func (r *run) addToReply(kind wire.Kind, payload []byte) error {
	if r.call.Module == nil && kind != wire.File && kind != wire.Data && kind != wire.Warning {
		return fmt.Errorf("%w: a command sent a frame of kind %q", wire.ErrMalformed, kind)
	}
	if err := r.decoder.Add(kind, payload); err != nil {
		return err
	}
	r.setDeadline(r.deadline.Add(time.Duration(len(payload)) * transferTime))
	if r.call.Module != nil {
		return nil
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
		return stopped
	case stopped != nil && r.started.IsZero():
		return runtime.Errorf(runtime.ErrToolFailed, "the sandbox did not start %s in time: try again, or run `cordon doctor`", call.Tool)
	case stopped != nil:
		if call.Module != nil {
			return runtime.TimeoutError(call)
		}
		r.abandon(channel.Exit{TimedOut: true})
	case errors.Is(err, ErrLost) && r.outOfMemory():
		if call.Module != nil {
			return runtime.MemoryError(call)
		}
		r.abandon(channel.Exit{OutOfMemory: true})
	case errors.Is(err, ErrLost):
		return runtime.Errorf(runtime.ErrToolFailed, "the sandbox ended while %s was running: try again, or run `cordon doctor`", call.Tool).Because(ErrLost)
	case errors.Is(err, wire.ErrMalformed):
		return runtime.Errorf(runtime.ErrToolFailed, "the sandbox of %s broke the protocol, and was destroyed: %w", call.Tool, err)
	case err != nil:
		return runtime.DecodeError(call, err)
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
	r.exit, r.ended = &exit, time.Now()
	r.decoder.Reply = wire.Reply{Warnings: []string{"the whole sandbox was killed, so any output files are lost"}}
}

func (r *run) outOfMemory() bool { return r.options.OutOfMemory != nil && r.options.OutOfMemory() }

func (r *run) result(stdout, stderr *output) (*runtime.Result, error) {
	result, err := runtime.ReplyResult(&r.decoder.Reply)
	if err != nil {
		return nil, err
	}
	if r.call.Module == nil || !r.exit.Reply {
		result.Reply = nil
	}
	var cutOut, cutErr bool
	result.Stdout, cutOut = stdout.take()
	result.Stderr, cutErr = stderr.take()
	result.Truncated = cutOut || cutErr || r.exit.Truncated
	result.ExitCode, result.Lost = r.exit.Code, r.lost
	if r.exit.TimedOut {
		result.Killed = runtime.KilledTimeout
	} else if r.exit.OutOfMemory {
		result.Killed = runtime.KilledMemory
	}
	result.Usage.PeakMemory = max(r.exit.PeakMemory, 0)
	if !r.started.IsZero() {
		result.Usage.Run = r.ended.Sub(r.started)
	}
	result.Usage.Teardown = time.Since(r.ended)
	return result, nil
}
