package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// Call builds the call that values ask for. module is the tool's loaded Module, or nil when it has
// none, and open reads what a file argument names.
func (m *Manifest) Call(values Values, module *runtime.Module, open func(reference string) (runtime.File, error)) (*runtime.Call, error) {
	call := &runtime.Call{
		Tool: m.Name, RunsCode: m.RunsCode(), Writes: m.Writes, Floor: m.Floor,
		EscalateOnMemory: m.EscalateOnMemory, Limits: m.Limits.Runtime(),
	}
	args := maps.Clone(values)
	// On a command line a file is its path, and on the standard input its content.
	inArgv, inStdin := map[string][]string{}, map[string][]string{}
	stdin := parseTemplate(m.Stdin)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		argument := m.Arguments[name]
		texts := values.texts(name, argument.List)
		inArgv[name], inStdin[name] = texts, texts
		if argument.Type == Boolean && argument.Flag != "" {
			if inArgv[name] = nil; texts[0] == "true" {
				inArgv[name] = []string{argument.Flag}
			}
		}
		if argument.Type != File {
			continue
		}
		keys := make([]string, len(texts))
		inArgv[name], inStdin[name] = nil, nil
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
			call.Files = append(call.Files, file)
			inArgv[name] = append(inArgv[name], path.Join(runtime.InputDir, file.Name))
			if stdin.names(name) {
				inStdin[name] = append(inStdin[name], string(file.Data))
			}
		}
		if args[name], _ = json.Marshal(name); argument.List {
			args[name], _ = json.Marshal(keys)
		}
	}

	var env []string
	for _, name := range slices.Sorted(maps.Keys(m.Env)) {
		env = append(env, name+"="+m.Env[name])
	}
	var err error
	if len(m.Command) > 0 {
		call.Command = &runtime.Command{Image: m.ImageName(), Env: env}
		if call.Command.Argv, err = m.Arguments.argv(m.Command, inArgv); err != nil {
			return nil, err
		}
		if len(call.Command.Argv) == 0 {
			return nil, runtime.Errorf(runtime.ErrInvalidInput, "the arguments leave %s with no program to run", m.Name)
		}
		if m.Stdin != "" {
			call.Command.Stdin = bytes.NewReader(stdin.stdin(inStdin))
		}
	}
	if module != nil {
		own := *module
		if call.Command == nil {
			own.Env = env
		}
		if own.Argv, err = m.Arguments.argv(m.ModuleArgs, inArgv); err != nil {
			return nil, err
		}
		if m.Stdin != "" {
			own.Stdin = stdin.stdin(inStdin)
		}
		call.Module = &own
		call.Args, err = json.Marshal(args)
	}
	return call, err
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
