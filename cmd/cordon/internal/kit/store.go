package kit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/filelock"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/wasm"
)

// Store is the folder of installed tools. Each is NAME.toml, an ordinary manifest that pins its
// module, and NAME.DIGEST.wasm. A server that watches the folder sees a tool change in one step.
type Store string

// Path returns where a tool's manifest is, or would be.
func (s Store) Path(name string) string { return filepath.Join(string(s), name+".toml") }

// Add installs a tool, in place of any of that name.
func (s Store) Add(ctx context.Context, tool *Tool) error {
	lock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	m := *tool.Manifest
	if tool.Binary != nil {
		m.ModuleDigest = wasm.Digest(tool.Binary)
		m.Module = fmt.Sprintf("%s.%.16s.wasm", m.Name, strings.TrimPrefix(m.ModuleDigest, "sha256:"))
		if err := atomicfile.Write(filepath.Join(string(s), m.Module), tool.Binary, 0o644); err != nil {
			return err
		}
	}
	text, err := toml.Marshal(m)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(s.Path(m.Name), text, 0o644); err != nil {
		return err
	}
	return s.removeModules(m.Name, m.Module)
}

// Remove uninstalls a tool.
func (s Store) Remove(ctx context.Context, name string) error {
	lock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err = fs.ErrNotExist; manifest.ValidName(name) {
		err = os.Remove(s.Path(name))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return runtime.Errorf(runtime.ErrInvalidInput, "`cordon tool add` installed no tool %.80q: `cordon tool list` shows where each is from", name)
	}
	return errors.Join(err, s.removeModules(name, ""))
}

func (s Store) lock(ctx context.Context) (*filelock.Lock, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	return filelock.Wait(ctx, filepath.Join(string(s), ".lock"), nil)
}

func (s Store) removeModules(name, keep string) error {
	modules, err := fs.Glob(os.DirFS(string(s)), name+".*.wasm")
	for _, module := range modules {
		if module != keep {
			err = errors.Join(err, os.Remove(filepath.Join(string(s), module)))
		}
	}
	return err
}
