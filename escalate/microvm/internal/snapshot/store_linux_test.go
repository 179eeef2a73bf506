package snapshot

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// builder writes a sparse memory file, and counts how often.
type builder struct{ builds atomic.Int32 }

func (b *builder) build(dir string) error {
	b.builds.Add(1)
	path := filepath.Join(dir, "memory")
	return errors.Join(os.WriteFile(path, []byte("start"), 0o600), writeAt(path, "middle", 1<<24), os.Truncate(path, 1<<30))
}

func writeAt(path, text string, offset int64) error {
	_ = os.Chmod(path, 0o600)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt([]byte(text), offset)
	return errors.Join(err, file.Close())
}

func (b *builder) get(t *testing.T, store *Store, key string) *Snapshot {
	found, err := store.Get(t.Context(), key, b.build)
	if err != nil {
		t.Error(err)
	}
	return found
}

func TestDamageIsRebuilt(t *testing.T) {
	for name, damage := range map[string]func(memory string) error{
		"changed byte":   func(memory string) error { return writeAt(memory, "M", 1<<24) },
		"data in a hole": func(memory string) error { return writeAt(memory, "x", 1<<29) },
		"cut short":      func(memory string) error { return errors.Join(os.Chmod(memory, 0o600), os.Truncate(memory, 1<<25)) },
		"file gone":      os.Remove,
		"manifest gone":  func(memory string) error { return os.Remove(filepath.Join(filepath.Dir(memory), manifestName)) },
	} {
		t.Run(name, func(t *testing.T) {
			var b builder
			dir := t.TempDir()
			running := NewStore(dir)
			saved := b.get(t, running, "key")
			// The process that has verified the snapshot must notice, and so must a new one.
			for _, store := range []*Store{running, NewStore(dir)} {
				time.Sleep(20 * time.Millisecond) // file times are coarse
				before := b.builds.Load()
				if err := damage(filepath.Join(saved.Dir, "memory")); err != nil {
					t.Fatal(err)
				}
				if store.Has("key") {
					t.Error("the damaged snapshot passes")
				}
				if b.get(t, store, "key"); b.builds.Load() != before+1 || !NewStore(dir).Has("key") {
					t.Error("it was not rebuilt")
				}
			}
		})
	}
}

func TestFilledHoleIsNoDamage(t *testing.T) {
	store := NewStore(t.TempDir())
	saved := new(builder).get(t, store, "key")
	if err := writeAt(filepath.Join(saved.Dir, "memory"), "\x00", 1<<28+17); err != nil || !NewStore(store.dir).Has("key") {
		t.Errorf("the same bytes in another layout fail the check: %v", err)
	}
}

func TestOneBuildServesAll(t *testing.T) {
	var b builder
	var callers sync.WaitGroup
	dir := t.TempDir()
	for range 8 {
		callers.Go(func() { b.get(t, NewStore(dir), "key") })
	}
	callers.Wait()
	if n := b.builds.Load(); n != 1 {
		t.Errorf("%d builds", n)
	}
}

func TestFailedBuildLeavesNothing(t *testing.T) {
	store, failure := NewStore(t.TempDir()), errors.New("interrupted")
	_, err := store.Get(t.Context(), "key", func(dir string) error { return errors.Join(new(builder).build(dir), failure) })
	if left, _ := filepath.Glob(filepath.Join(store.dir, "key*")); !errors.Is(err, failure) || len(left) > 0 {
		t.Errorf("the error is %v, and %v is left", err, left)
	}
}

func TestOnlyAWholeSnapshotReplacesAnother(t *testing.T) {
	var b builder
	store := NewStore(t.TempDir())
	old, failure := b.get(t, store, "key"), errors.New("no VM starts")
	if _, err := store.Replace(t.Context(), old, func(string) error { return failure }); !errors.Is(err, failure) || fingerprint(old.Dir) != old.fingerprint {
		t.Fatalf("a failed build changed the snapshot: %v", err)
	}
	time.Sleep(20 * time.Millisecond)
	// The second caller comes late, and gets what the first built.
	for range 2 {
		if built, err := store.Replace(t.Context(), old, b.build); err != nil || built.fingerprint == old.fingerprint || b.builds.Load() != 2 {
			t.Fatalf("%d builds: %v", b.builds.Load(), err)
		}
	}
}

func TestZerosTakeNoRoom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		memory := make([]byte, 4<<20+random.IntN(2*pageSize))
		for range random.IntN(20) {
			memory[random.IntN(len(memory))] = 1
		}
		memory[len(memory)-1] = byte(random.IntN(2))
		saved, err := NewStore(t.TempDir()).Get(t.Context(), "key", func(dir string) error { return os.WriteFile(dir+"/memory", memory, 0o600) })
		if err != nil {
			t.Fatal(err)
		}
		var file unix.Stat_t
		kept, err := os.ReadFile(saved.Dir + "/memory")
		if err = errors.Join(err, unix.Stat(saved.Dir+"/memory", &file)); err != nil || !bytes.Equal(kept, memory) || file.Blocks*512 > 2<<20 {
			t.Fatalf("same bytes: %t, in %d blocks: %v", bytes.Equal(kept, memory), file.Blocks, err)
		}
	}
}

func TestStaleSnapshotsArePruned(t *testing.T) {
	var b builder
	store := NewStore(t.TempDir())
	abandoned := filepath.Join(store.dir, "killed"+partial)
	if err := os.Mkdir(abandoned, 0o700); err != nil {
		t.Fatal(err)
	}
	for i := range maxKept + 2 {
		saved := b.get(t, store, Key("image", i))
		_ = os.Chtimes(saved.Dir, time.Time{}, time.Now().Add(time.Duration(i-100)*time.Minute))
	}
	for i := range maxKept + 2 {
		if got, want := store.Has(Key("image", i)), i >= 2; got != want {
			t.Errorf("snapshot %d kept: %t", i, got)
		}
	}
	if _, err := os.Stat(abandoned); err == nil {
		t.Error("a killed build's folder is left")
	}
}
