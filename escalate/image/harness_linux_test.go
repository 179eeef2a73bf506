package image

import (
	"archive/tar"
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// entry is a member of a layer. A regular file's content is in Linkname.
type entry = tar.Header

func file(name, content string) entry {
	return entry{Typeflag: tar.TypeReg, Name: name, Linkname: content}
}

func folder(name string) entry { return entry{Typeflag: tar.TypeDir, Name: name, Mode: 0o755} }

func symlink(name, target string) entry {
	return entry{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func hardLink(name, target string) entry {
	return entry{Typeflag: tar.TypeLink, Name: name, Linkname: target}
}

// tarOf leaves out an entry that no tar file can hold.
func tarOf(entries ...entry) []byte {
	var data bytes.Buffer
	writer := tar.NewWriter(&data)
	for _, e := range entries {
		var content string
		if e.Mode = cmp.Or(e.Mode, 0o644); e.Typeflag == tar.TypeReg {
			content, e.Linkname = e.Linkname, ""
			e.Size = cmp.Or(e.Size, int64(len(content)))
		}
		if writer.WriteHeader(&e) == nil {
			_, _ = io.WriteString(writer, content)
		}
	}
	_ = writer.Close()
	return data.Bytes()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func imageOf(t testing.TB, config v1.Config, layers ...[]entry) v1.Image {
	t.Helper()
	built, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: platform.OS, Architecture: platform.Architecture, Config: config})
	must(t, err)
	for _, entries := range layers {
		data := tarOf(entries...)
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil })
		must(t, err)
		built, err = mutate.AppendLayers(built, layer)
		must(t, err)
	}
	return built
}

// saved writes an image as `docker save` does.
func saved(t testing.TB, built v1.Image) Source {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.tar")
	must(t, tarball.WriteToFile(path, nil, built))
	return Source{Archive: path}
}

// storeOf returns a store in dir whose one image is named "x".
func storeOf(t testing.TB, dir string, source Source) *Store {
	store := NewStore(dir, map[string]Source{"x": source})
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func prepare(t testing.TB, source Source) (*Image, error) {
	return storeOf(t, t.TempDir(), source).Prepare(t.Context(), "x", nil)
}

// listing gives the files and links below root as "name=content" and "name->target".
func listing(t testing.TB, root string) string {
	t.Helper()
	var found []string
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, root+"/")
		if target, err := os.Readlink(path); err == nil {
			found = append(found, name+"->"+target)
		} else if content, err := os.ReadFile(path); err == nil && entry.Type().IsRegular() {
			found = append(found, name+"="+string(content))
		} else {
			found = append(found, name+" is "+entry.Type().String())
		}
		return nil
	}))
	return strings.Join(found, " ")
}

func expectError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want one with %q", err, want)
	}
}
