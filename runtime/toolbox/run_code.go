package toolbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/internal/convert"
	"github.com/cordon/cordon/runtime/manifest"
)

const (
	runCodeName  = "run_code"
	defaultImage = "default"
	// codeOutput bounds each of a program's streams.
	codeOutput = 16 * runtime.MiB
	// maxCode is the size of the longest program.
	maxCode = 4 * runtime.MiB
)

func (t *Toolbox) runCode() *Tool {
	timeout := t.options.Settings[runCodeName].Limits.Runtime().Or(t.options.Dispatcher.Limits()).Timeout
	arguments := manifest.Arguments{
		"language": {Type: manifest.String, Required: true, Enum: []any{"python", "sh", "node"}},
		"code":     {Type: manifest.Code, Required: true, Description: "The program's source."},
		"stdin":    {Type: manifest.String, Description: "The program's standard input."},
		"files":    {Type: manifest.File, List: true, Description: "Files to bring in. Each appears read-only as /in/NAME, without its folder."},
		"session": {Type: manifest.String, Description: fmt.Sprintf(
			"%q starts a session, and an earlier result's session continues it. It ends after %s without a call.", newSession, t.sessions.Idle)},
		"end_session": {Type: manifest.Boolean, Description: "End the session after this call. Set it on a task's last call."},
		"timeout_seconds": {
			Type: manifest.Number, Minimum: new(0.001),
			Description: fmt.Sprintf("When to stop the program. The default, and the most, is %g.", timeout.Seconds()),
		},
	}
	var holds string
	var others []string
	names := []any{defaultImage}
	for _, image := range t.options.Images {
		if image.Name == defaultImage {
			holds = " The default image has " + strings.TrimSuffix(image.Holds, ".") + "."
		} else {
			names, others = append(names, image.Name), append(others, image.Name+": "+strings.TrimSuffix(image.Holds, ".")+".")
		}
	}
	if len(others) > 0 {
		arguments["image"] = manifest.Argument{Type: manifest.String, Enum: names, Description: "The root file system to run in. " + strings.Join(others, " ")}
	}
	network := "There is no network."
	if grants := t.options.Settings[runCodeName].Grants; len(grants) > 0 {
		allowed := make([]string, len(grants))
		for i, grant := range grants {
			allowed[i] = grant.String()
		}
		network = "The network allows only: " + strings.Join(allowed, "; ") + ". A request may wait for the user's approval, so give it no time-out."
	}
	return &Tool{
		Name: runCodeName, Title: "Run code",
		Description: "Run Python, shell or Node code in a virtual machine. As in a notebook, the last expression comes back as value, " +
			"figures come back as images, and top-level await works. For a task of several steps, use a session: variables, files, " +
			"installed packages and background processes then last between calls. Without one, the machine is discarded after the call. " +
			"What the code writes to /out comes back, each file with a URI to pass in a later call's files or to parse_document. " + network + holds,
		OutputSchema: replySchema(processFields(), fileFields(), fields{
			"value":   field("string", "The last expression."),
			"session": field("string", "Pass it as session to go on there. Absent once the session has ended."),
		}),
		arguments: arguments, plan: planCode, run: runCode,
	}
}

func runCode(ctx context.Context, in *invocation) (*Reply, error) {
	if !in.sets("session") {
		return runPlanned(ctx, in)
	}
	job, err := planCode(in)
	if err != nil {
		return nil, err
	}
	return runInSession(ctx, in, job)
}

// Program is what the operator can give run_code beyond its arguments. Each field that is set takes an
// argument's place.
type Program struct {
	// Source need not be UTF-8, and Image may be any that is prepared.
	Source, Image string
	Stdin         io.Reader
	// Timeout takes the place of the limit too.
	Timeout time.Duration
}

func planCode(in *invocation) (*runtime.Job, error) {
	job := in.settle(&runtime.Job{Stream: in.Program.Stdin, Echo: in.Echo, Files: slices.Clone(in.Files), Call: runtime.Call{
		RunsCode: true, Limits: runtime.Limits{Output: min(codeOutput, in.box.options.Dispatcher.Limits().Output)},
		Command: &runtime.Command{
			Image:    cmp.Or(in.Program.Image, in.values.Text("image"), defaultImage),
			Language: in.values.Text("language"), Source: cmp.Or(in.Program.Source, in.values.Text("code")),
		},
	}})
	limits := &job.Limits
	if len(job.Command.Source) > int(maxCode) {
		return nil, runtime.Errorf(runtime.ErrLimitExceeded, "the code is longer than %s: pass its data in files or stdin", maxCode)
	}
	if in.sets("stdin") && job.Stream == nil {
		if job.Stdin = (&runtime.File{Data: in.values.Bytes("stdin")}); job.Stdin.Len() > limits.Input {
			return nil, runtime.InputError("stdin", limits.Input)
		}
	}
	if seconds, err := strconv.ParseFloat(in.values.Text("timeout_seconds"), 64); err == nil {
		if seconds > limits.Timeout.Seconds() {
			return nil, runtime.Errorf(runtime.ErrLimitExceeded, "timeout_seconds is at most %g: ask for less, or raise limits.timeout", limits.Timeout.Seconds())
		}
		limits.Timeout = time.Duration(seconds * float64(time.Second))
	}
	limits.Timeout = cmp.Or(in.Program.Timeout, limits.Timeout)
	for _, reference := range in.values.List("files") {
		file, err := in.open(reference, limits.Input)
		if err != nil {
			return nil, err
		}
		job.Files = append(job.Files, file)
	}
	for i := range job.Files {
		name := convert.SafeName(job.Files[i].Name)
		if job.Files[i].Name = name; slices.ContainsFunc(job.Files[:i], func(other runtime.File) bool { return other.Name == name }) {
			return nil, runtime.Errorf(runtime.ErrInvalidInput, "two files would both be %s: copy one to %s under another name first",
				path.Join(runtime.InputDir, name), runtime.OutputDir)
		}
	}
	return job, nil
}
