package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// maxItem is the longest argv item. Linux refuses one of 128 KiB.
const maxItem = 128<<10 - 1

// fileScheme starts an item that its program reads as a URI.
const fileScheme = "file:"

// A template alternates fixed text, at even indexes, with the names of arguments.
type template []string

// placeholder matches "{name}", and the escape "{{name}}". Other braces are plain text.
var placeholder = regexp.MustCompile(`\{\{([A-Za-z_][\w-]*)\}\}|\{([A-Za-z_][\w-]*)\}`)

func parseTemplate(item string) template {
	parts, from := template{""}, 0
	for _, match := range placeholder.FindAllStringSubmatchIndex(item, -1) {
		parts[len(parts)-1] += item[from:match[0]]
		if from = match[1]; match[2] >= 0 {
			parts[len(parts)-1] += "{" + item[match[2]:match[3]] + "}"
		} else {
			parts = append(parts, item[match[4]:match[5]], "")
		}
	}
	parts[len(parts)-1] += item[from:]
	return parts
}

// names reports whether the template holds an argument.
func (parts template) names(argument string) bool {
	for i := 1; i < len(parts); i += 2 {
		if parts[i] == argument {
			return true
		}
	}
	return false
}

func (arguments Arguments) checkTemplate(parts template, argv bool) error {
	if argv && strings.ContainsRune(strings.Join(parts, ""), 0) {
		return errors.New("holds a NUL")
	}
	lists := 0
	for i := 1; i < len(parts); i += 2 {
		argument, known := arguments[parts[i]]
		if !known {
			return fmt.Errorf("names no argument: declare [arguments.%s], or write {{%[1]s}} for the text itself", parts[i])
		}
		if argument.List {
			lists++
		}
		if argv && i == 1 && parts[0] != "" && strings.Trim(parts[0], "-") == "" && argument.free() && argument.Type != Integer {
			return fmt.Errorf("lets a caller pick any option: give %s an enum", parts[i])
		}
	}
	if argv && lists > 1 {
		return errors.New("has more than one list")
	}
	return nil
}

// free reports whether the caller, and not the manifest's author, writes the argument's text.
func (a Argument) free() bool { return a.text() || len(a.Enum) == 0 && a.Type != Boolean }

// argv fills in each template. An item with an absent argument is dropped, and one with a list is
// repeated. No value is ever split, or joined to another item.
func (arguments Arguments) argv(items []string, texts map[string][]string) ([]string, error) {
	var argv []string
	optionsEnded, dropped := false, false
	for _, item := range items {
		parts := parseTemplate(item)
		filled := []string{parts[0]}
		for i := 1; i < len(parts); i += 2 {
			name, starts := parts[i], filled
			filled = nil
			for _, start := range starts {
				for _, value := range texts[name] {
					if start == "" && strings.HasPrefix(value+parts[i+1], "-") && arguments[name].free() && !optionsEnded {
						return nil, runtime.Errorf(runtime.ErrInvalidInput, `the argument %q cannot start with "-": the program would take it for an option`, name)
					}
					if strings.ContainsRune(value, 0) {
						return nil, runtime.Errorf(runtime.ErrInvalidInput, "the argument %q holds a NUL, which no program can receive", name)
					}
					if len(start)+len(value)+len(parts[i+1]) > maxItem {
						return nil, runtime.Errorf(runtime.ErrLimitExceeded, "the argument %q is longer than the 128 KiB that a command line takes: pass it in a file", name)
					}
					filled = append(filled, start+value+parts[i+1])
				}
			}
		}
		// An option whose value was dropped would take the "--" for it.
		swallowed := dropped && len(argv) > 0 && strings.HasPrefix(argv[len(argv)-1], "-") && !strings.Contains(argv[len(argv)-1], "=")
		optionsEnded = optionsEnded || item == "--" && !swallowed
		dropped = len(filled) == 0
		for _, text := range filled {
			argv = append(append(argv, arguments.flags(parts)...), text)
		}
	}
	return argv, nil
}

// flags returns the items that go before one that was made from parts.
func (arguments Arguments) flags(parts template) (items []string) {
	for i := 1; i < len(parts); i += 2 {
		if argument := arguments[parts[i]]; argument.Flag != "" && argument.Type != Boolean {
			items = append(items, argument.Flag)
		}
	}
	return items
}

// stdin fills in the template. An absent argument is empty, and a list has a line for each item.
func (parts template) stdin(texts map[string][]string) []byte {
	pieces := slices.Clone(parts)
	for i := 1; i < len(parts); i += 2 {
		pieces[i] = strings.Join(texts[parts[i]], "\n")
	}
	return []byte(strings.Join(pieces, ""))
}
