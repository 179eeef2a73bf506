package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/watch"
	"github.com/cordon/cordon/guest/wire"
)

// reset takes away what belonged to the lease's previous Command, before the next one. A lease with
// one execution thus pays nothing for it. After an error the next Command must not run.
func (a *Agent) reset(next *call) error {
	if a.previous == nil || next.Module != nil {
		return nil
	}
	last := a.previous.Command.Language
	// Setting a stage takes root's rights through folders that a tool can write to, and is not undone.
	if last == watch.Language || next.Command.Language == watch.Language {
		return &channel.Fault{Code: wire.CodeInvalidInput, Message: "a watched command shares its sandbox with no other: give it a lease of its own"}
	}
	// With no process left, nothing can put a link in the way of what follows.
	a.dismissed = nil
	a.endProcesses()
	err := errors.Join(empty(outputDir, ""), a.resetSupport())
	for _, script := range languages[last].scripts {
		err = errors.Join(err, removeAll(script))
	}
	// Where the host shows the inputs by a mount, it sends none, and empties the folder itself.
	if len(a.previous.Files) > 0 {
		err = errors.Join(err, empty(inputDir, ""))
	}
	if err != nil {
		return fmt.Errorf("clearing up after the previous execution: %w", err)
	}
	return nil
}

// resetSupport leaves only matplotlib's cache, which takes seconds to build. The tool owns the folder,
// and may have replaced it or anything in it.
func (a *Agent) resetSupport() error {
	if info, err := os.Lstat(supportDir); err == nil && info.IsDir() {
		return empty(supportDir, "matplotlib")
	}
	return errors.Join(removeAll(supportDir), os.Mkdir(supportDir, 0o755), os.Lchown(supportDir, a.config.UID, a.config.GID))
}

// empty removes all that dir holds but the entry keep, whatever modes the tool has set.
func empty(dir, keep string) error {
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != keep {
			err = errors.Join(err, removeAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// removeAll is [os.RemoveAll] for an agent that is not root, and may find a folder closed to it.
func removeAll(path string) error {
	err := os.RemoveAll(path)
	if errors.Is(err, fs.ErrPermission) {
		if info, _ := os.Lstat(path); info != nil && info.IsDir() {
			return errors.Join(empty(path, ""), os.Remove(path))
		}
	}
	return err
}
