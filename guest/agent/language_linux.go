package agent

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
)

//go:embed support/*.py support/*.cjs support/*.sh
var support embed.FS

// installSupport copies some of the embedded files to dir, and returns the path of the first.
func installSupport(dir string, names ...string) (string, error) {
	for _, name := range names {
		content, err := support.ReadFile("support/" + name)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), content, 0o644)
		}
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, names[0]), nil
}

const (
	pythonScript = workDir + "/main.py"
	shellScript  = workDir + "/main.sh"
	nodeScript   = workDir + "/main.js"
)

var pythonPrograms = []string{"python", "python3"}

// language says how to run a Command's Source.
type language struct {
	// programs are the interpreters, best first.
	programs []string
	// The source is written to the first of scripts, and may move to another.
	scripts []string
	start   func(a *Agent, path string, env environment) (*interpreter, error)
}

var languages = map[string]language{
	"python": {pythonPrograms, []string{pythonScript}, func(a *Agent, path string, env environment) (*interpreter, error) {
		waiting, err := a.startPython(supportDir, path, env, false)
		if err != nil {
			return nil, err
		}
		return waiting.runScript(env)
	}},
	// Most scripts that are written for "sh" assume bash.
	"sh": {[]string{"bash", "sh"}, []string{shellScript}, func(a *Agent, path string, env environment) (*interpreter, error) {
		return mute(a.processes.start(workDir, path, []string{filepath.Base(path), shellScript}, env.list(), nil))
	}},
	// Node never waits in a snapshot: V8 and OpenSSL seed themselves at its start, and offer no way to reseed.
	"node": {[]string{"node"}, []string{nodeScript, workDir + "/main.mjs"}, func(a *Agent, path string, env environment) (*interpreter, error) {
		preload, err := installSupport(supportDir, "script.cjs", "notebook.cjs")
		if err != nil {
			return nil, err
		}
		return a.startInterpreter(path, []string{"node", "--expose-internals", "--require", preload, nodeScript}, env, nil)
	}},
}

func findLanguage(name string) (language, error) {
	found, ok := languages[name]
	if !ok {
		return found, &channel.Fault{Code: wire.CodeInvalidInput, Message: fmt.Sprintf("unknown language %q: use python, sh or node", name)}
	}
	return found, nil
}

func (l language) find(image string, env environment) (string, error) {
	path, ok := env.find(l.programs...)
	if !ok {
		return "", missingProgram(image, l.programs[len(l.programs)-1])
	}
	return path, nil
}

const maxListed = 200

// missingModuleHint follows an error about a missing module with the modules that the image has.
func missingModuleHint(language string, stderr []byte, env environment) string {
	has := func(text string) bool { return bytes.Contains(stderr, []byte(text)) }
	switch {
	case language == "":
	case has("ModuleNotFoundError: No module named"):
		return listing("Python packages", "the standard library", pythonPackages(env))
	case has("MODULE_NOT_FOUND"):
		return listing("Node packages", "the built-in modules", nodePackages(env))
	}
	return ""
}

func listing(kind, standard string, names []string) string {
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) == 0 {
		return "\nThis image has no " + kind + " beyond " + standard + ".\n"
	}
	if len(names) > maxListed {
		names = append(names[:maxListed], "and more")
	}
	return "\nThis image has " + standard + " and these " + kind + ": " + strings.Join(names, ", ") + ".\n"
}

func pythonPackages(env environment) (names []string) {
	prefixes := []string{"/usr", "/usr/local"}
	if path, ok := env.find(pythonPrograms...); ok {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(path)))
	}
	for _, prefix := range prefixes {
		records, _ := filepath.Glob(prefix + "/lib/python3*/*-packages/*.*-info")
		for _, record := range records {
			name, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(record), filepath.Ext(record)), "-")
			names = append(names, strings.ToLower(name))
		}
	}
	return names
}

func nodePackages(env environment) (names []string) {
	for _, dir := range append(filepath.SplitList(env["NODE_PATH"]), "/node_modules", "/usr/share/nodejs") {
		manifests, _ := filepath.Glob(dir + "/*/package.json")
		for _, manifest := range manifests {
			names = append(names, filepath.Base(filepath.Dir(manifest)))
		}
	}
	return names
}
