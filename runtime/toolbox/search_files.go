package toolbox

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/credential"
	"github.com/cordon/cordon/internal/pathname"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/runtime/roots"
)

const (
	// maxMatches bounds all the pages of one search.
	maxMatches = 4 * runtime.MiB
	// maxPattern bounds a pattern or a glob.
	maxPattern = 32 << 10
	// mountDir holds the roots in a sandbox, each at its host path: that path can make a file a credential.
	mountDir = "/mnt"
)

//go:embed search.sh
var searchScript string

func searchFiles() *Tool {
	return &Tool{
		Name: "search_files", Title: "Search files",
		Description: "Search text files with ripgrep, read-only, in a fresh sandbox. Each match is a line of PATH:LINE:TEXT. It skips .git. " +
			"Warnings name the credentials, links, and ignored and binary files that it skips too, so read PDF and Office files with parse_document.",
		OutputSchema: replySchema(pageFields()),
		arguments: pageArguments(manifest.Arguments{
			"pattern": {Type: manifest.String, Required: true, Description: "A regular expression. Start it with (?i) to ignore case."},
			"path":    {Type: manifest.String, Description: "A folder or file under a root. The default is every root."},
			"glob":    {Type: manifest.String, Description: `Searches only the files that match, ignored or not, such as "*.go" or "!*.min.js".`},
		}),
		plan: planSearch,
		run: func(ctx context.Context, in *invocation) (*Reply, error) {
			return in.paged(func() (*Reply, error) { return search(ctx, in) })
		},
	}
}

// scope returns the places to search. None lies inside another.
func (in *invocation) scope() ([]*roots.Place, error) {
	found, err := in.roots.FindAll(cmp.Or(in.values.Text("path"), "."))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b *roots.Place) int { return strings.Compare(a.Path(), b.Path()) })
	var places []*roots.Place
	for _, place := range found {
		if !slices.ContainsFunc(places, func(other *roots.Place) bool { return pathname.Within(other.Path(), place.Path()) }) {
			places = append(places, place)
		}
	}
	return places, nil
}

func planSearch(in *invocation) (*runtime.Job, error) {
	places, err := in.scope()
	if err != nil {
		return nil, err
	}
	return in.searchJob(places)
}

func (in *invocation) searchJob(places []*roots.Place) (*runtime.Job, error) {
	pattern, glob := in.values.Text("pattern"), in.values.Text("glob")
	if max(len(pattern), len(glob)) > maxPattern || strings.ContainsRune(pattern+glob, 0) {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "a pattern or glob has at most %d bytes, and no NUL", maxPattern)
	}
	command := &runtime.Command{Image: nativeImage, Argv: []string{"sh", "-c", searchScript, "search", pattern}}
	var starts []string
	var mounts []runtime.Mount
	for _, place := range places {
		// The mount is the operator's own path, which nobody who can write inside the root can turn
		// into a link. Below it, a link leads nowhere but into the sandbox.
		target := path.Join(mountDir, filepath.ToSlash(place.Root))
		at := slices.IndexFunc(mounts, func(mount runtime.Mount) bool { return mount.Target == target })
		if at < 0 {
			at, mounts = len(mounts), append(mounts, runtime.Mount{Source: place.Root, Target: target, Origin: place.Origin})
		}
		mounts[at].Origin = max(mounts[at].Origin, in.roots.Reach(place))
		start := path.Join(target, filepath.ToSlash(place.Relative))
		switch rest, negated := strings.CutPrefix(glob, "!"); {
		case !place.IsDir():
			// ripgrep does not tell that a file is binary when it is given that file by name.
			command.Argv, start = append(command.Argv, "--max-depth=1", "--no-ignore", "--glob=**"+credential.QuoteGlob(start)), path.Dir(start)
		case glob != "":
			// ripgrep would match a glob with a slash from the working folder, which is not the root.
			rest = "**" + credential.QuoteGlob(target) + "/**/" + strings.TrimPrefix(strings.TrimPrefix(rest, "./"), "/")
			if negated {
				rest = "!" + rest
			}
			command.Argv = append(command.Argv, "--glob="+rest)
		}
		starts = append(starts, start)
	}
	// A credential goes to a preprocessor that fails, so nothing of it is searched. Unlike ripgrep's
	// other filters, this one can have exceptions, and no glob or ignore file overrides it.
	command.Argv = append(command.Argv, "--glob=!.git", "--pre=false")
	for _, glob := range in.roots.Credentials().Globs(mountDir) {
		command.Argv = append(command.Argv, "--pre-glob="+glob)
	}
	command.Argv = slices.Concat(command.Argv, []string{"--"}, starts)
	general := in.box.options.Dispatcher.Limits()
	return in.settle(&runtime.Job{Mounts: mounts, Call: runtime.Call{Command: command, Limits: runtime.Limits{Output: min(maxMatches, general.Output)}}}), nil
}

func search(ctx context.Context, in *invocation) (*Reply, error) {
	places, err := in.scope()
	if err != nil {
		return nil, err
	}
	job, err := in.searchJob(places)
	if err != nil {
		return nil, err
	}
	result, err := in.box.options.Dispatcher.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	output := searchOutput{result, in.roots.Credentials(places...)}
	text, more := output.matches(job.Limits.Output)
	faults := strings.Join(output.faults(), "\n")
	reply := &Reply{Text: &text, Warnings: result.Warnings, Sandbox: result.Sandbox}
	if more {
		reply.Fail(runtime.Errorf(runtime.ErrLimitExceeded, "matches beyond %s are left out: narrow the search, or raise tools.search_files.limits.output", job.Limits.Output))
	}
	// ripgrep exits with 1 when nothing matches, and with 2 after any error.
	switch {
	case result.Killed != "" && text == "":
		return nil, runtime.KillError(job, result.Killed)
	case result.Killed != "":
		reply.Fail(fmt.Errorf("the search is incomplete: %w", runtime.KillError(job, result.Killed)))
		return reply, nil
	case result.Lost != "":
		return nil, result.Shortfall(job)
	case result.ExitCode == 2 && text == "" && faults != "" && !strings.HasPrefix(faults, "/"):
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "the pattern or glob is wrong: %.1000s", faults)
	case result.ExitCode > 2:
		return nil, runtime.Errorf(runtime.ErrToolFailed, "ripgrep exited with status %d: %.1000s", result.ExitCode, faults)
	case output.file("files") == "":
		reply.Warnings = append(reply.Warnings, "no file was searched: check the path and the glob")
	}
	reply.Warnings = slices.Concat(reply.Warnings, output.skipped(), output.faults())
	return reply, nil
}
