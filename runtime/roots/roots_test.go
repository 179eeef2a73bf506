//go:build unix

package roots

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cordon/cordon/runtime"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree makes files that hold their own names, and links written as "name -> target".
func tree(t *testing.T, entries ...string) string {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, entry := range entries {
		name, target, link := strings.Cut(strings.ReplaceAll(entry, "TOP", top), " -> ")
		path := filepath.Join(top, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if link {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(name), 0o644))
		}
	}
	return top
}

func open(t *testing.T, list ...Root) *Roots {
	r, err := Open(list...)
	must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func read(r *Roots, path string) (string, error) {
	place, err := r.Find(path)
	if err != nil {
		return "", err
	}
	data, err := load(place)
	return fmt.Sprint(string(data), " ", place.Origin), err
}

func TestWhatIsReadAndItsLabel(t *testing.T) {
	top := tree(t, "in/a", "in/uploads/b", "ex/c", "ex/vetted/d", "in-private/e", "secret", "in/dots..name",
		"in/near -> a", "in/sub/up -> ../a", "in/absolute -> TOP/in/a", "in/to-ex -> ../ex/c", "in/to-uploads -> uploads/b",
		"ex/to-in -> ../in/a", "in/via-ex -> ../ex/to-in", "in/out -> ../secret", "in/out-dir -> TOP", "in/loop -> loop",
		"in/dangling -> ../nothing", "alias -> in", "in/via-outside -> ../alias/a")
	must(t, syscall.Mkfifo(top+"/in/fifo", 0o644))
	r := open(t, Root{Path: top + "/alias", Origin: runtime.Internal}, Root{Path: top + "/in/uploads", Origin: runtime.External},
		Root{Path: top + "/ex", Origin: runtime.External}, Root{Path: top + "/ex/vetted", Origin: runtime.Internal})
	t.Chdir(top)
	for path, want := range map[string]string{
		"a": "in/a internal", "./a": "in/a internal", top + "/in/a": "in/a internal", top + "/alias/a": "in/a internal", "in/a": "in/a internal",
		"near": "in/a internal", "sub/up": "in/a internal", "absolute": "in/a internal", "dots..name": "in/dots..name internal",
		"c": "ex/c external", "uploads/b": "in/uploads/b external", "d": "ex/vetted/d external",
		"to-ex": "ex/c external", "to-uploads": "in/uploads/b external",
		"to-in": "in/a external", "via-ex": "in/a external", "via-outside": "in/a external",
	} {
		if got, err := read(r, path); got != want {
			t.Errorf("%s: got %q, %v; want %q", path, got, err, want)
		}
	}
	for want, paths := range map[runtime.ErrorCode][]string{
		runtime.ErrDenied: {
			"../secret", "sub/../a", top + "/in/../secret", top + "/secret", top + "/nothing", top + "/in-private/e", top, "out", "out-dir/secret",
			"dangling", "fifo", "/dev/zero", "https://example.com/a", "file://" + top + "/in/a", "data:text/plain,a",
		},
		runtime.ErrInvalidInput: {"nothing", "secret", "loop", "a/b", "sub", "a\x00", strings.Repeat("a", 5000)},
	} {
		for _, path := range paths {
			if got, err := read(r, path); !errors.Is(err, want) {
				t.Errorf("%.50s: got %q, %v; want %s", path, got, err, want)
			}
		}
	}
	for path, want := range map[string]runtime.Origin{top + "/in": runtime.External, top + "/in/sub": runtime.Internal, "a": runtime.Internal} {
		place, err := r.Find(path)
		if must(t, err); r.Reach(place) != want {
			t.Errorf("%s reaches %s", path, r.Reach(place))
		}
	}
}

func TestADeviceUnderARootIsRefused(t *testing.T) {
	if _, err := open(t, Root{Path: "/dev"}).Find("null"); !errors.Is(err, runtime.ErrDenied) {
		t.Fatal(err)
	}
}

func TestWithNoRootTheErrorSaysHowToAddOne(t *testing.T) {
	var none *Roots
	if _, err := none.Find("a"); !errors.Is(err, runtime.ErrDenied) || !strings.Contains(err.Error(), "--root") {
		t.Fatal(err)
	}
}

func TestAFileSwappedAfterItWasFoundIsNotRead(t *testing.T) {
	top := tree(t, "root/a", "root/b", "root/c", "secret")
	r := open(t, Root{Path: top + "/root"})
	for name, swap := range map[string]func(string) error{
		"a": func(path string) error { return os.Symlink("../secret", path) },
		"b": func(path string) error { return syscall.Mkfifo(path, 0o644) },
	} {
		place, err := r.Find(name)
		must(t, errors.Join(err, os.Remove(place.Path()), swap(place.Path())))
		if data, err := load(place); err == nil {
			t.Errorf("%s: read %q", name, data)
		}
	}
}

func TestTheSizeLimitHoldsWhateverSizeWasExpected(t *testing.T) {
	for _, expected := range []int64{-1, 0, 3, 5} {
		if data, err := ReadAll(strings.NewReader("12345"), expected, "x", 5); string(data) != "12345" {
			t.Errorf("expecting %d: %q, %v", expected, data, err)
		}
		if _, err := ReadAll(strings.NewReader("123456"), expected, "x", 5); !errors.Is(err, runtime.ErrLimitExceeded) {
			t.Errorf("expecting %d: %v", expected, err)
		}
	}
}

// Whatever links there are, a read gives what the kernel would, from inside a root, and never labels
// an external file internal.
func TestRandomLinksNeverLeakOrUpgrade(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	folders, names := []string{"in", "in/ex", "ex", "out"}, []string{"f", "l", "m", "..", "ex", "in", "out"}
	path := func() string {
		parts := []string{"TOP/" + folders[random.IntN(4)], "..", "."}[random.IntN(3):][:1]
		for range 1 + random.IntN(2) {
			parts = append(parts, names[random.IntN(len(names))])
		}
		return strings.Join(parts, "/")
	}
	reads := 0
	for range 100 {
		var entries []string
		for _, folder := range folders {
			entries = append(entries, folder+"/f", folder+"/l -> "+path(), folder+"/m -> "+path())
		}
		top := tree(t, entries...)
		r := open(t, Root{Path: top + "/in", Origin: runtime.Internal}, Root{Path: top + "/in/ex", Origin: runtime.External}, Root{Path: top + "/ex", Origin: runtime.External})
		for _, folder := range folders {
			for _, end := range []string{"l", "m", "l/f", "m/f", "l/m", "l/ex/f", "m/out/f"} {
				full := top + "/" + folder + "/" + end
				got, err := read(r, full)
				real, _ := os.ReadFile(full)
				inside := len(real) > 0 && string(real) != "out/f"
				if (err == nil) != inside || inside && got != string(real)+" external" && (got != "in/f internal" || string(real) != "in/f") {
					t.Fatalf("%s in %q: got %q, %v; the file is %q", full, entries, got, err, real)
				}
				if inside {
					reads++
				}
			}
		}
	}
	if reads < 50 {
		t.Fatalf("only %d paths led to a file", reads)
	}
}

func load(place *Place) ([]byte, error) {
	file, err := place.File(100)
	if err == nil {
		file, err = file.Load()
	}
	return file.Data, err
}

func TestAFileSavedWhileItsCallWaitsIsRead(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	must(t, errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.WriteFile(path+".new", []byte("newer"), 0o600)))
	r, err := Open(Root{Path: dir})
	must(t, err)
	defer r.Close()
	place, err := r.Find("f")
	must(t, err)
	file, err := place.File(100)
	must(t, errors.Join(err, os.Rename(path+".new", path)))
	if file, err = file.Load(); err != nil || string(file.Data) != "newer" {
		t.Errorf("%q, %v", file.Data, err)
	}
}
