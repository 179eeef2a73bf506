package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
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
		"timeout_seconds": {
			Type: manifest.Number, Minimum: new(0.001),
			Description: fmt.Sprintf("When to stop the program. The default, and the most, is %g.", timeout.Seconds()),
		},
	}
	if len(t.options.Images) > 0 {
		names := []any{defaultImage}
		for _, image := range t.options.Images {
			names = append(names, image)
		}
		arguments["image"] = manifest.Argument{Type: manifest.String, Enum: names, Description: "The root file system to run in."}
	}
	network := "There is no network."
	if grants := t.options.Settings[runCodeName].Grants; len(grants) > 0 {
		allowed := make([]string, len(grants))
		for i, grant := range grants {
			allowed[i] = grant.String()
		}
		network = "The network allows only: " + strings.Join(allowed, "; ") + "."
	}
	return &Tool{
		Name: runCodeName, Title: "Run code",
		Description: "Run Python (with numpy, pandas and matplotlib), shell or Node code in a fresh virtual machine, which is then discarded. " +
			"Nothing carries over between calls except files: what the code writes to /out comes back, pictures as images, " +
			"each with a URI to pass in a later call's files or to parse_document. " + network,
		OutputSchema: replySchema(processFields(), fileFields()),
		arguments:    arguments, plan: planCode, run: runPlanned,
	}
}

// Program is what run_code runs.
type Program struct {
	// Language is "python", "sh" or "node".
	Language, Source string
	// Image is "default" when empty.
	Image string
	Stdin io.Reader
	Files []runtime.File
	// Timeout, when set, takes the place of the limit.
	Timeout time.Duration
}

// Execute is run_code for a program, and files, that the caller has read.
func (t *Toolbox) Execute(ctx context.Context, program Program, request Request) (*Reply, error) {
	request.Tool = runCodeName
	return guard(request.Tool, func() (_ *Reply, err error) {
		if request.Args, err = json.Marshal(map[string]string{"language": program.Language, "code": ""}); err != nil {
			return nil, err
		}
		in, err := t.invoke(request, false)
		if err != nil {
			return nil, err
		}
		call, err := in.codeCall(program)
		if err != nil {
			return nil, err
		}
		return in.runOnce(ctx, call)
	})
}

func planCode(in *invocation) (*runtime.Call, error) {
	limits := in.limits(runtime.Limits{})
	program := Program{Language: in.values.Text("language"), Source: in.values.Text("code"), Image: in.values.Text("image")}
	if stdin := in.values.Text("stdin"); stdin != "" {
		if program.Stdin, in.read = strings.NewReader(stdin), runtime.Size(len(stdin)); in.read > limits.Input {
			return nil, runtime.InputError("stdin", limits.Input)
		}
	}
	if seconds, err := strconv.ParseFloat(in.values.Text("timeout_seconds"), 64); err == nil {
		if seconds > limits.Timeout.Seconds() {
			return nil, runtime.Errorf(runtime.ErrLimitExceeded, "timeout_seconds is at most %g: ask for less, or raise limits.timeout", limits.Timeout.Seconds())
		}
		program.Timeout = time.Duration(seconds * float64(time.Second))
	}
	for _, reference := range in.values.List("files") {
		file, err := in.open(reference, limits.Input)
		if err != nil {
			return nil, err
		}
		program.Files = append(program.Files, file)
	}
	return in.codeCall(program)
}

func (in *invocation) codeCall(program Program) (*runtime.Call, error) {
	if len(program.Source) > int(maxCode) {
		return nil, runtime.Errorf(runtime.ErrLimitExceeded, "the code is longer than %s: pass its data in files or stdin", maxCode)
	}
	call := in.settle(&runtime.Call{
		RunsCode: true,
		Command:  &runtime.Command{Image: cmp.Or(program.Image, defaultImage), Language: program.Language, Source: program.Source, Stdin: program.Stdin},
		Limits:   runtime.Limits{Output: min(codeOutput, in.box.options.Dispatcher.Limits().Output)},
	})
	call.Limits.Timeout = cmp.Or(program.Timeout, call.Limits.Timeout)
	for _, file := range program.Files {
		file.Name = convert.SafeName(file.Name)
		if slices.ContainsFunc(call.Files, func(other runtime.File) bool { return other.Name == file.Name }) {
			return nil, runtime.Errorf(runtime.ErrInvalidInput, "two files would both be %s: copy one to %s under another name first",
				path.Join(runtime.InputDir, file.Name), runtime.OutputDir)
		}
		call.Files = append(call.Files, file)
	}
	return call, nil
}
