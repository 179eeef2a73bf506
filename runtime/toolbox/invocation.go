package toolbox

import (
	"context"
	"strings"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/internal/convert"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/runtime/outputs"
	"github.com/cordon/cordon/runtime/roots"
)

// invocation is a Request on its way through its tool.
type invocation struct {
	Request
	// id is that of all the request's calls, so that the audit log has them together.
	id     string
	box    *Toolbox
	roots  *roots.Roots
	tool   *Tool
	values manifest.Values
	// petition puts the questions of all the request's calls, and stops clock meanwhile.
	petition *approval.Petition
	clock    *runtime.Clock
	// told holds the warnings that a document gets once, however many of its members earn them.
	told []string
	// opened counts the files opened so far.
	opened int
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
	value := in.values[name]
	return len(value) > 0 && string(value) != `""` && string(value) != "false"
}

// settle puts a job under the operator's settings and the request's.
func (in *invocation) settle(job *runtime.Job) *runtime.Job {
	job.ID, job.Tool, job.Caller, job.Tier = in.id, in.tool.Name, in.Caller, in.Tier
	job.Floor, job.Limits = max(job.Floor, in.tool.settings.Floor), in.limits(job.Limits)
	if in.Progress != nil {
		job.Progress = func(done, total int64, message string) { in.Progress(float64(done), float64(total), message) }
	}
	// The grants of parse_document are for its download. No parser has them.
	if len(in.tool.Grants) > 0 && in.tool.Name != parseDocumentName {
		job.Gateway, job.Clock = in.gateway, in.clock
	}
	return job
}

func (in *invocation) gateway(job *runtime.Job) (func(*runtime.Result, error) (*runtime.Result, error), error) {
	if in.box.options.Broker == nil {
		return nil, runtime.Errorf(runtime.ErrDenied, "%s has network grants, and this program has no broker", in.tool.Name)
	}
	return in.box.options.Broker.Gateway(broker.Access{Grants: in.tool.Grants, Clear: in.petition.Clear})(job)
}

// open finds what a file argument names. The dispatcher reads it, once the call is admitted.
func (in *invocation) open(reference string, limit runtime.Size) (runtime.File, error) {
	if in.opened++; in.opened > maxInputFiles {
		return runtime.File{}, runtime.Errorf(runtime.ErrLimitExceeded, "a call takes at most %d files: put them in an archive", maxInputFiles)
	}
	if in.isOutput(reference) {
		return safely(in.box.options.Outputs.Get(in.Caller.Principal, reference, limit))
	}
	place, err := in.roots.Find(reference)
	if err != nil {
		return runtime.File{}, err
	}
	return safely(place.File(limit))
}

func (in *invocation) isOutput(reference string) bool {
	return strings.HasPrefix(reference, outputs.Prefix) && in.box.options.Outputs != nil
}

// safely gives a file a name that can enter a sandbox.
func safely(file runtime.File, err error) (runtime.File, error) {
	file.Name = convert.SafeName(file.Name)
	return file, err
}

// runPlanned is the run of a tool that makes exactly one call.
func runPlanned(ctx context.Context, in *invocation) (*Reply, error) {
	job, err := in.tool.plan(in)
	if err != nil {
		return nil, err
	}
	result, err := in.box.options.Dispatcher.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	return in.reply(ctx, job, result)
}
