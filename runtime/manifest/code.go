package manifest

import (
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
	"strings"
)

// RunsCode reports whether a caller can choose what the tool executes.
func (m *Manifest) RunsCode() bool { return m.WhyCode("") != "" }

// WhyCode says why a caller can choose what the tool executes, and is empty if none can. Where the
// manifest can settle that, it also says what to write in path, the manifest's file.
func (m *Manifest) WhyCode(path string) string {
	for _, name := range slices.Sorted(maps.Keys(m.Arguments)) {
		if m.Arguments[name].Type == Code {
			return fmt.Sprintf("the argument %s is code", name)
		}
	}
	if m.interprets() {
		return "the command hands its arguments to a program that runs them"
	}
	free := slices.DeleteFunc(m.CommandText(), func(name string) bool { return m.Arguments[name].Data || m.Arguments[name].confined() })
	if len(free) == 0 {
		return ""
	}
	return fmt.Sprintf("the command gets free text, which counts as code (if the program never runs it, set `data = true` for arguments.%s in %s)",
		strings.Join(free, " and arguments."), path)
}

// CommandText names the arguments by which words of the caller's own reach the command, on its command
// line or its standard input.
func (m *Manifest) CommandText() (names []string) {
	if len(m.Command) == 0 {
		return nil
	}
	for _, item := range append([]string{m.Stdin}, m.Command...) {
		parts := parseTemplate(item)
		for i := 1; i < len(parts); i += 2 {
			if m.Arguments[parts[i]].text() {
				names = append(names, parts[i])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// text reports whether the caller writes the argument in words of its own.
func (a Argument) text() bool { return a.Type == JSON || a.Type == String && len(a.Enum) == 0 }

// confined reports whether a string's pattern covers its whole value, and has no room for a program.
// One that leaves an end open lets any text follow or come first.
func (a Argument) confined() bool {
	pattern, err := syntax.Parse(a.Pattern, syntax.Perl)
	return a.Type == String && err == nil && anchored(pattern, syntax.OpBeginText) && anchored(pattern, syntax.OpEndText) && !open(pattern)
}

// open reports whether a pattern repeats something like ".", which admits the punctuation of code.
func open(pattern *syntax.Regexp) bool {
	repeats := pattern.Op == syntax.OpStar || pattern.Op == syntax.OpPlus || pattern.Op == syntax.OpRepeat
	return repeats && admits(pattern, '(') && admits(pattern, ';') || slices.ContainsFunc(pattern.Sub, open)
}

func admits(pattern *syntax.Regexp, r rune) bool {
	switch pattern.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return true
	case syntax.OpCharClass:
		for span := range slices.Chunk(pattern.Rune, 2) {
			if span[0] <= r && r <= span[1] {
				return true
			}
		}
	}
	return slices.ContainsFunc(pattern.Sub, func(part *syntax.Regexp) bool { return admits(part, r) })
}

func anchored(pattern *syntax.Regexp, anchor syntax.Op) bool {
	holds := func(part *syntax.Regexp) bool { return anchored(part, anchor) }
	switch pattern.Op {
	case syntax.OpConcat, syntax.OpCapture:
		return slices.ContainsFunc(pattern.Sub, holds)
	case syntax.OpAlternate:
		return !slices.ContainsFunc(pattern.Sub, func(part *syntax.Regexp) bool { return !holds(part) })
	}
	return pattern.Op == anchor
}
