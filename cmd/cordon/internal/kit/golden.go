package kit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/roots"
	"github.com/cordon/cordon/wasm"
)

// casesFolder holds NAME.json with a call's arguments, NAME.golden with what it should give, and
// the files that the arguments name.
const casesFolder = "tests"

// Case is one golden case.
type Case struct {
	Name string
	dir  string
}

// Cases returns the cases of a tool's folder. A JSON file that is another case's input is told
// apart by being in a folder below.
func Cases(dir string) ([]Case, error) {
	dir = filepath.Join(dir, casesFolder)
	files, _ := fs.Glob(os.DirFS(dir), "*.json") // The pattern is well formed.
	if len(files) == 0 {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%s has no case: write a call's arguments to NAME.json there, and run with --update", dir)
	}
	cases := make([]Case, len(files))
	for i, file := range files {
		cases[i] = Case{strings.TrimSuffix(file, ".json"), dir}
	}
	return cases, nil
}

// Call returns the case's call. It has no network, whatever the manifest asks for.
func (c Case) Call(tool *Tool, fallback runtime.Limits) (*runtime.Job, error) {
	args, err := os.ReadFile(filepath.Join(c.dir, c.Name+".json"))
	if err != nil {
		return nil, err
	}
	values, err := tool.Arguments.Check(args)
	if err != nil {
		return nil, err
	}
	var module *runtime.Module
	if tool.Binary != nil {
		module = wasm.NewModule(tool.Name, tool.Binary)
	}
	limits := tool.Limits.Runtime().Or(fallback)
	call, err := tool.Job(values, module, func(path string) (runtime.File, error) {
		file, err := os.OpenInRoot(c.dir, path)
		if err != nil {
			return runtime.File{}, runtime.Errorf(runtime.ErrInvalidInput, "%s is not a file under %s", path, casesFolder)
		}
		defer file.Close()
		data, err := roots.ReadAll(file, 0, path, limits.Input)
		return runtime.File{Name: filepath.Base(path), Data: data}, err
	})
	if err == nil {
		call.Limits = limits
	}
	return call, err
}

// Outcome is how a case went.
type Outcome struct {
	// Mismatch is empty for a case that passed.
	Mismatch string
	// Written says that the golden file is new or changed, and Failure what it then expects, if not success.
	Written bool
	Failure string
	Usage   runtime.Usage
	// Trap is set when the module crashed on the Wasm tier.
	Trap *wasm.Trap
	// Log is what a tool printed, which is not part of its result.
	Log string
}

// Check runs the case. With update, what it gives becomes its golden file. None can expect a crash.
func (c Case) Check(ctx context.Context, tool *Tool, dispatcher *runtime.Dispatcher, tier runtime.Tier, update bool) (outcome Outcome, _ error) {
	var result *runtime.Result
	call, err := c.Call(tool, dispatcher.Limits())
	if err == nil {
		call.Tier = tier
		result, err = dispatcher.Run(ctx, call)
	}
	if ctx.Err() != nil || errors.Is(err, runtime.ErrTierUnavailable) || errors.Is(err, runtime.ErrDenied) {
		return outcome, errors.Join(err, ctx.Err())
	}
	if errors.As(err, &outcome.Trap) {
		outcome.Mismatch, outcome.Log = "the tool crashed: "+outcome.Trap.Reason, outcome.Trap.Stderr
		return outcome, nil
	}
	if result != nil {
		if outcome.Usage = result.Usage; result.Reply != nil {
			outcome.Log = string(result.Stdout) + string(result.Stderr)
		}
	}
	failure := describeFailure(result, err)
	if errors.Is(err, runtime.ErrCrashed) {
		outcome.Mismatch = failure
		return outcome, nil
	} else if err == nil && programCrashed(result) {
		outcome.Mismatch, outcome.Log = "the tool crashed, with "+failure, string(result.Stderr)
		return outcome, nil
	}
	got, path := transcript(result, err), filepath.Join(c.dir, c.Name+".golden")
	want, err := os.ReadFile(path)
	if update && (err != nil || !bytes.Equal(got, want)) {
		outcome.Written, outcome.Failure = true, failure
		return outcome, atomicfile.Write(path, got, 0o644)
	}
	if errors.Is(err, fs.ErrNotExist) {
		outcome.Mismatch = fmt.Sprintf("there is no %s.golden: run with --update, and read what that writes", c.Name)
		return outcome, nil
	}
	outcome.Mismatch = firstDifference(string(got), string(want))
	return outcome, err
}

// crashReport matches what Go, Rust and Python print before they turn a crash into an ordinary exit.
var crashReport = regexp.MustCompile(`(?m)^(goroutine \d+ .*\[.*\]:|thread '.* panicked at .*|Traceback \(most recent call last\):)$`)

func programCrashed(result *runtime.Result) bool {
	const illegal, trap, abort, bus, arithmetic, segment = 4, 5, 6, 7, 8, 11 // The signals of Linux.
	return slices.Contains([]int{illegal, trap, abort, bus, arithmetic, segment}, result.ExitCode-128) ||
		result.ExitCode != 0 && crashReport.Match(result.Stderr)
}

// describeFailure is empty for a call that succeeded.
func describeFailure(result *runtime.Result, err error) string {
	switch {
	case err != nil:
		return fmt.Sprintf("%s: %v", runtime.AsError(err).Code, err)
	case result.Killed != "":
		return fmt.Sprintf("a kill (%s)", result.Killed)
	case result.ExitCode != 0:
		return fmt.Sprint("exit code ", result.ExitCode)
	case result.Truncated || result.Lost != "":
		return "lost output"
	}
	return ""
}

// transcript is a call's outcome as a golden file holds it: the text, then a section for all else.
func transcript(result *runtime.Result, err error) []byte {
	var out []byte
	section := func(name, content string) {
		if len(out) > 0 && !bytes.HasSuffix(out, []byte("\n")) {
			out = append(out, '\n')
		}
		out = fmt.Appendf(out, "-- %s --\n%s\n", name, strings.TrimSuffix(content, "\n"))
	}
	if err != nil {
		failure := runtime.AsError(err)
		section("error", fmt.Sprintf("%s: %s", failure.Code, failure.Message))
		return out
	}
	if reply := result.Reply; reply == nil {
		if out = append(out, result.Stdout...); len(result.Stderr) > 0 {
			section("stderr", string(result.Stderr))
		}
		if result.ExitCode != 0 {
			section("exit code", fmt.Sprint(result.ExitCode))
		}
	} else if out = append(out, reply.Text...); len(reply.Value) > 0 {
		section("value", string(reply.Value))
	}
	for _, file := range result.Files {
		section("file", fmt.Sprintf("%s, %d bytes, %s", file.Name, len(file.Data), wasm.Digest(file.Data)))
	}
	for _, warning := range result.Warnings {
		section("warning", warning)
	}
	if result.Truncated {
		section("error", fmt.Sprintf("%s: output beyond limits.output is lost", runtime.ErrLimitExceeded))
	}
	if result.Lost != "" {
		section("error", fmt.Sprintf("%s: %s", runtime.ErrLimitExceeded, result.Lost))
	}
	return out
}

func firstDifference(got, want string) string {
	gotLines, wantLines := strings.SplitAfter(got, "\n"), strings.SplitAfter(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			return fmt.Sprintf("line %d is %.300q, and should be %.300q", i+1, gotLines[i], wantLines[i])
		}
	}
	return "" // Only a last line lacks its line end, so texts of unequal length differ within the shorter.
}
