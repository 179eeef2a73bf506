package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// Job builds the job that values ask for. module is the tool's loaded Module, or nil when it has
// none, and open finds what a file argument names.
func (m *Manifest) Job(values Values, module *runtime.Module, open func(reference string) (runtime.File, error)) (*runtime.Job, error) {
	job := &runtime.Job{Module: module, Call: runtime.Call{
		Tool: m.Name, RunsCode: m.RunsCode(), Writes: m.Writes, Floor: m.Floor, EscalateOnMemory: m.EscalateOnMemory, Limits: m.Limits.Runtime(),
	}}
	args := maps.Clone(values)
	// On a command line a file is its path, and on the standard input its content.
	inArgv, files := map[string][]string{}, map[string][]runtime.File{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		argument := m.Arguments[name]
		texts := values.texts(name, argument.List)
		if inArgv[name] = texts; argument.Type == Boolean && argument.Flag != "" {
			if inArgv[name] = nil; texts[0] == "true" {
				inArgv[name] = []string{argument.Flag}
			}
		}
		if argument.Type != File {
			continue
		}
		keys := make([]string, len(texts))
		for i, reference := range texts {
			file, err := open(reference)
			if err != nil {
				return nil, err
			}
			if file.Key = name; argument.List {
				file.Key = fmt.Sprintf("%s.%d", name, i)
			}
			if m.inURI(name) {
				file.Name = uriSyntax.Replace(file.Name)
			}
			file.Name, keys[i] = path.Join(file.Key, file.Name), file.Key
			job.Files, files[name] = append(job.Files, file), append(files[name], file)
			inArgv[name][i] = path.Join(runtime.InputDir, file.Name)
		}
		if args[name], _ = json.Marshal(name); argument.List {
			args[name], _ = json.Marshal(keys)
		}
	}
	if m.Stdin != "" {
		job.Stdin = m.stdin(values, files)
	}

	var env []string
	for _, name := range slices.Sorted(maps.Keys(m.Env)) {
		env = append(env, name+"="+m.Env[name])
	}
	var err error
	if len(m.Command) > 0 {
		job.Command = &runtime.Command{Image: m.ImageName(), Env: env}
		if job.Command.Argv, err = m.Arguments.argv(m.Command, inArgv); err != nil {
			return nil, err
		}
		if len(job.Command.Argv) == 0 {
			return nil, runtime.Errorf(runtime.ErrInvalidInput, "the arguments leave %s with no program to run", m.Name)
		}
	} else {
		job.WASI.Env = env
	}
	if module != nil {
		if job.WASI.Argv, err = m.Arguments.argv(m.ModuleArgs, inArgv); err != nil {
			return nil, err
		}
		job.Args, err = json.Marshal(args)
	}
	return job, err
}

// stdin returns the standard input, which is filled in once the call is admitted.
func (m *Manifest) stdin(values Values, files map[string][]runtime.File) *runtime.File {
	template, texts := parseTemplate(m.Stdin), map[string][]string{}
	maps.DeleteFunc(files, func(name string, _ []runtime.File) bool { return !template.names(name) })
	for name := range values {
		if template.names(name) {
			texts[name] = values.texts(name, m.Arguments[name].List)
		}
	}
	stdin := &runtime.File{Data: template.stdin(texts)}
	if len(files) == 0 {
		return stdin
	}
	for _, file := range slices.Concat(slices.Collect(maps.Values(files))...) {
		stdin.Size += file.Len()
	}
	stdin.Read = func() ([]byte, error) {
		texts := maps.Clone(texts)
		for name, list := range files {
			texts[name] = nil
			for _, file := range list {
				file, err := file.Load()
				if err != nil {
					return nil, err
				}
				texts[name] = append(texts[name], string(file.Data))
			}
		}
		return template.stdin(texts), nil
	}
	return stdin
}

// uriSyntax renames a file whose name would end a URI's path, or add options to it. Escaping would
// not do, since only some programs undo it.
var uriSyntax = strings.NewReplacer("?", "_", "#", "_", "%", "_")

// inURI reports whether the command makes a file argument part of a URI.
func (m *Manifest) inURI(name string) bool {
	return slices.ContainsFunc(m.Command, func(item string) bool {
		return strings.Contains(item, fileScheme) && parseTemplate(item).names(name)
	})
}
