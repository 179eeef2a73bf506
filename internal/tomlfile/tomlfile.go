// Package tomlfile reads TOML strictly, and reports every fault with its file and line.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/cordon/cordon/internal/bounded"
)

// maxSize is the largest document, whether it is a file or a module carries it.
const maxSize = 1 << 20

// File is a TOML document and the name under which its faults are reported.
type File struct {
	Name string
	Data []byte
}

// Read loads a file of at most 1 MiB.
func Read(path string) (File, error) {
	data, err := bounded.ReadFile(path, maxSize)
	return File{Name: path, Data: data}, err
}

// text drops the byte order mark that Windows editors add.
func (f File) text() []byte { return bytes.TrimPrefix(f.Data, []byte("\uFEFF")) }

// goTypes matches the part of the decoder's message that names Go's types and not the user's keys.
var goTypes = regexp.MustCompile(`cannot (?:decode|store) (?:TOML |an? )?(.+?) in(?:to)? (?:struct field \S+ of type |an? )?(\S+)$`)

// Decode fills target. A key that target lacks is an error.
func (f File) Decode(target any) error {
	switch {
	case len(f.Data) > maxSize:
		return fmt.Errorf("%s: the file is larger than 1 MiB", f.Name)
	case bytes.HasPrefix(f.Data, []byte("\xff\xfe")), bytes.HasPrefix(f.Data, []byte("\xfe\xff")):
		return fmt.Errorf("%s: the file is UTF-16: save it as UTF-8", f.Name)
	}
	err := toml.NewDecoder(bytes.NewReader(f.text())).DisallowUnknownFields().Decode(target)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var errs []error
		for _, fault := range unknown.Errors {
			line, _ := fault.Position()
			errs = append(errs, fmt.Errorf("%s:%d: unknown key %s", f.Name, line, strings.Join(fault.Key(), ".")))
		}
		return errors.Join(errs...)
	}
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		message := strings.TrimPrefix(fault.Error(), "toml: ")
		if match := goTypes.FindStringSubmatch(message); match != nil {
			message = fmt.Sprintf("this key takes %s, and has a TOML %s", describe(match[2]), match[1])
		}
		return fmt.Errorf("%s:%d: %s", f.Name, line, message)
	}
	if err != nil {
		return fmt.Errorf("%s:%d: %w", f.Name, f.firstBadLine(reflect.TypeOf(target).Elem()), err)
	}
	return nil
}

// firstBadLine places a fault that the decoder does not, such as a number where a duration belongs,
// by finding the shortest run of expressions that has it.
func (f File) firstBadLine(target reflect.Type) int {
	text := f.text()
	var parser unstable.Parser
	var starts []int
	for parser.Reset(text); parser.NextExpression(); {
		if keys := parser.Expression().Key(); keys.Next() {
			starts = append(starts, bytes.LastIndexByte(text[:keys.Node().Raw.Offset], '\n')+1)
		}
	}
	good := sort.Search(len(starts), func(i int) bool { return toml.Unmarshal(text[:starts[i]], reflect.New(target).Interface()) != nil })
	if good == 0 {
		return 1
	}
	return bytes.Count(text[:starts[good-1]], []byte("\n")) + 1
}

func describe(goType string) string {
	switch goType = strings.TrimPrefix(goType, "*"); {
	case strings.HasPrefix(goType, "[]"):
		return "an array"
	case goType == "string":
		return "a string"
	case goType == "bool":
		return "true or false"
	case strings.Contains(goType, "int"):
		return "an integer"
	case strings.HasPrefix(goType, "float"):
		return "a number"
	}
	return "another type"
}

// Errorf reports a fault at a dotted key, such as "grants.0.host", or else at the nearest table
// around it that the file has.
func (f File) Errorf(key, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s: %w", f.Name, f.line(key), key, fmt.Errorf(format, args...))
}

func (f File) line(key string) int {
	var parser unstable.Parser
	parser.Reset(f.text())
	line, best, table, counts := 1, "", "", map[string]int{}
	for parser.NextExpression() {
		node := parser.Expression()
		var parts []string
		var start unstable.Range
		for keys := node.Key(); keys.Next(); {
			parts, start = append(parts, string(keys.Node().Data)), keys.Node().Raw
		}
		here := strings.Join(parts, ".") + "."
		switch node.Kind {
		case unstable.ArrayTable:
			table = here + strconv.Itoa(counts[here]) + "."
			counts[here]++
			here = table
		case unstable.Table:
			table = here
		default:
			here = table + here
		}
		if len(here) > len(best) && strings.HasPrefix(key+".", here) {
			line, best = parser.Shape(start).Start.Line, here
		}
	}
	return line
}

// Duration is a span of time written with a unit: "30s", "5m", "24h". It is a struct so that a bare
// number is an error, and not a count of nanoseconds.
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration < 0 {
		return fmt.Errorf(`%q is not a duration: write one like "30s" or "5m"`, text)
	}
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }
