package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	goruntime "runtime"
	"time"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/filelock"
	"github.com/cordon/cordon/runtime"
)

// Prepare builds the image, unless the store has it from the same source, and reports its steps to
// progress, which may be nil. An interrupted build leaves the store as it was, and of two at once
// the second waits for the first.
func (s *Store) Prepare(ctx context.Context, name string, progress io.Writer) (*Image, error) {
	if goruntime.GOOS != "linux" {
		return nil, runtime.Errorf(runtime.ErrTierUnavailable, "images are for the tiers that need Linux")
	}
	plan, err := s.recipe(name)
	if err != nil {
		return nil, err
	}
	report := &reporter{name: name, out: progress}
	if err := s.ensure(ctx, name, plan, report); err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return nil, fmt.Errorf("preparing the image %q: %w", name, err)
	}
	return s.load(name)
}

// Refresh has [Store.Prepare] build again each image that is older than this moment, which picks up a
// moved tag and updated packages. Running sandboxes keep the old files. Call it before any Prepare.
func (s *Store) Refresh() {
	s.stale = map[string]fs.FileInfo{}
	records, _ := os.ReadDir(filepath.Join(s.dir, "names"))
	for _, entry := range records {
		s.stale[filepath.Join(s.dir, "names", entry.Name())], _ = entry.Info()
	}
}

func (s *Store) outdated(name string) bool {
	now, err := os.Stat(s.recordPath(name))
	return err == nil && sameRecord(s.stale[s.recordPath(name)], now)
}

func (s *Store) prepareEmpty() (*Image, error) {
	image, err := s.Prepare(context.Background(), Empty, nil)
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrTierUnavailable, "%w: set XDG_DATA_HOME to a folder that Cordon can write to", err)
	}
	return image, nil
}

func (s *Store) ensure(ctx context.Context, name string, plan recipe, report *reporter) error {
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	// A build holds files that are setuid or writable by all, until seal has been over them.
	for folder, mode := range map[string]fs.FileMode{"names": 0o755, "content": 0o755, "build": 0o700} {
		if err := os.MkdirAll(filepath.Join(s.dir, folder), mode); err != nil {
			return err
		}
	}
	work := filepath.Join(s.dir, "build", "image-"+fileName(name))
	lock, err := filelock.Wait(ctx, filepath.Join(s.dir, "build", "lock-"+fileName(name)), func() { report.step("waiting for another `cordon setup`") })
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := removeTree(work); err != nil {
		return err
	}
	if rec, ok := s.current(name); ok && !s.outdated(name) && keep(s.contentDir(rec.Digest)) == nil {
		report.step("up to date")
		return s.publish(ctx, func() error { return nil })
	}
	defer func() { _ = removeTree(work) }()

	started := time.Now()
	content := filepath.Join(work, "content")
	root := filepath.Join(content, "root")
	// An image's private files are opened to the sandbox's user. This folder keeps the host's users out.
	if err := errors.Join(os.MkdirAll(content, 0o700), os.Mkdir(root, 0o755)); err != nil {
		return err
	}
	var env []string
	switch {
	case plan.Ref != "":
		env, err = pull(ctx, plan.Ref, root, report)
	case plan.Archive != "":
		env, err = loadArchive(ctx, plan.Archive, work, root, report)
	case len(plan.Packages) > 0:
		env, err = s.installPackages(ctx, plan, root, report)
	}
	if err == nil {
		env, err = installLists(ctx, plan, root, environment(env), report)
	}
	if err != nil {
		return err
	}
	report.step("writing the disk")
	rec := record{Env: environment(env), Recipe: plan.hash()}
	rec.Source, _ = s.source(name)
	if rec.Digest, err = seal(ctx, root, filepath.Join(content, "root.ext4"), rec.Env); err != nil {
		return err
	}
	if err := errors.Join(recordChecksums(content), os.WriteFile(filepath.Join(content, "in-use"), nil, 0o644)); err != nil {
		return err
	}
	if name != Empty {
		flush(content)
	}
	if err := s.publish(ctx, func() error { return s.install(name, rec, work) }); err != nil {
		return err
	}
	report.step("ready in %s", time.Since(started).Round(time.Second))
	return nil
}

func (s *Store) recipe(name string) (recipe, error) {
	source, configured := s.source(name)
	if !configured {
		if plan, ok := builtins[name]; ok {
			return plan, nil
		}
		return recipe{}, runtime.Errorf(runtime.ErrInvalidInput,
			"there is no image %q: add [images.%s] to the configuration, with ref, archive or packages", name, name)
	}
	if err := source.Check(); err != nil {
		return recipe{}, runtime.Errorf(runtime.ErrInvalidInput, "the image %q: %w", name, err)
	}
	plan := recipeOf(name, source)
	if source.Archive != "" {
		for _, path := range []string{source.Archive, filepath.Join(source.Archive, "index.json")} {
			if info, err := os.Stat(path); err == nil {
				plan.Stamp = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return plan, nil
}

func (r recipe) hash() string {
	data, _ := json.Marshal(r) // Strings always encode.
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// current returns the image's record, and whether that is as it would be built now.
func (s *Store) current(name string) (record, bool) {
	plan, unknown := s.recipe(name)
	rec, err := readRecord(s.recordPath(name))
	// An archive may be deleted once it has been loaded.
	archiveGone := plan.Archive != "" && plan.Stamp == "" && plan.equal(rec.Source)
	return rec, unknown == nil && err == nil && (rec.Recipe == plan.hash() || archiveGone)
}

// publish runs change, and then prunes. One lock covers both, so that content is
// never pruned between its arrival and its record's.
func (s *Store) publish(ctx context.Context, change func() error) error {
	lock, err := filelock.Wait(ctx, filepath.Join(s.dir, "build", "publish"), nil)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := change(); err != nil {
		return err
	}
	s.prune()
	return nil
}

func (s *Store) install(name string, rec record, work string) error {
	if dir := s.contentDir(rec.Digest); keep(dir) != nil {
		if err := removeTree(dir); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(work, "content"), dir); err != nil {
			return err
		}
	}
	data, err := json.MarshalIndent(rec, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(s.recordPath(name), append(data, '\n'), 0o600)
}

// prune removes content that has no name and no user. What it cannot remove waits for the next time.
func (s *Store) prune() {
	records, err := os.ReadDir(filepath.Join(s.dir, "names"))
	if err != nil {
		return
	}
	named := map[string]bool{}
	for _, entry := range records {
		if rec, err := readRecord(filepath.Join(s.dir, "names", entry.Name())); err == nil {
			named[s.contentDir(rec.Digest)] = true
		}
	}
	contents, _ := os.ReadDir(filepath.Join(s.dir, "content"))
	for _, entry := range contents {
		dir := filepath.Join(s.dir, "content", entry.Name())
		if named[dir] {
			continue
		}
		if lock, err := filelock.Try(filepath.Join(dir, "in-use")); err == nil {
			// The disk goes first: without it, a half-removed folder does not pass for complete.
			_ = os.Remove(filepath.Join(dir, "root.ext4"))
			_ = removeTree(dir)
			lock.Release()
		}
	}
}

// removeTree is [os.RemoveAll] for a tree whose folders may lack their owner's permissions.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
