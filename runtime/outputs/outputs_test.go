package outputs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cordon/cordon/runtime"
)

func put(t *testing.T, s *Store, client, name string, size int) string {
	t.Helper()
	uris, _, err := s.Put(client, []runtime.File{{Name: name, Origin: runtime.Internal, Data: make([]byte, size)}})
	if err != nil {
		t.Fatal(err)
	}
	return uris[0]
}

func missing(t *testing.T, s *Store, client, uri, cause string) {
	t.Helper()
	if _, err := s.Get(client, uri, runtime.GiB); !errors.Is(err, runtime.ErrInvalidInput) || !strings.Contains(err.Error(), cause) {
		t.Errorf("want %q, got %v", cause, err)
	}
}

func present(t *testing.T, s *Store, client string, uris ...string) {
	t.Helper()
	for _, uri := range uris {
		if _, err := s.Get(client, uri, runtime.GiB); err != nil {
			t.Error(err)
		}
	}
}

func TestAnOutputIsExternalAndItsClientsAlone(t *testing.T) {
	s := New(Options{Dir: t.TempDir()})
	uri := put(t, s, "a", "plots/50% of é+?#.png", 3)
	if file, err := s.Get("a", uri, runtime.GiB); err != nil || file.Name != "50% of é+?#.png" || file.Origin != runtime.External || len(file.Data) != 3 {
		t.Errorf("%+v, %v", file, err)
	}
	id, _, _ := strings.Cut(strings.TrimPrefix(uri, Prefix), "/")
	for _, other := range []string{uri, Prefix + "../" + filepath.Base(s.folder("a")) + "/" + id + "/x"} {
		if _, err := s.Get("b", other, runtime.GiB); !errors.Is(err, runtime.ErrInvalidInput) {
			t.Errorf("%s: %v", other, err)
		}
	}
}

func TestTheQuotaDropsOnlyTheCallersOwnOldest(t *testing.T) {
	dir := t.TempDir()
	s, neighbour := New(Options{Dir: dir, Quota: 10_000}), New(Options{Dir: dir})
	otherProcess, otherClient := put(t, neighbour, "a", "x", 100_000), put(t, s, "b", "x", 5000)
	first, second := put(t, s, "a", "x", 5000), put(t, s, "a", "x", 5000)
	if _, _, err := s.Put("a", []runtime.File{{Name: "x", Data: make([]byte, 10_001)}}); !errors.Is(err, runtime.ErrLimitExceeded) {
		t.Error(err)
	}
	third, dropped, err := s.Put("a", []runtime.File{{Name: "x"}})
	if err != nil || !slices.Equal(dropped, []string{first}) {
		t.Fatalf("%q, %v", dropped, err)
	}
	present(t, s, "a", otherProcess, second, third[0])
	present(t, s, "b", otherClient)
	missing(t, neighbour, "a", first, "made way")
	missing(t, s, "b", first, "not a stored output of this caller")
	missing(t, s, "a", Prefix+"x", "not the URI of an output")
}

func TestManyClientsCannotFillTheDisk(t *testing.T) {
	s := New(Options{Dir: t.TempDir(), Quota: 5000})
	for i := range principalShare {
		put(t, s, fmt.Sprint(i), "x", 5000)
	}
	if _, _, err := s.Put("late", []runtime.File{{Name: "x"}}); !errors.Is(err, runtime.ErrLimitExceeded) {
		t.Error(err)
	}
}

func TestAnOutputLastsAsLongAsItsWriterPromised(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		brief, long := New(Options{Dir: dir, Expiry: time.Minute}), New(Options{Dir: dir, Expiry: 72 * time.Hour})
		short, lasting := put(t, brief, "a", "x", 1), put(t, long, "a", "x", 1)
		time.Sleep(71 * time.Hour)
		missing(t, long, "a", short, "expired at 2000-01-01T00:01:00Z")
		brief.Expire()
		present(t, brief, "a", lasting)
		missing(t, long, "a", short, "expired at 2000-01-01T00:01:00Z")
		if left, _ := os.ReadDir(brief.folder("a")); len(left) != 1 {
			t.Errorf("on disk: %v", left)
		}
	})
}

func TestAnIDWithNoExpiryLastsADay(t *testing.T) {
	s, id := New(Options{Dir: t.TempDir(), Expiry: time.Minute}), strings.Repeat("a", 26)
	path := filepath.Join(s.folder("a"), id)
	if err := errors.Join(os.MkdirAll(s.folder("a"), 0o700), os.WriteFile(path, nil, 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-23*time.Hour))); err != nil {
		t.Fatal(err)
	}
	s.Expire()
	present(t, s, "a", Prefix+id+"/x")
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-25*time.Hour)); err != nil {
		t.Fatal(err)
	}
	missing(t, s, "a", Prefix+id+"/x", "expired")
}
