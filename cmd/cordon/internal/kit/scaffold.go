package kit

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/guest"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/manifest"
)

// starters has the same small parser in each language, and under "all" what they share. A file that
// ends in .in loses that ending, and gets the tool's name for each @NAME@.
//
//go:embed all:starter
var starters embed.FS

// sdkFolder holds a Go tool's copy of the SDK, as a module of its own.
const sdkFolder = "cordon-sdk"

// New makes dir a working tool in a language. The tool takes the folder's name.
func New(dir, languageName string) error {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	name := filepath.Base(absolute)
	if !manifest.ValidName(name) {
		return runtime.Errorf(runtime.ErrInvalidInput, "%q cannot name a tool: use up to 64 letters, digits, _ and -", name)
	}
	if _, known := languages[languageName]; !known {
		return runtime.Errorf(runtime.ErrInvalidInput, "there is no starter in %q: use go, rust or c", languageName)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return runtime.Errorf(runtime.ErrInvalidInput, "%s is not empty: choose another name", dir)
	}
	files := map[string]string{}
	for _, folder := range []string{"starter/all", "starter/" + languageName} {
		// What two folders both have is joined.
		err = errors.Join(err, eachFile(starters, folder, func(file, content string) {
			if plain, ok := strings.CutSuffix(file, ".in"); ok {
				file, content = plain, strings.ReplaceAll(content, "@NAME@", name)
			}
			files[strings.TrimPrefix(file, folder+"/")] += content
		}))
	}
	if languageName == "go" {
		files[sdkFolder+"/go.mod"] = "module github.com/cordon/cordon\n\ngo 1.26\n"
		err = errors.Join(err, eachFile(guest.Source, ".", func(file, content string) {
			if !strings.HasSuffix(file, "_test.go") {
				files[path.Join(sdkFolder, "guest", file)] = content
			}
		}))
	}
	for file, content := range files {
		if file = filepath.Join(dir, file); err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(content), 0o666))
		}
	}
	return err
}

func eachFile(tree fs.FS, folder string, visit func(file, content string)) error {
	return fs.WalkDir(tree, folder, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, file)
		visit(file, string(content))
		return err
	})
}
