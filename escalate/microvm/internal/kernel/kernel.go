// Package kernel prepares the Linux kernel that microVMs boot: an uncompressed ELF file, and the
// few modules that the guest loads before it can reach its root image and its channel.
package kernel

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/internal/filelock"
	"github.com/cordon/cordon/runtime"
)

const (
	formatVersion = 1
	recordName    = "kernel.json"
	lockName      = "lock"
	elfName       = "vmlinux"
	packedName    = "bzImage"
)

// Source says where a kernel comes from. Its zero value means the distribution's package.
type Source struct {
	// File is an x86-64 kernel: an ELF file, a bzImage, or a .deb package that holds one.
	File string
	// Modules is the folder of that kernel's modules. It defaults to lib/modules/RELEASE, beside
	// the kernel's boot folder or under /. A kernel with the drivers built in needs none.
	Modules string
}

// Kernel is a prepared kernel. Its files never change.
type Kernel struct {
	Version int `json:"version"`
	// Release is what `uname -r` prints in the guest.
	Release string `json:"release"`
	// Digest identifies the kernel together with its modules.
	Digest string `json:"digest"`
	// Modules names the module files, in the order of loading.
	Modules []string `json:"modules"`
	// Sizes has the length of every file, to notice a damaged folder without reading it.
	Sizes map[string]int64 `json:"sizes"`
	// Stamp is the size and time of the operator's file.
	Stamp string `json:"stamp,omitempty"`

	dir string
}

// ELF returns the path of the uncompressed kernel.
func (k *Kernel) ELF() string { return filepath.Join(k.dir, elfName) }

// Bootable returns the path of the quickest form that firmware can start: the ELF file if it has a
// PVH entry point, and otherwise the bzImage that it came from.
func (k *Kernel) Bootable() string {
	if _, ok := k.Sizes[packedName]; ok {
		return filepath.Join(k.dir, packedName)
	}
	return k.ELF()
}

// folder returns where the source's kernel is kept under dir.
func (s Source) folder(dir string) string {
	if s.File == "" {
		return filepath.Join(dir, "distribution")
	}
	sum := sha256.Sum256([]byte(s.File + "\x00" + s.Modules))
	return filepath.Join(dir, "file-"+hex.EncodeToString(sum[:8]))
}

// stamp is empty for a file that is gone: the prepared copy goes on serving.
func (s Source) stamp() string {
	info, err := os.Stat(s.File)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d %d", info.Size(), info.ModTime().UnixNano())
}

// Get returns the kernel that [Prepare] left in dir, or a [runtime.ErrTierUnavailable].
func Get(dir string, source Source) (*Kernel, error) {
	kernel, err := read(source.folder(dir))
	if errors.Is(err, os.ErrNotExist) {
		return nil, runtime.Errorf(runtime.ErrTierUnavailable, "there is no guest kernel: run `cordon setup`")
	}
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrTierUnavailable, "the guest kernel is damaged (%w): run `cordon setup`", err)
	}
	if stamp := source.stamp(); stamp != "" && stamp != kernel.Stamp {
		return nil, runtime.Errorf(runtime.ErrTierUnavailable, "the guest kernel %s has changed: run `cordon setup`", source.File)
	}
	return kernel, nil
}

// Verify is [Get] that also reads the files through.
func Verify(dir string, source Source) (*Kernel, error) {
	kernel, err := Get(dir, source)
	if err != nil {
		return nil, err
	}
	if digest, err := kernel.digest(); err != nil || digest != kernel.Digest {
		return nil, runtime.Errorf(runtime.ErrTierUnavailable, "the guest kernel is damaged: run `cordon setup`")
	}
	return kernel, nil
}

func read(folder string) (*Kernel, error) {
	record, err := os.ReadFile(filepath.Join(folder, recordName))
	if err != nil {
		return nil, err
	}
	kernel := &Kernel{dir: folder}
	if err := json.Unmarshal(record, kernel); err != nil {
		return nil, err
	}
	if kernel.Version != formatVersion {
		return nil, fmt.Errorf("it has format %d, and this Cordon reads %d", kernel.Version, formatVersion)
	}
	for name, size := range kernel.Sizes {
		if info, err := os.Stat(filepath.Join(folder, name)); err != nil || info.Size() != size {
			return nil, fmt.Errorf("%s is missing or has the wrong size", name)
		}
	}
	return kernel, nil
}

// Prepare returns the source's kernel, and first builds it under dir if it is absent, stale or
// damaged. It is safe to interrupt, and to run from several processes.
func Prepare(ctx context.Context, dir string, source Source, progress io.Writer) (*Kernel, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := filelock.Wait(ctx, filepath.Join(dir, lockName), func() { _, _ = fmt.Fprintln(progress, "Waiting for another `cordon setup`") })
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	if kernel, err := Verify(dir, source); err == nil {
		return kernel, nil
	}
	// A Prepare that was killed leaves this folder behind.
	work := filepath.Join(dir, "work")
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(work) }()

	found, err := locate(ctx, source, work, progress)
	if err != nil {
		return nil, err
	}
	staged := filepath.Join(work, "staged")
	if err := stage(ctx, found, source.stamp(), staged); err != nil {
		return nil, fmt.Errorf("guest kernel %s: %w", filepath.Base(found.File), err)
	}
	if err := os.RemoveAll(source.folder(dir)); err != nil {
		return nil, err
	}
	if err := os.Rename(staged, source.folder(dir)); err != nil {
		return nil, err
	}
	return Get(dir, source)
}

// stage writes the prepared form of a kernel file into a new folder.
func stage(ctx context.Context, source Source, stamp, folder string) error {
	packed, err := os.ReadFile(source.File)
	if err != nil {
		return err
	}
	image, err := extract(ctx, packed)
	if err != nil {
		return err
	}
	kernel := &Kernel{Version: formatVersion, Release: image.release, Stamp: stamp, Sizes: map[string]int64{}, dir: folder}
	files := map[string][]byte{elfName: image.elf}
	if !image.pvh && isBzImage(packed) {
		files[packedName] = packed
	}
	modules, err := collectModules(ctx, source, image.release)
	if err != nil {
		return err
	}
	for _, module := range modules {
		kernel.Modules = append(kernel.Modules, module.name+".ko")
		files[module.name+".ko"] = module.data
	}
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	for name, data := range files {
		kernel.Sizes[name] = int64(len(data))
		if err := writeReadable(filepath.Join(folder, name), data); err != nil {
			return err
		}
	}
	if kernel.Digest, err = kernel.digest(); err != nil {
		return err
	}
	record, err := json.MarshalIndent(kernel, "", "  ")
	if err != nil {
		return err
	}
	return writeReadable(filepath.Join(folder, recordName), record)
}

// writeReadable writes a file that a VMM can read under a uid of its own, whatever the umask.
func writeReadable(path string, data []byte) error {
	if err := os.WriteFile(path, data, 0o644); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}

func (k *Kernel) digest() (string, error) {
	sum := sha256.New()
	for _, name := range append([]string{elfName}, k.Modules...) {
		data, err := os.ReadFile(filepath.Join(k.dir, name))
		if err != nil {
			return "", err
		}
		sum.Write(data)
	}
	return "sha256:" + hex.EncodeToString(sum.Sum(nil)), nil
}
