package manifest

import (
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/tomlfile"
	"github.com/cordon/cordon/runtime"
)

// maxMagic is the longest signature that a tool can claim, in bytes.
const maxMagic = 64

var (
	toolName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	imageName    = regexp.MustCompile(`^([A-Za-z0-9][\w.:/@-]{0,511})?$`)
	packageName  = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+(=[A-Za-z0-9.+:~-]+)?$`)
	digest       = regexp.MustCompile(`^(sha256:[0-9a-f]{64})?$`)
)

// ValidName reports whether a tool can have a name. Such a name is also safe as a file's.
func ValidName(name string) bool { return toolName.MatchString(name) }

func (m *Manifest) validate(file tomlfile.File) error {
	native, wasm := len(m.Command) > 0, m.Module != ""
	for _, rule := range []struct {
		broken       bool
		key, message string
	}{
		{!ValidName(m.Name), "name", "give a name of up to 64 letters, digits, _ and -"},
		{strings.TrimSpace(m.Description) == "", "description", "say what the tool does, for the model that picks it"},
		{m.Floor < 0 || m.Floor > runtime.MicroVM, "floor", "name a tier"},
		{!native && !wasm, "command", "give a command, a module or both"},
		{native && m.ImageName() == "", "image", "name the image that holds the command, or list its Debian packages"},
		{!native && m.ImageName() != "", "image", "an image needs a command"},
		{m.Image != "" && len(m.Packages) > 0, "packages", "give an image or packages, not both"},
		{!imageName.MatchString(m.Image), "image", `write an image's name, or a reference like "python:3.13-slim"`},
		{slices.ContainsFunc(m.Packages, func(p string) bool { return !packageName.MatchString(p) }), "packages", "write the names of Debian packages"},
		{!wasm && len(m.ModuleArgs) > 0, "module_args", "these need a module"},
		{!digest.MatchString(m.ModuleDigest), "module_digest", "write sha256: and 64 lower-case hexadecimal digits"},
		{m.EscalateOnMemory && (!native || !wasm), "escalate_on_memory", "this needs both a module and a command"},
		{m.Claims.Any() && m.DocumentArgument() == "", "claims", "a tool that claims files takes one file argument, and requires no other"},
	} {
		if rule.broken {
			return file.Errorf(rule.key, "%s", rule.message)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Arguments)) {
		if key, err := m.Arguments[name].validate(name); err != nil {
			return file.Errorf("arguments."+name+key, "%w", err)
		}
	}
	for name, value := range m.Env {
		if !variableName.MatchString(name) || strings.ContainsRune(value, 0) {
			return file.Errorf("env."+name, "this cannot be an environment variable")
		}
	}
	if m.OutputSchema != "" {
		if _, err := parseSchema(m.OutputSchema); err != nil {
			return file.Errorf("output_schema", "%w", err)
		}
	}
	if err := m.Limits.Validate(); err != nil {
		return file.Errorf("limits", "%w", err)
	}
	for i := range m.Grants {
		if err := m.Grants[i].Validate(); err != nil {
			return file.Errorf(fmt.Sprintf("grants.%d", i), "%w", err)
		}
	}
	if err := m.Claims.validate(file); err != nil {
		return err
	}
	return m.validateTemplates(file)
}

func (c Claims) validate(file tomlfile.File) error {
	for _, extension := range c.Extensions {
		if len(extension) < 2 || extension[0] != '.' {
			return file.Errorf("claims.extensions", "%q is not like \".ics\"", extension)
		}
	}
	for _, magic := range c.Magic {
		if raw, err := hex.DecodeString(magic); err != nil || len(raw) == 0 || len(raw) > maxMagic {
			return file.Errorf("claims.magic", "%q is not 1 to %d bytes in hexadecimal", magic, maxMagic)
		}
	}
	return nil
}

func (m *Manifest) validateTemplates(file tomlfile.File) error {
	for key, items := range map[string][]string{"command": m.Command, "module_args": m.ModuleArgs, "stdin": {m.Stdin}} {
		for _, item := range items {
			if err := m.Arguments.checkTemplate(parseTemplate(item), key != "stdin"); err != nil {
				return file.Errorf(key, "%q %w", item, err)
			}
		}
	}
	return nil
}

// DocumentArgument names the argument that takes a claimed file, or is empty when no single one can.
func (m *Manifest) DocumentArgument() string {
	found := ""
	for name, argument := range m.Arguments {
		switch {
		case argument.Type == File && !argument.List && found == "":
			found = name
		case argument.Type == File || argument.Required:
			return ""
		}
	}
	return found
}
