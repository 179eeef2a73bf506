package watch

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAnArchiveDependsOnlyOnNamesContentAndExecuteBits(t *testing.T) {
	pack := func(mode os.FileMode, modified time.Time) []byte {
		dir := t.TempDir()
		program := filepath.Join(dir, "bin", "run")
		var archive bytes.Buffer
		if err := errors.Join(
			os.Mkdir(filepath.Dir(program), 0o700), os.WriteFile(program, []byte("text"), mode), os.Chtimes(program, modified, modified),
			os.Symlink("/", filepath.Join(dir, "link")), os.WriteFile(filepath.Join(dir, "skipped"), nil, mode),
			Pack(&archive, dir, func(name string) bool { return name == "skipped" }),
		); err != nil {
			t.Fatal(err)
		}
		return archive.Bytes()
	}
	archive := pack(0o700, time.Now())
	if !bytes.Equal(archive, pack(0o755, time.Unix(1, 0))) || bytes.Equal(archive, pack(0o644, time.Now())) {
		t.Error("the archive depends on something else")
	}
	var listing string
	entries := tar.NewReader(bytes.NewReader(archive))
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		listing += fmt.Sprintf("%s %d %s;", header.Name, header.Size, header.Linkname)
	}
	if listing != "bin 0 ;bin/run 4 ;link 0 /;" {
		t.Error(listing)
	}
}
