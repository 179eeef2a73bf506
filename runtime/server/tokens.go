package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	goruntime "runtime"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/filelock"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/outputs"
)

const minToken = 16

var principalName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// CheckPrincipal refuses a name that no token can have.
func CheckPrincipal(name string) error {
	if !principalName.MatchString(name) || name == runtime.Local || strings.HasPrefix(name, outputs.TokenPrefix) {
		return fmt.Errorf("a name has up to 64 letters, digits and . _ @ -, and is neither %s nor %s…", runtime.Local, outputs.TokenPrefix)
	}
	return nil
}

// tokens says which principal a bearer token stands for.
type tokens struct {
	// fixed is one more line of file. Either may be empty.
	fixed, file string
	// shareable returns why the server cannot keep several principals apart, if it cannot.
	shareable func() error

	mu      sync.Mutex
	content string
	// principals goes by digests. Looking one up takes no longer for a nearly right token than for any other.
	principals map[[sha256.Size]byte]string
}

// principal returns "" for a token that is not known. It reads the file each time, so that a token stops
// working as soon as it is removed.
func (t *tokens) principal(token string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.load(); err != nil {
		slog.Warn("some tokens do not work", "problem", err)
	}
	return t.principals[sha256.Sum256([]byte(token))]
}

// load returns the faults of a file that has changed. A token that has one does not work, and the rest do.
func (t *tokens) load() error {
	var content []byte
	var faults []error
	if t.file != "" {
		var err error
		if content, err = os.ReadFile(t.file); err != nil {
			faults = append(faults, fmt.Errorf("server.token_file: %w", err))
		}
	}
	if t.principals != nil && string(content) == t.content {
		return nil
	}
	before := t.principals
	t.content, t.principals = string(content), map[[sha256.Size]byte]string{}
	if t.fixed != "" {
		faults = append(faults, t.add("", t.fixed))
	}
	for i, line := range strings.Split(strings.TrimPrefix(t.content, "\uFEFF"), "\n") {
		name, token := "", strings.TrimSpace(line)
		if fields := strings.Fields(line); len(fields) == 0 || token[0] == '#' {
			continue
		} else if len(fields) == 2 {
			name, token = strings.TrimSuffix(fields[0], ":"), fields[1]
		}
		if err := t.add(name, token); err != nil {
			faults = append(faults, fmt.Errorf("%s:%d: %w", t.file, i+1, err))
		}
	}
	if len(t.names()) > 1 {
		if err := t.shareable(); err != nil {
			maps.DeleteFunc(t.principals, func(digest [sha256.Size]byte, name string) bool { return before[digest] != name })
			return err
		}
	}
	if err := errors.Join(faults...); err != nil {
		return runtime.Errorf(runtime.ErrInvalidInput, "%w", err)
	}
	if len(t.principals) == 0 {
		return runtime.Errorf(runtime.ErrInvalidInput, "%s holds no token: put one on a line of its own", cmp.Or(t.file, "the server"))
	}
	return nil
}

// add takes a token, and its name if it has one. No error quotes either, since the two may be swapped.
func (t *tokens) add(name, token string) error {
	switch {
	case len(token) < minToken || len(strings.Fields(token)) != 1 || strings.TrimSpace(token) != token:
		return fmt.Errorf("a bearer token has at least %d characters and no space, and comes after any name: make one with `openssl rand -hex 32`", minToken)
	case len(name) >= len(token):
		return errors.New("the name comes first, and is shorter than its token")
	case name == "":
		name = outputs.TokenPrincipal(token)
	case CheckPrincipal(name) != nil:
		return CheckPrincipal(name)
	}
	digest := sha256.Sum256([]byte(token))
	if other, taken := t.principals[digest]; taken && other != name {
		t.principals[digest] = ""
		return errors.New("this token also stands for another principal: give each its own")
	}
	t.principals[digest] = name
	return nil
}

func (t *tokens) names() []string { return slices.Compact(slices.Sorted(maps.Values(t.principals))) }

// OwnToken returns the token in a private file, which it makes the first time. It is for a server whose
// operator has set none. A lock makes servers that start together agree on one.
func OwnToken(ctx context.Context, path string) (string, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := makeToken(ctx, path); err != nil {
			return "", err
		}
	}
	// Windows has no such bits, and keeps the user's folders private itself.
	if info, err := os.Stat(path); err == nil && goruntime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("other users may have read %s, so delete it to get a new one", path)
	}
	token, err := os.ReadFile(path)
	return strings.TrimSpace(string(token)), err
}

func makeToken(ctx context.Context, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock, err := filelock.Wait(ctx, filepath.Join(filepath.Dir(path), "lock"), nil)
	if err != nil {
		return err
	}
	defer lock.Release()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicfile.Write(path, []byte(rand.Text()+rand.Text()+"\n"), 0o600)
}
