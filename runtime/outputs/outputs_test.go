package outputs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/runtime"
)

func put(t *testing.T, s *Store, client, name string, size int) string {
	t.Helper()
	uris, err := s.Put(client, []runtime.File{{Name: name, Origin: runtime.Internal, Data: make([]byte, size)}})
	if err != nil {
		t.Fatal(err)
	}
	return uris[0]
}

func age(t *testing.T, s *Store, client, uri string, by time.Duration) string {
	id, _, _ := strings.Cut(strings.TrimPrefix(uri, Prefix), "/")
	path := filepath.Join(s.folder(client), id)
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-by)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnOutputIsExternalAndItsClientsAlone(t *testing.T) {
	s := New(Options{Dir: t.TempDir()})
	uri := put(t, s, "a", "plots/50% of é+?#.png", 3)
	if file, err := s.Get("a", uri); err != nil || file.Name != "50% of é+?#.png" || file.Origin != runtime.External || len(file.Data) != 3 {
		t.Errorf("%+v, %v", file, err)
	}
	id, _, _ := strings.Cut(strings.TrimPrefix(uri, Prefix), "/")
	for _, other := range []string{uri, Prefix + "../" + filepath.Base(s.folder("a")) + "/" + id + "/x"} {
		if _, err := s.Get("b", other); !errors.Is(err, runtime.ErrInvalidInput) {
			t.Errorf("%s: %v", other, err)
		}
	}
}

func TestTheQuotaDropsOnlyTheClientsOwnOldest(t *testing.T) {
	s := New(Options{Dir: t.TempDir(), Quota: 10_000})
	other, first, second := put(t, s, "b", "x", 5000), put(t, s, "a", "x", 5000), put(t, s, "a", "x", 5000)
	age(t, s, "b", other, time.Hour)
	age(t, s, "a", first, time.Minute)
	put(t, s, "a", "x", 5000)
	_, dropped := s.Get("a", first)
	_, kept := s.Get("a", second)
	if _, untouched := s.Get("b", other); dropped == nil || kept != nil || untouched != nil {
		t.Errorf("%v, %v, %v", dropped, kept, untouched)
	}
	if _, err := s.Put("a", []runtime.File{{Name: "x", Data: make([]byte, 10_001)}}); !errors.Is(err, runtime.ErrLimitExceeded) {
		t.Error(err)
	}
}

func TestManyClientsCannotFillTheDisk(t *testing.T) {
	s := New(Options{Dir: t.TempDir(), Quota: 5000})
	for i := range clientShare {
		put(t, s, fmt.Sprint(i), "x", 5000)
	}
	if _, err := s.Put("late", []runtime.File{{Name: "x"}}); !errors.Is(err, runtime.ErrLimitExceeded) {
		t.Error(err)
	}
}

func TestOutputsExpire(t *testing.T) {
	s := New(Options{Dir: t.TempDir(), Expiry: time.Hour})
	uri := put(t, s, "a", "x", 1)
	path := age(t, s, "a", uri, 2*time.Hour)
	if _, err := s.Get("a", uri); err == nil {
		t.Error("an expired output was read")
	}
	s.Expire()
	if _, err := os.Stat(path); err == nil {
		t.Error("an expired output is still on disk")
	}
}
