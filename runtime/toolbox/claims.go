package toolbox

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/internal/convert"
	"github.com/cordon/cordon/runtime/manifest"
)

// parserOptions are the arguments of parse_document that go on to a claiming tool that declares them.
var parserOptions = []string{"select", "password", "include_hidden", "main_content"}

// ignoredOptions tells of the options that the caller set and the claiming tool lacks, if there are any.
func (in *invocation) ignoredOptions() string {
	var ignored []string
	for _, name := range parserOptions {
		if _, declared := in.tool.arguments[name]; !declared && in.sets(name) {
			ignored = append(ignored, name)
		}
	}
	if len(ignored) == 0 {
		return ""
	}
	return fmt.Sprintf("ignored: %s; %s reads this format, and has no such argument", strings.Join(ignored, ", "), in.tool.Name)
}

// maxClaimsText bounds what claims add to a description, since clients cut a long one.
const maxClaimsText = 800

// describeClaims is what parse_document's description says of the files that other tools read for it.
func describeClaims(tools []*Tool) string {
	var formats []string
	for _, tool := range tools {
		if tool.declared == nil {
			continue
		}
		claims := tool.declared.Claims
		formats = append(formats, claims.Extensions...)
		if len(claims.Extensions) == 0 && len(claims.Magic) > 0 {
			formats = append(formats, "the files of "+tool.Name)
		}
	}
	if len(formats) == 0 {
		return ""
	}
	slices.Sort(formats)
	formats = slices.Compact(formats)
	var shown []string
	room := maxClaimsText
	for _, format := range formats {
		if size := len(format) + len(", "); size <= room {
			shown, room = append(shown, format), room-size
		}
	}
	if more := len(formats) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return " Through installed tools it also reads " + strings.Join(shown, ", ") + "."
}

// claimant returns an invocation of the caller's first tool, by name, that claims a file.
func (in *invocation) claimant(file runtime.File) *invocation {
	for _, tool := range in.box.current.Load().tools {
		if !in.lists && tool.declared != nil && tool.declared.Claims.Match(file.Name, file.Data) && in.box.Permit(in.Caller.Principal, tool.Name) == nil {
			return &invocation{Request: in.Request, id: in.id, box: in.box, tool: tool, values: in.values, petition: in.petition, clock: in.clock}
		}
	}
	return nil
}

// runClaimed runs the tool that claims a file, and tells of the options that it could not be given.
func (in *invocation) runClaimed(ctx context.Context, base runtime.Job, file runtime.File, options convert.Options) (*runtime.Result, error) {
	claimant := in.claimant(file)
	if claimant == nil {
		return nil, runtime.ErrUnrecognized
	}
	if options.Select == "" { // What picks an archive's members must not pick within them too.
		claimant.values = maps.Clone(claimant.values)
		delete(claimant.values, "select")
	}
	result, err := claimant.readClaimed(ctx, base, file)
	switch ignored := claimant.ignoredOptions(); {
	case ignored == "":
	case err != nil:
		err = fmt.Errorf("%w (%s)", err, ignored)
	case !slices.Contains(in.told, ignored):
		in.told, result.Warnings = append(in.told, ignored), append(result.Warnings, ignored)
	}
	return result, err
}

// readClaimed runs a claiming tool. A program's output stands for a parser's text.
func (in *invocation) readClaimed(ctx context.Context, base runtime.Job, file runtime.File) (*runtime.Result, error) {
	job, err := in.claimedJob(base, file)
	if err != nil {
		return nil, err
	}
	result, err := in.box.options.Dispatcher.Run(ctx, job)
	switch {
	case err != nil:
		return nil, err
	case result.Shortfall(job) != nil:
		return nil, result.Shortfall(job)
	case result.Reply != nil:
		if len(result.Reply.Text) == 0 {
			result.Reply.Text = result.Reply.Value
		}
	case result.ExitCode != 0:
		return nil, runtime.Errorf(runtime.ErrToolFailed, "%s exited with status %d: %.1000s", job.Tool, result.ExitCode, result.Stderr)
	default:
		result.Reply = &wire.Reply{Text: result.Stdout}
	}
	if len(result.Files) > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("left out: the files that %s wrote (%d); call that tool by name to get them", job.Tool, len(result.Files)))
	}
	return result, nil
}

// claimedJob hands a document to the tool that claims it, with those of parse_document's options
// that the tool declares, and under parse_document's floor as well as its own.
func (in *invocation) claimedJob(base runtime.Job, file runtime.File) (*runtime.Job, error) {
	args := manifest.Values{in.tool.declared.DocumentArgument(): json.RawMessage(`"document"`)}
	for _, name := range parserOptions {
		if _, wanted := in.tool.arguments[name]; wanted && in.values[name] != nil {
			args[name] = in.values[name]
		}
	}
	encoded, err := json.Marshal(args)
	if err != nil {
		return nil, err
	}
	values, err := in.tool.arguments.Check(encoded)
	if err != nil {
		return nil, err
	}
	job, err := in.declaredJob(values, func(string) (runtime.File, error) { return file, nil })
	if err != nil {
		return nil, err
	}
	job.Floor, job.Tier, job.Progress, job.Follows, job.Tentative = max(job.Floor, base.Floor), base.Tier, base.Progress, base.Follows, base.Tentative
	return job, nil
}
