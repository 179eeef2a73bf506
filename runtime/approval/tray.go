package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/runtime"
)

// Tray is the folder of the questions that a client could not show. Each is a file named after its digest,
// and a yes is that file under another ending. So any number of processes share it with no lock.
type Tray string

const (
	trayVersion = 1
	// trayLasts is the life of a question, and then of its yes.
	trayLasts = time.Hour
	// maxWaiting bounds one principal's questions about one tool.
	maxWaiting = 100

	openEnding, yesEnding = ".json", ".yes"
)

// Waiting is a question in a [Tray].
type Waiting struct {
	Version int `json:"version"`
	Event
	Time   time.Time `json:"time"`
	Digest string    `json:"digest"`
	Text   string    `json:"text"`
}

func (t Tray) path(digest, ending string) string { return filepath.Join(string(t), digest+ending) }

func fresh(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) < trayLasts
}

func (t Tray) holds(digest string) bool { return fresh(t.path(digest, openEnding)) }

// redeem uses up a yes. Of several that try, only one can remove its file.
func (t Tray) redeem(digest string) bool {
	path := t.path(digest, yesEnding)
	return t != "" && fresh(path) && os.Remove(path) == nil
}

func (t Tray) add(question Waiting) error {
	all, err := t.List()
	if err != nil {
		return err
	}
	if len(slices.DeleteFunc(all, func(w Waiting) bool {
		return w.Caller.Principal != question.Caller.Principal || w.Tool != question.Tool
	})) >= maxWaiting {
		return fmt.Errorf("%d are waiting for `cordon approve`, which is the most", maxWaiting)
	}
	question.Version, question.Time = trayVersion, time.Now()
	data, err := json.Marshal(question)
	if err == nil {
		err = os.MkdirAll(string(t), 0o700)
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(t.path(question.Digest, openEnding), data, 0o600)
}

// List returns the questions that wait, oldest first, and deletes what has expired.
func (t Tray) List() (all []Waiting, _ error) {
	entries, err := os.ReadDir(string(t))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(string(t), entry.Name())
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) >= trayLasts {
			_ = os.Remove(path) // Another process may have been first.
			continue
		}
		var w Waiting
		if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &w) == nil && w.Version == trayVersion && entry.Name() == w.Digest+openEnding {
			all = append(all, w)
		}
	}
	slices.SortFunc(all, func(a, b Waiting) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// Find returns the question with an id.
func (t Tray) Find(id string) (Waiting, error) {
	all, err := t.List()
	if err != nil {
		return Waiting{}, err
	}
	at := slices.IndexFunc(all, func(w Waiting) bool { return strings.EqualFold(w.ID, strings.TrimSpace(id)) })
	if at < 0 {
		return Waiting{}, runtime.Errorf(runtime.ErrInvalidInput, "no question %.40q is waiting in %s: it may have an answer already, or be over an hour old. `cordon approve` lists them", id, string(t))
	}
	return all[at], nil
}

// Answer takes a question out of the tray. After a yes, the very action that it shows passes once.
func (t Tray) Answer(w Waiting, yes bool) error {
	path, now := t.path(w.Digest, openEnding), time.Now()
	var err error
	if !yes {
		err = os.Remove(path)
	} else if err = os.Chtimes(path, now, now); err == nil {
		err = os.Rename(path, t.path(w.Digest, yesEnding))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return runtime.Errorf(runtime.ErrInvalidInput, "the question %s has expired, or was answered elsewhere", w.ID)
	}
	return err
}
