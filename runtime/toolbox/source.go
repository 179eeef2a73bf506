package toolbox

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/internal/convert"
	"github.com/cordon/cordon/runtime/roots"
)

// sources names the arguments of parse_document that were given and say where the document is.
// Clients fill unused options with "".
func (in *invocation) sources() []string {
	return slices.DeleteFunc([]string{"path", "content_base64", "url"}, func(name string) bool { return len(in.values[name]) <= len(`""`) })
}

// document reads the file that parse_document is asked for, when that is no download.
func (in *invocation) document() (runtime.File, error) {
	limit := in.box.InputLimit()
	sources := in.sources()
	switch {
	case len(sources) > 1:
		return runtime.File{}, runtime.Errorf(runtime.ErrInvalidInput, "give only one of %s", strings.Join(sources, " and "))
	case len(sources) == 0 && in.values.Text("cursor") != "":
		return runtime.File{}, runtime.Errorf(runtime.ErrInvalidInput, "the cursor's text is no longer kept: repeat the first call's arguments with it")
	case len(sources) == 0 && in.values["content_base64"] == nil:
		return runtime.File{}, runtime.Errorf(runtime.ErrInvalidInput, "give path, or content_base64 with name")
	case len(sources) == 0 || sources[0] == "content_base64":
		data, err := decodeBase64(in.values.Text("content_base64"))
		return runtime.File{Name: convert.SafeName(in.values.Text("name")), Origin: runtime.External, Data: data}, err
	}
	path := in.values.Text("path")
	if place, err := in.box.options.Roots.Find(path); err == nil && place.IsDir() {
		return listing(place)
	}
	return in.open(path, limit)
}

// decodeBase64 takes either alphabet, with or without padding, line ends or a data: prefix.
func decodeBase64(text string) ([]byte, error) {
	if strings.HasPrefix(text, "data:") {
		_, text, _ = strings.Cut(text, ",")
	}
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	data, err := encoding.DecodeString(strings.TrimRight(strings.TrimSpace(text), "=\r\n"))
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "content_base64 is not base64 (%w): encode the file's bytes, even for text", err)
	}
	return data, nil
}

// listing describes a folder as a CSV file. Names are untrusted text, and so go through a parser as
// any other does.
func listing(folder *roots.Place) (runtime.File, error) {
	entries, more, err := folder.Entries()
	if err != nil {
		return runtime.File{}, err
	}
	rows := [][]string{{"name", "type", "bytes", "modified"}}
	for _, entry := range entries {
		name, kind, size := entry.Name(), "other", ""
		switch {
		case entry.IsDir():
			name, kind = name+"/", "folder"
		case entry.Mode()&fs.ModeSymlink != 0:
			kind = "link"
		case entry.Mode().IsRegular():
			kind, size = "file", strconv.FormatInt(entry.Size(), 10)
		}
		rows = append(rows, []string{strings.ToValidUTF8(name, "\uFFFD"), kind, size, entry.ModTime().UTC().Format(time.RFC3339)})
	}
	if more {
		rows = append(rows, []string{fmt.Sprintf("(entries beyond %d are left out)", roots.MaxEntries), "", "", ""})
	}
	table := bytes.NewBufferString("\uFEFF")
	err = csv.NewWriter(table).WriteAll(rows)
	return runtime.File{Name: convert.SafeName(filepath.Base(folder.Path()) + ".csv"), Origin: folder.Origin, Data: table.Bytes()}, err
}
