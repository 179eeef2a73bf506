package toolbox

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/runtime/roots"
)

const (
	// searchOutput bounds all the pages of one search.
	searchOutput = 4 * runtime.MiB
	// maxPattern bounds a pattern or a glob.
	maxPattern = 32 << 10
	// mountDir holds the roots in a sandbox, as /mnt/0, /mnt/1 and so on.
	mountDir = "/mnt/"
)

// namesHidden matches a glob that spells out the dot of a hidden name.
var namesHidden = regexp.MustCompile(`(^|/)(\{([^}]*,)?)?\.`)

func (t *Toolbox) searchFiles() *Tool {
	return &Tool{
		Name: "search_files", Title: "Search files",
		Description: "Search text files with ripgrep, read-only, in a fresh sandbox. Each match is a line of PATH:LINE:TEXT. Hidden, ignored and " +
			"binary files are skipped, so read PDF and Office files with parse_document. " + t.describeRoots(),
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
	all := in.box.options.Roots
	paths := []string{in.values.Text("path")}
	if paths[0] == "" && len(all.List()) > 0 {
		paths = nil
		for _, root := range all.List() {
			paths = append(paths, root.Path)
		}
		slices.Sort(paths)
	}
	var places []*roots.Place
	for _, path := range paths {
		place, err := all.Find(path)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(places, func(other *roots.Place) bool { return other.Root == place.Root }) {
			places = append(places, place)
		}
	}
	return places, nil
}

func planSearch(in *invocation) (*runtime.Call, error) {
	pattern, glob := in.values.Text("pattern"), in.values.Text("glob")
	if max(len(pattern), len(glob)) > maxPattern || strings.ContainsRune(pattern+glob, 0) {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "a pattern or glob has at most %d bytes, and no NUL", maxPattern)
	}
	places, err := in.scope()
	if err != nil {
		return nil, err
	}
	command := &runtime.Command{Image: nativeImage, Argv: []string{
		"rg", "--no-config", "--color=never", "--no-heading", "--with-filename", "--line-number", "--sort=path",
		"--max-columns=500", "--max-columns-preview",
		// After "=", ripgrep 13 drops a value's own leading "=". As the next item, it takes any value whole.
		"--regexp", pattern,
	}}
	if glob != "" {
		// ripgrep matches a glob with a slash from the working folder, which is not the root.
		negation, rest := "", glob
		if after, ok := strings.CutPrefix(glob, "!"); ok {
			negation, rest = "!", after
		}
		command.Argv = append(command.Argv, "--glob", negation+"**/"+strings.TrimPrefix(strings.TrimPrefix(rest, "./"), "/"))
		// A glob overrides ripgrep's own filters, so "*" would search .env and .git.
		if negation == "" && !namesHidden.MatchString(strings.TrimPrefix(rest, "./")) {
			command.Argv = append(command.Argv, "--glob", "!.*")
		}
	}
	command.Argv = append(command.Argv, "--")
	for i, place := range places {
		// The mount is the operator's own path, which nobody who can write inside the root can turn
		// into a link. Below it, a link leads nowhere but into the sandbox.
		target := fmt.Sprint(mountDir, i)
		command.Mounts = append(command.Mounts, runtime.Mount{Source: place.Root, Target: target, Origin: in.box.options.Roots.Reach(place)})
		command.Argv = append(command.Argv, path.Join(target, filepath.ToSlash(place.Relative)))
	}
	general := in.box.options.Dispatcher.Limits()
	return in.settle(&runtime.Call{Command: command, Limits: runtime.Limits{Output: min(searchOutput, general.Output)}}), nil
}

func search(ctx context.Context, in *invocation) (*Reply, error) {
	call, err := planSearch(in)
	if err != nil {
		return nil, err
	}
	result, err := in.dispatch(ctx, call)
	if err != nil {
		return nil, err
	}
	hostPaths := func(output []byte) string {
		var text strings.Builder
		for line := range strings.Lines(strings.ToValidUTF8(string(output), "\uFFFD")) {
			line = strings.TrimPrefix(line, "rg: ")
			for _, mount := range call.Command.Mounts {
				if rest, ok := strings.CutPrefix(line, mount.Target+"/"); ok {
					line = strings.TrimSuffix(mount.Source, "/") + "/" + rest
					break
				}
			}
			text.WriteString(line)
		}
		return text.String()
	}
	text, faults := hostPaths(result.Stdout), strings.TrimSpace(hostPaths(result.Stderr))
	reply := &Reply{Text: &text, Warnings: result.Warnings, Sandbox: result.Sandbox}
	// ripgrep exits with 1 when nothing matches, and with 2 after any error.
	switch {
	case result.Truncated:
		text = text[:strings.LastIndexByte(text, '\n')+1]
		reply.Warnings = append(reply.Warnings, fmt.Sprintf("matches beyond %s are left out: narrow the search, or raise tools.search_files.limits.output", call.Limits.Output))
	case result.Killed != "" && text == "":
		return nil, runtime.KillError(call, result.Killed)
	case result.Killed != "":
		reply.Warnings = append(reply.Warnings, "the search is incomplete: "+runtime.KillError(call, result.Killed).Error())
	case result.ExitCode == 2 && text == "" && strings.HasPrefix(faults, "No files were searched"):
		faults = "no file was searched: each is hidden, ignored or outside the glob"
	case result.ExitCode == 2 && text == "" && !strings.Contains(faults, "(os error"):
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "the pattern or glob is wrong: %.1000s", faults)
	case result.ExitCode > 2:
		return nil, runtime.Errorf(runtime.ErrToolFailed, "ripgrep exited with status %d: %.1000s", result.ExitCode, faults)
	}
	if faults != "" {
		reply.Warnings = append(reply.Warnings, strings.Split(faults, "\n")...)
	}
	return reply, nil
}
