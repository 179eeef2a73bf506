package image

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/cordon/cordon/runtime"
)

func TestDamageIsFoundAndMended(t *testing.T) {
	source := saved(t, imageOf(t, v1.Config{}, []entry{file("a", "content"), file("b", "more")}))
	halve := func(path string) error {
		info, err := os.Stat(path)
		must(t, err)
		return os.Truncate(path, info.Size()/2)
	}
	for name, damage := range map[string]func(*Image) error{
		"half a disk":   func(i *Image) error { return halve(i.Ext4) },
		"an empty disk": func(i *Image) error { return os.Truncate(i.Ext4, 0) },
		"half a disk of an older release": func(i *Image) error {
			return errors.Join(halve(i.Ext4), os.Remove(filepath.Join(i.Root, "..", checksumsName)))
		},
		"a changed byte": func(i *Image) error {
			disk, err := os.ReadFile(i.Ext4)
			must(t, err)
			disk[len(disk)/2]++
			return os.WriteFile(i.Ext4, disk, 0)
		},
		"half a file": func(i *Image) error { return halve(i.Root + "/a") },
		"a lost file": func(i *Image) error { return os.Remove(i.Root + "/b") },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			built, err := storeOf(t, dir, source).Prepare(t.Context(), "x", nil)
			must(t, err)
			must(t, damage(built))
			store := storeOf(t, dir, source)
			if found := store.Doctor("x")[0]; found.Status != runtime.StatusMissing {
				t.Errorf("doctor says %+v", found)
			}
			built, err = store.Prepare(t.Context(), "x", nil)
			must(t, err)
			if found := store.Doctor("x")[0]; found.Status != runtime.StatusOK || listing(t, built.Root) != "a=content b=more" {
				t.Errorf("after setup, doctor says %+v", found)
			}
		})
	}
}

func TestAnImageWithoutChecksumsServesAndSetupAddsThem(t *testing.T) {
	store := storeOf(t, t.TempDir(), saved(t, imageOf(t, v1.Config{}, []entry{file("a", "content")})))
	built, err := store.Prepare(t.Context(), "x", nil)
	must(t, err)
	must(t, os.Remove(filepath.Join(built.Root, "..", checksumsName)))
	_, err = store.Verify("x")
	must(t, err)
	_, err = store.Prepare(t.Context(), "x", nil)
	must(t, errors.Join(err, os.Truncate(built.Root+"/a", 1)))
	if found := store.Doctor("x")[0]; found.Status != runtime.StatusMissing {
		t.Errorf("doctor says %+v", found)
	}
}
