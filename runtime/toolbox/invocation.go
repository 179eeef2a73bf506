package toolbox

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/internal/convert"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/runtime/outputs"
)

// invocation is a Request on its way through its tool.
type invocation struct {
	Request
	box    *Toolbox
	tool   *Tool
	values manifest.Values
	// file is the document that the caller has read, in place of an argument that names one.
	file *runtime.File
	// told holds the warnings that a document gets once, however many of its members earn them.
	told []string
	// opened counts the files opened so far, and read their bytes.
	opened int
	read   runtime.Size
	// downloadID ties the calls that parse a download to its requests, in the audit log.
	downloadID string
	// found is the real path of the last file that was read under a root.
	found string
	// lists is set when the document is a listing of folders.
	lists bool
}

// maxInputFiles bounds the file arguments of one call.
const maxInputFiles = 1000

// limits ranks the operator's limits for the tool over the tool's own, and those over the general ones.
func (in *invocation) limits(own runtime.Limits) runtime.Limits {
	return in.tool.settings.Limits.Runtime().Or(own).Or(in.box.options.Dispatcher.Limits())
}

// sets reports whether the caller gave an option a value. Clients fill unused ones with "" and false.
func (in *invocation) sets(name string) bool {
	value := string(in.values[name])
	return value != "" && value != `""` && value != "false"
}

// settle puts a call under the operator's settings and the request's.
func (in *invocation) settle(call *runtime.Call) *runtime.Call {
	call.ID, call.Tool, call.Tier, call.Progress = in.downloadID, in.tool.Name, in.Tier, in.Progress
	call.Floor = max(call.Floor, in.tool.settings.Floor)
	call.Limits = in.limits(call.Limits)
	return call
}

// open reads what a file argument names. All of an invocation's files share the limit.
func (in *invocation) open(reference string, limit runtime.Size) (file runtime.File, err error) {
	if in.opened++; in.opened > maxInputFiles {
		return file, runtime.Errorf(runtime.ErrLimitExceeded, "a call takes at most %d files: put them in an archive", maxInputFiles)
	}
	options := in.box.options
	if strings.HasPrefix(reference, outputs.Prefix) && options.Outputs != nil {
		file, err = options.Outputs.Get(in.Client, reference)
	} else if place, missing := options.Roots.Find(reference); missing != nil {
		err = missing
	} else {
		file = runtime.File{Name: filepath.Base(reference), Origin: place.Origin}
		file.Data, err = place.Read(limit)
		in.found = place.Path()
	}
	if in.read += runtime.Size(len(file.Data)); in.read > limit {
		return runtime.File{}, runtime.InputError("the input", limit)
	}
	file.Name = convert.SafeName(file.Name)
	return file, err
}

// connect gives a call its way out, if its tool has grants. The caller closes the session.
func (in *invocation) connect(call *runtime.Call) (*broker.Session, error) {
	if len(in.tool.Grants) == 0 {
		return nil, nil
	}
	if in.box.options.Broker == nil {
		return nil, runtime.Errorf(runtime.ErrDenied, "%s has network grants, and this program has no broker", in.tool.Name)
	}
	call.ID = runtime.NewID()
	session, err := in.box.options.Broker.Open(call, in.tool.Grants)
	if err != nil {
		return nil, err
	}
	call.Network = session
	if progress := call.Progress; progress != nil {
		call.Progress = func(done, total int64, message string) { progress(done, total, session.ScrubText(message)) }
	}
	return session, nil
}

// dispatch runs a call under its tool's grants, and keeps secrets out of whatever comes back.
func (in *invocation) dispatch(ctx context.Context, call *runtime.Call) (*runtime.Result, error) {
	session, err := in.connect(call)
	if err != nil {
		return nil, err
	}
	result, err := in.box.options.Dispatcher.Run(ctx, call)
	if session == nil {
		return result, err
	}
	session.Close()
	if err != nil {
		message := err.Error()
		for _, refusal := range session.Refusals() {
			if !strings.Contains(message, refusal) {
				message += "\n" + refusal
			}
		}
		return nil, runtime.Errorf(runtime.AsError(err).Code, "%s", session.ScrubText(message)).Because(err)
	}
	session.Scrub(result)
	result.Warnings = append(result.Warnings, session.Refusals()...)
	return result, nil
}

// runPlanned is the run of a tool that makes exactly one call.
func runPlanned(ctx context.Context, in *invocation) (*Reply, error) {
	call, err := in.tool.plan(in)
	if err != nil {
		return nil, err
	}
	return in.runOnce(ctx, call)
}

func (in *invocation) runOnce(ctx context.Context, call *runtime.Call) (*Reply, error) {
	result, err := in.dispatch(ctx, call)
	if err != nil {
		return nil, err
	}
	return in.reply(call, result)
}
