package toolbox

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/internal/convert"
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
	if places, err := in.box.options.Roots.FindAll(path); err == nil && places[0].IsDir() {
		in.lists = true
		return listing(places)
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
