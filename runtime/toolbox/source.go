package toolbox

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// sources names the arguments of parse_document that were given and say where the document is.
// Clients fill unused options with "".
func (in *invocation) sources() []string {
	return slices.DeleteFunc([]string{"path", "content_base64", "url"}, func(name string) bool { return len(in.values[name]) <= len(`""`) })
}

// document finds the file that parse_document is asked for, when that is no download.
func (in *invocation) document() (runtime.File, error) {
	sources, path := in.sources(), in.values.Text("path")
	switch {
	case len(in.Files) > 0:
		return safely(in.Files[0], nil)
	case len(sources) > 1:
		return runtime.File{}, runtime.Errorf(runtime.ErrInvalidInput, "give only one of %s", strings.Join(sources, " and "))
	case len(sources) == 0 && in.values.Text("cursor") != "":
		return runtime.File{}, runtime.Errorf(runtime.ErrInvalidInput, "the cursor's text is no longer kept: repeat the first call's arguments with it")
	case len(sources) == 0 && in.values["content_base64"] == nil:
		return runtime.File{}, runtime.Errorf(runtime.ErrInvalidInput, "give path, or content_base64 with name")
	case len(sources) == 0 || sources[0] == "content_base64":
		data, err := decodeBase64(in.values.Bytes("content_base64"))
		return safely(runtime.File{Name: in.values.Text("name"), Origin: runtime.External, Data: data}, err)
	case in.isOutput(path):
		return in.open(path, in.box.InputLimit())
	}
	places, err := in.roots.FindAll(path)
	if err != nil {
		return runtime.File{}, err
	}
	if in.lists = places[0].IsDir(); in.lists {
		return listing(places)
	}
	in.found = places[0].Path()
	return safely(places[0].File(in.box.InputLimit()))
}

// decodeBase64 takes either alphabet, with or without padding, line ends or a data: prefix.
func decodeBase64(text []byte) ([]byte, error) {
	if bytes.HasPrefix(text, []byte("data:")) {
		_, text, _ = bytes.Cut(text, []byte(","))
	}
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	data, err := encoding.AppendDecode(nil, bytes.TrimRight(bytes.TrimSpace(text), "=\r\n"))
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "content_base64 is not base64 (%w): encode the file's bytes, even for text", err)
	}
	return data, nil
}
