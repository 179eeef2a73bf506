package toolbox

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cordon/cordon/internal/credential"
	"github.com/cordon/cordon/runtime"
)

// The records that search.sh writes. Each starts with a path in the sandbox, whose host path follows mountDir.
var (
	matchRecord   = regexp.MustCompile(`(?m)^` + mountDir + `(/[^\x00]*)\x00(\d{1,18}):(.*)\n`)
	countRecord   = regexp.MustCompile(`(?m)^` + mountDir + `(/[^\x00]*)\x00(\d)\n`)
	ignoredRecord = regexp.MustCompile(`(?m)^ignoring ` + mountDir + `(/.*): (Ignore|failed)[^:]*$`)
	// binaryNotice follows the matches that came before a file's first NUL. It has no NUL itself.
	binaryNotice = regexp.MustCompile(`(?m)^[^\x00\n]*: (WARNING: stopped searching binary file|binary file matches)[^\x00\n]*\n`)
)

// searchOutput is what search.sh left.
type searchOutput struct {
	*runtime.Result
	credentials credential.List
}

func (o searchOutput) file(name string) string {
	if at := slices.IndexFunc(o.Files, func(file runtime.File) bool { return file.Name == name }); at >= 0 {
		return string(o.Files[at].Data)
	}
	return ""
}

type match struct {
	path, text string
	line       int
	// order sorts paths as ripgrep does, name by name.
	order string
}

// matches returns up to limit bytes of PATH:LINE:TEXT, and whether there is more. A line that is not
// UTF-8 comes from the search in Windows-1252, if that has it too.
func (o searchOutput) matches(limit runtime.Size) (_ string, more bool) {
	var all []match
	for _, output := range []string{string(o.Stdout), o.file("latin")} {
		more = more || len(output) > int(limit)
		output = binaryNotice.ReplaceAllString(output[:min(len(output), int(limit))], "")
		var last match
		withheld := false
		for _, record := range matchRecord.FindAllStringSubmatch(output, -1) {
			if record[1] != last.path {
				// The sandbox keeps these back too, but by globs, which know no links and fewer spellings.
				last.path, last.order, withheld = record[1], strings.ReplaceAll(record[1], "/", "\x00"), o.credentials.Has(record[1])
			}
			if last.line, _ = strconv.Atoi(record[2]); !withheld {
				last.text = record[3]
				all = append(all, last)
			}
		}
	}
	place := func(a, b match) int { return cmp.Or(strings.Compare(a.order, b.order), a.line-b.line) }
	slices.SortStableFunc(all, place)
	var text strings.Builder
	for i := 0; i < len(all); i++ {
		found := all[i]
		if i+1 < len(all) && place(found, all[i+1]) == 0 {
			if i++; !utf8.ValidString(found.text) {
				found = all[i]
			}
		}
		fmt.Fprintf(&text, "%s:%d:%s\n", found.path, found.line, found.text)
	}
	return strings.ToValidUTF8(text.String(), "\uFFFD"), more || o.Truncated
}

// faults returns ripgrep's own messages, with host paths. Those about credentials are left to skipped.
func (o searchOutput) faults() (faults []string) {
	for line := range strings.Lines(strings.ToValidUTF8(string(o.Stderr), "\uFFFD")) {
		if !strings.Contains(line, "preprocessor command") {
			faults = append(faults, strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(line, "\n"), "rg: "), mountDir))
		}
	}
	return faults
}

// skipped returns a warning for each kind of file that was not searched, or not in its own encoding.
func (o searchOutput) skipped() (warnings []string) {
	var credentials, binary, ignored, links, latin []string
	// known has the text files, and those for which ripgrep has given a reason of its own.
	known := map[string]bool{}
	for _, fault := range o.faults() {
		known[fault[:max(strings.LastIndex(fault, ": "), 0)]] = true
	}
	for _, record := range countRecord.FindAllStringSubmatch(o.file("counts"), -1) {
		if known[record[1]] = true; record[2] != "0" {
			latin = append(latin, record[1])
		}
	}
	for path := range strings.SplitSeq(o.file("files"), "\x00") {
		switch path = strings.TrimPrefix(path, mountDir); {
		case path == "":
		case o.credentials.Has(path):
			credentials = append(credentials, path)
		case !known[path]:
			binary = append(binary, path)
		}
	}
	for _, record := range ignoredRecord.FindAllStringSubmatch(o.file("ignored"), -1) {
		if record[2] == "Ignore" {
			ignored = append(ignored, record[1])
		} else {
			links = append(links, record[1])
		}
	}
	for _, kind := range []struct {
		paths      []string
		what, next string
	}{
		{credentials, "skipped files of credentials", "only the operator can allow one, in " + credential.Setting},
		{binary, "skipped binary files", "parse_document reads PDF, Office files and archives"},
		{ignored, "skipped what .gitignore or .ignore lists", "name one in path to search it"},
		{links, "skipped links and special files", "name a link in path to follow it"},
		{latin, "searched files that are not UTF-8 as Windows-1252", "other alphabets may not match there, and parse_document detects them"},
	} {
		if len(kind.paths) > 0 {
			warnings = append(warnings, strings.ToValidUTF8(fmt.Sprintf("%s (%d): %s; %s", kind.what, len(kind.paths), some(kind.paths), kind.next), "\uFFFD"))
		}
	}
	return warnings
}
