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
	"unicode"

	goruntime "runtime"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/filelock"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/outputs"
)

const minToken = 16

// A name is too short for a token, so that neither can ever pass for the other.
const namePattern = `[a-z0-9][a-z0-9_-]{0,14}`

var (
	principalName = regexp.MustCompile(`^` + namePattern + `$`)
	comment       = regexp.MustCompile(`(^|\s)#.*`)
	namedLine     = regexp.MustCompile(`^([^\s:=]+)(?:\s*[:=]\s+|\s+[:=]?)["']?(\S*?)["']?$`)
	// runTogether is a token with no name, which may have been meant to have one.
	runTogether = regexp.MustCompile(`^(?i:` + namePattern + `)[:=](.*)`)
)

// CheckPrincipal refuses a name that no token can have.
func CheckPrincipal(name string) error {
	if !principalName.MatchString(name) || name == runtime.Local {
		return fmt.Errorf("a name has up to 15 lower-case letters, digits, _ and -, comes before its token, and is not %s", runtime.Local)
	}
	return nil
}

// tokens says which principal a bearer token stands for.
type tokens struct {
	// fixed is one more line of file. Either may be empty.
	fixed, file string
	// shareable returns why the server cannot keep several principals apart, if it cannot.
	shareable func() error
	// expected names the principals that have settings.
	expected []string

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
	t.reload()
	return t.principals[sha256.Sum256([]byte(token))]
}

// current returns the principals that have a token now.
func (t *tokens) current() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reload()
	return t.names()
}

func (t *tokens) reload() {
	if err := t.load(); err != nil {
		slog.Warn("some tokens do not work", "problem", err)
	}
}

// load returns the faults of a file that has changed. A token that has one does not work, and the rest do.
// No fault quotes its line.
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
		faults = append(faults, t.add(outputs.TokenPrincipal(t.fixed), t.fixed))
	}
	for i, line := range strings.Split(strings.TrimPrefix(t.content, "\uFEFF"), "\n") {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		var err error
		if named := namedLine.FindStringSubmatch(line); named != nil {
			name := strings.ToLower(named[1])
			if err = CheckPrincipal(name); err == nil {
				err = t.add(name, named[2])
			}
		} else if rest := runTogether.FindStringSubmatch(line); rest != nil && strings.Trim(rest[1], `"'`) == "" {
			err = errors.New("this name has no token")
		} else if line != "" {
			if err = t.add(outputs.TokenPrincipal(line), line); rest != nil && len(rest[1]) >= minToken {
				slog.Warn("a whole line is taken for one token: if it starts with a name, put a space after that", "file", t.file, "line", i+1)
			}
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s:%d: %w", t.file, i+1, err))
		}
	}
	for _, name := range t.expected {
		if !slices.Contains(t.names(), name) {
			slog.Warn("no token has this name, so its settings do nothing: check its spelling", "principal", name)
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

func (t *tokens) add(name, token string) error {
	if len(token) < minToken || strings.ContainsFunc(token, unicode.IsSpace) {
		return fmt.Errorf("a bearer token has at least %d characters and no space: make one with `openssl rand -hex 32`", minToken)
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
