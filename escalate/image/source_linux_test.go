package image

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/cordon/cordon/runtime"
)

func version(t testing.TB, text string) v1.Image {
	return imageOf(t, v1.Config{Env: []string{"PATH=/opt"}}, []entry{file("a", "base")}, []entry{file("version", text)})
}

var foreign = v1.Platform{OS: "linux", Architecture: "s390x"}

// twoPlatforms has the wrong platform's image first.
func twoPlatforms(t testing.TB, ours v1.Image) v1.ImageIndex {
	return mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: version(t, "foreign"), Descriptor: v1.Descriptor{Platform: &foreign}},
		mutate.IndexAddendum{Add: ours, Descriptor: v1.Descriptor{Platform: &platform}})
}

// loopback is a registry with one tag. Its hook, when set, may answer a request in its place.
type loopback struct {
	Source
	hook atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func serve(t *testing.T, built v1.Image) *loopback {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	l, handler := &loopback{}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hook := l.hook.Load(); hook == nil || !(*hook)(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	l.Ref = server.Listener.Addr().String() + "/tool:1"
	l.push(t, built)
	return l
}

func (l *loopback) push(t *testing.T, built v1.Image) {
	tag, err := name.ParseReference(l.Ref)
	must(t, err)
	must(t, remote.WriteIndex(tag, twoPlatforms(t, built)))
}

func lastLayer(t *testing.T, built v1.Image) (digest v1.Hash, compressed []byte) {
	layers, err := built.Layers()
	must(t, err)
	digest, err = layers[len(layers)-1].Digest()
	must(t, err)
	stream, err := layers[len(layers)-1].Compressed()
	must(t, err)
	compressed, err = io.ReadAll(stream)
	must(t, err)
	return digest, compressed
}

func layoutOf(t *testing.T, index v1.ImageIndex) Source {
	dir := t.TempDir()
	_, err := layout.Write(dir, index)
	must(t, err)
	return Source{Archive: dir}
}

// packed turns a layout into an archive, through a compressor.
func packed(t *testing.T, source Source, compress func(io.Writer) io.WriteCloser) Source {
	out, err := os.Create(filepath.Join(t.TempDir(), "archive"))
	must(t, err)
	stream := compress(out)
	writer := tar.NewWriter(stream)
	must(t, errors.Join(writer.AddFS(os.DirFS(source.Archive)), writer.Close(), stream.Close()))
	_ = out.Close()
	return Source{Archive: out.Name()}
}

func TestEverySourceGivesTheSameImage(t *testing.T) {
	original := version(t, "1")
	dir := layoutOf(t, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: twoPlatforms(t, original)}))
	digests := map[string]bool{}
	for kind, source := range map[string]Source{
		"reference": serve(t, original).Source, "docker save": saved(t, original), "layout": dir,
		"tar":  packed(t, dir, func(w io.Writer) io.WriteCloser { return w.(*os.File) }),
		"gzip": packed(t, dir, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
		"zstd": packed(t, dir, func(w io.Writer) io.WriteCloser { encoder, _ := zstd.NewWriter(w); return encoder }),
	} {
		built, err := prepare(t, source)
		if err != nil {
			t.Fatalf("%s: %v", kind, err)
		}
		if got := listing(t, built.Root); got != "a=base version=1" || strings.Join(built.Env, " ") != "PATH=/opt" {
			t.Errorf("%s: the files are %q, and the environment %q", kind, got, built.Env)
		}
		digests[built.Digest] = true
	}
	if len(digests) != 1 {
		t.Errorf("the digests are %v", digests)
	}
}

func TestABadSourceIsNamedAndLeavesNoImage(t *testing.T) {
	original := version(t, "1")
	digest, _ := lastLayer(t, original)
	_, other := lastLayer(t, version(t, "2"))

	altered := layoutOf(t, twoPlatforms(t, original))
	must(t, os.WriteFile(filepath.Join(altered.Archive, "blobs", "sha256", digest.Hex), other, 0o600))
	lying := serve(t, original)
	lying.hook.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, digest.Hex) {
			_, _ = w.Write(other)
		}
		return strings.HasSuffix(r.URL.Path, digest.Hex)
	}))
	elsewhere, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: foreign.OS, Architecture: foreign.Architecture})
	must(t, err)
	junk := filepath.Join(t.TempDir(), "junk")
	must(t, os.WriteFile(junk, bytes.Repeat([]byte("junk"), 500), 0o600))

	for want, source := range map[string]Source{
		"does not match its digest": altered,
		"layer 2":                   lying.Source,
		"cannot pull":               {Ref: lying.Ref + "0"},
		"built for linux/s390x":     saved(t, elsewhere),
		"holds 2 images":            layoutOf(t, mutate.AppendManifests(twoPlatforms(t, original), mutate.IndexAddendum{Add: version(t, "2")})),
		"give an OCI archive":       {Archive: junk},
		"no such file":              {Archive: junk + ".tar"},
		"exactly one":               {Archive: junk, Packages: []string{"jq"}},
		"not an OCI reference":      {Ref: "a b"},
		"not the name of a Debian":  {Packages: []string{"--reinstall"}},
	} {
		store := storeOf(t, t.TempDir(), source)
		_, err := store.Prepare(t.Context(), "x", nil)
		expectError(t, err, want)
		if _, err := store.Get("x"); !errors.Is(err, runtime.ErrTierUnavailable) {
			t.Errorf("%s: Get gives %v", want, err)
		}
	}
}

func TestSetupCanBeInterruptedAndRepeated(t *testing.T) {
	source, dir := serve(t, version(t, "1")), t.TempDir()
	store := storeOf(t, dir, source.Source)
	digest, _ := lastLayer(t, version(t, "1"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	source.hook.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, digest.Hex) {
			cancel()
		}
		return false
	}))
	if _, err := store.Prepare(ctx, "x", nil); !errors.Is(err, context.Canceled) {
		t.Fatalf("the error is %v", err)
	}
	_, err := store.Get("x")
	expectError(t, err, "run `cordon setup`")
	if left := listing(t, dir); strings.Contains(left, "base") {
		t.Errorf("half an image is left: %s", left)
	}

	_, err = store.Prepare(t.Context(), "x", nil)
	must(t, err)
	source.hook.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		t.Errorf("a second setup asks for %s", r.URL)
		return false
	}))
	_, err = storeOf(t, dir, source.Source).Prepare(t.Context(), "x", nil)
	must(t, err)
	_, err = storeOf(t, dir, Source{Ref: source.Ref + "0"}).Get("x")
	expectError(t, err, "its source has changed")
}

func TestAReplacedImageStaysWhileItIsInUse(t *testing.T) {
	source, dir := serve(t, version(t, "1")), t.TempDir()
	server, setup := storeOf(t, dir, source.Source), storeOf(t, dir, source.Source)
	old, err := server.Prepare(t.Context(), "x", nil)
	must(t, err)
	source.push(t, version(t, "2"))
	setup.Refresh()
	_, err = setup.Prepare(t.Context(), "x", nil)
	must(t, err)
	current, err := server.Get("x")
	must(t, err)
	if got := listing(t, old.Root) + ", " + listing(t, current.Root); got != "a=base version=1, a=base version=2" {
		t.Errorf("the two images hold %s", got)
	}
	must(t, server.Close())
	_, err = setup.Prepare(t.Context(), "x", nil)
	must(t, err)
	if _, err := os.Stat(old.Root); err == nil {
		t.Error("the old image outlives its last user")
	}
}
