package wasm

import (
	"errors"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/guard"
	"github.com/cordon/cordon/wasm/internal/wasi"
)

// Trap is the cause of the error of a module that crashed. All its text is untrusted.
type Trap struct {
	// Reason is what went wrong, such as "integer divide by zero".
	Reason string
	// Stack names the innermost functions, innermost first. Without a name section they are numbered.
	Stack []string
	// Stderr is the start of what the module wrote there, where Go and Rust explain a panic.
	Stderr string
}

func (t *Trap) Error() string {
	const frames = 3
	if len(t.Stack) == 0 {
		return t.Reason
	}
	return t.Reason + ", in " + strings.Join(t.Stack[:min(len(t.Stack), frames)], " < ")
}

// Unwrap gives the cause that still shows when the module ran on a higher tier.
func (*Trap) Unwrap() error { return runtime.ErrCrashed }

// explain turns wazero's error into the call's.
func (e *execution) explain(err error) error {
	if halted, ok := errors.AsType[halt](err); ok {
		return halted.error
	}
	if e.starved {
		return runtime.MemoryError(e.call)
	}
	stderr := e.system.Stderr.Bytes
	trap := newTrap(err, strings.ToValidUTF8(string(stderr[:min(len(stderr), maxLog)]), "\uFFFD"))
	if trap.Reason == "stack overflow" || trap.Reason == "fatal error: stack overflow" {
		return runtime.Errorf(runtime.ErrLimitExceeded,
			"%s ran out of stack (the limit is fixed, at about 80 MiB): the input is nested too deeply, or the tool recurses without end", e.call.Tool).Because(trap)
	}
	return runtime.Errorf(runtime.ErrToolFailed, "%s crashed: %w", e.call.Tool, trap)
}

// newTrap reads wazero's message, which is the only form in which it gives the stack.
func newTrap(err error, stderr string) *Trap {
	reason, trace, _ := strings.Cut(err.Error(), "\nwasm stack trace:\n")
	trace, _, _ = strings.Cut(trace, "\n\n") // What follows is the host's own stack.
	trap := &Trap{Reason: strings.TrimSuffix(strings.TrimPrefix(reason, "wasm error: "), " (recovered by wazero)"), Stderr: stderr}
	for i, line := range strings.Split(trace, "\n") {
		name := strings.TrimPrefix(withoutArguments(line), ".")
		if i == 0 && name == guard.Dispatch {
			trap.Reason = "invalid indirect call"
		}
		if name != "" && !strings.HasPrefix(name, guard.Prefix) {
			trap.Stack = append(trap.Stack, name)
		}
	}
	if _, exited := errors.AsType[wasi.Exit](err); exited || trap.Reason == "unreachable" {
		trap.readPanic()
	}
	return trap
}

// readPanic takes the reason from a panic's report, and Go's own stack, which is the fuller.
func (t *Trap) readPanic() {
	lines := strings.Split(t.Stderr, "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			t.Reason = clip(line)
			break
		}
		if strings.HasPrefix(line, "thread '") && strings.Contains(line, " panicked at ") && i+1 < len(lines) {
			t.Reason = clip(line + " " + lines[i+1])
			return
		}
	}
	first := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "goroutine ") })
	if first < 0 {
		return
	}
	t.Stack = nil
	for _, line := range lines[first+1:] {
		if line == "" {
			break
		}
		if name := withoutArguments(line); line[0] != '\t' && name != "" {
			t.Stack = append(t.Stack, name)
		}
	}
}

func withoutArguments(frame string) string {
	return clip(strings.TrimSpace(frame[:max(strings.LastIndexByte(frame, '('), 0)]))
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), 300)], "") }
