package microvm

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/runtime"
)

// TestBadSnapshotIsRebuilt uses the empty image, which boots quickest.
func TestBadSnapshotIsRebuilt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, config Config) {
		config.CacheDir = t.TempDir()
		s := newSandbox(t, config)
		key, err := s.snapshotKeyOf(t.Context(), commandIn(image.Empty))
		if err != nil {
			t.Fatal(err)
		}
		// Its checksums match, so only the VMM can tell that it is no snapshot.
		const junk = "not a saved machine"
		saved, err := s.snapshots.Get(t.Context(), key, func(dir string) error {
			return os.WriteFile(filepath.Join(dir, "state"), []byte(junk), 0o600)
		})
		if err != nil {
			t.Fatal(err)
		}
		setUp := func() (progress string) {
			t.Helper()
			var text strings.Builder
			if err := s.Setup(t.Context(), &text, image.Empty); err != nil {
				t.Fatal(err)
			}
			return text.String()
		}
		setUp()
		state := filepath.Join(saved.Dir, "state")
		built, err := os.Stat(state)
		if err != nil || built.Size() == int64(len(junk)) {
			t.Fatalf("the snapshot was not rebuilt: %v", err)
		}

		if progress := setUp(); strings.Contains(progress, "Booting") {
			t.Errorf("a second setup boots again:\n%s", progress)
		}
		if again, err := os.Stat(state); err != nil || !again.ModTime().Equal(built.ModTime()) {
			t.Errorf("a good snapshot was changed: %v", err)
		}
		if left := cells(config); len(left) > 0 {
			t.Errorf("failed restores left %v", left)
		}
	})
}

func TestAFaultOfTheHostSparesTheSnapshot(t *testing.T) {
	onEachBackend(t, func(t *testing.T, config Config) {
		config.CacheDir = t.TempDir()
		s := newSandbox(t, config)
		key, err := s.snapshotKeyOf(t.Context(), commandIn(image.Empty))
		if err != nil {
			t.Fatal(err)
		}
		// No VMM gets as far as reading it.
		if _, err := s.snapshots.Get(t.Context(), key, func(dir string) error { return os.WriteFile(dir+"/state", []byte("kept"), 0o600) }); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(s.cellsDir(), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := s.Setup(t.Context(), io.Discard, image.Empty); !errors.Is(err, syscall.ENOTDIR) || !s.snapshots.Has(key) {
			t.Errorf("the error is %v, and the snapshot is kept: %t", err, s.snapshots.Has(key))
		}
		if found := finding(t, s, "VMM"); found.Status != runtime.StatusMissing {
			t.Errorf("doctor says %+v", found)
		}
		if err := os.Remove(s.cellsDir()); err != nil {
			t.Fatal(err)
		}
		if found := finding(t, s, "VMM"); found.Status != runtime.StatusOK || len(cells(config))+len(childrenOf(os.Getpid())) > 0 {
			t.Errorf("once the host is mended, doctor says %+v, and leaves %v", found, cells(config))
		}
	})
}
