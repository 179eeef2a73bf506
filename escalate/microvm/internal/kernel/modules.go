package kernel

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// drivers are what the guest needs beyond the core kernel. With their dependencies they are the
// only modules that it ever loads.
var drivers = []struct {
	name     string
	optional bool
}{
	{name: "virtio_mmio"},
	{name: "virtio_blk"},
	{name: "crc32c_generic", optional: true}, // ext4 asks for it by algorithm, in older kernels
	{name: "ext4"},
	{name: "overlay"},
	{name: "virtio_console", optional: true},             // QEMU's channel
	{name: "vmw_vsock_virtio_transport", optional: true}, // Firecracker's channel
}

type module struct {
	name string
	data []byte
}

// moduleTree is a lib/modules/RELEASE folder.
type moduleTree struct {
	paths   map[string]string
	builtIn map[string]bool
	taken   map[string]bool
	ordered []module
}

// collectModules returns the drivers that are not built in, each after its dependencies.
func collectModules(ctx context.Context, source Source, release string) ([]module, error) {
	folder := modulesFolder(source, release)
	if folder == "" {
		return nil, nil
	}
	tree, err := scanModules(folder)
	if err != nil {
		return nil, fmt.Errorf("cannot read its modules: %w", err)
	}
	for _, driver := range drivers {
		if driver.optional && tree.paths[driver.name] == "" {
			continue
		}
		if err := tree.take(ctx, driver.name); err != nil {
			return nil, err
		}
	}
	return tree.ordered, nil
}

func modulesFolder(source Source, release string) string {
	if source.Modules != "" {
		return source.Modules
	}
	for _, top := range []string{filepath.Dir(filepath.Dir(source.File)), "/"} {
		for _, lib := range []string{"lib", "usr/lib"} {
			folder := filepath.Join(top, lib, "modules", release)
			if _, err := os.Stat(folder); err == nil {
				return folder
			}
		}
	}
	return ""
}

func scanModules(folder string) (*moduleTree, error) {
	tree := &moduleTree{paths: map[string]string{}, builtIn: map[string]bool{}, taken: map[string]bool{}}
	list, _ := os.ReadFile(filepath.Join(folder, "modules.builtin"))
	for path := range strings.FieldsSeq(string(list)) {
		tree.builtIn[moduleName(path)] = true
	}
	return tree, fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(entry.Name(), ".ko") {
			tree.paths[moduleName(path)] = filepath.Join(folder, path)
		}
		return err
	})
}

// moduleName turns "kernel/fs/some-fs.ko.xz" into "some_fs".
func moduleName(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".ko")
	return strings.ReplaceAll(name, "-", "_")
}

func (t *moduleTree) take(ctx context.Context, name string) error {
	if t.taken[name] || t.builtIn[name] {
		return nil
	}
	t.taken[name] = true
	if t.paths[name] == "" {
		return fmt.Errorf("it lacks the driver %s, built in or as a module", name)
	}
	data, err := os.ReadFile(t.paths[name])
	if err != nil {
		return err
	}
	if data, err = decompress(ctx, data); err != nil {
		return fmt.Errorf("module %s: %w", name, err)
	}
	needs, err := dependencies(data)
	if err != nil {
		return fmt.Errorf("module %s: %w", name, err)
	}
	for _, need := range needs {
		if err := t.take(ctx, moduleName(need)); err != nil {
			return err
		}
	}
	t.ordered = append(t.ordered, module{name, data})
	return nil
}

// dependencies reads the module itself, since a package has no modules.dep until it is installed.
func dependencies(data []byte) ([]string, error) {
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	section := file.Section(".modinfo")
	if section == nil {
		return nil, nil
	}
	info, err := section.Data()
	if err != nil {
		return nil, err
	}
	for field := range strings.SplitSeq(string(info), "\x00") {
		if list, ok := strings.CutPrefix(field, "depends="); ok && list != "" {
			return strings.Split(list, ","), nil
		}
	}
	return nil, nil
}
