package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/cordon/cordon/internal/bounded"
	"github.com/cordon/cordon/runtime/broker/internal/scrub"
)

// Secret says where a credential's value comes from, and how it goes into a request. The default is
// "Authorization: Bearer VALUE".
type Secret struct {
	// Exactly one of Env, File and Command gives the value. Space around it is dropped. A command
	// runs on the host with no shell.
	Env     string   `toml:"env" json:"env,omitempty"`
	File    string   `toml:"file" json:"file,omitempty"`
	Command []string `toml:"command" json:"command,omitempty"`

	// Header names another header. Prefix precedes the value in it, as in "token ".
	Header string `toml:"header" json:"header,omitempty"`
	Prefix string `toml:"prefix" json:"prefix,omitempty"`
	// Username sends the value as that user's password, in basic authentication.
	Username string `toml:"username" json:"username,omitempty"`
	// Query sends the value as that query parameter.
	Query string `toml:"query" json:"query,omitempty"`

	// Variable holds the placeholder in a sandbox. The default is Env, or the secret's name in capitals.
	Variable string `toml:"variable" json:"variable,omitempty"`
}

const (
	maxSecret      = 16 << 10
	commandTimeout = 30 * time.Second
	// A value is read again after this long, so that a rotated one is picked up.
	commandLifetime, fileLifetime = 5 * time.Minute, time.Second
)

func count(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}

// Validate checks the fields, and reads no value.
func (s Secret) Validate() error {
	switch {
	case count(s.Env != "", s.File != "", len(s.Command) > 0) != 1:
		return errors.New("give exactly one of env, file and command")
	case count(s.Header != "" || s.Prefix != "", s.Username != "", s.Query != "") > 1:
		return errors.New("give at most one of header, username and query")
	case s.Header != "" && !httpguts.ValidHeaderFieldName(s.Header), !httpguts.ValidHeaderFieldValue(s.Prefix):
		return errors.New("its header or prefix is not valid in HTTP")
	case strings.ContainsAny(s.Variable, "=\x00"):
		return errors.New("its variable is not a valid name")
	}
	return nil
}

// credential is a Secret with its latest value.
type credential struct {
	Secret
	name string

	// loading lets one reader at a time run the command. mu guards the rest, and is never held long.
	loading sync.Mutex
	mu      sync.Mutex
	value   string
	forms   *scrub.Set
	expires time.Time
}

// placeholder returns the NAME=value pair that a sandbox sees.
func (c *credential) placeholder() string {
	return cmp.Or(c.Variable, c.Env, strings.ToUpper(strings.ReplaceAll(c.name, "-", "_"))) + "=cordon-placeholder-" + c.name
}

func (c *credential) cached() (value string, forms *scrub.Set, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value, c.forms, time.Now().Before(c.expires)
}

// load returns the value. Its errors reach a sandbox, so they quote nothing that was read.
func (c *credential) load(ctx context.Context) (string, *scrub.Set, error) {
	c.loading.Lock()
	defer c.loading.Unlock()
	old, forms, fresh := c.cached()
	if fresh {
		return old, forms, nil
	}
	value, err := c.read(ctx)
	value = strings.TrimSpace(value)
	if err == nil && (len(value) < scrub.MinLength || len(value) > maxSecret || strings.ContainsFunc(value, unicode.IsControl)) {
		err = fmt.Errorf("its value must be one line of %d to %d bytes", scrub.MinLength, maxSecret)
	}
	if err != nil {
		return "", nil, fmt.Errorf("the secret %q cannot be read: %w (see network.secrets.%s)", c.name, err, c.name)
	}
	if value != old {
		forms = scrub.New(value)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.value, c.forms, c.expires = value, forms, time.Now().Add(fileLifetime)
	if len(c.Command) > 0 {
		c.expires = time.Now().Add(commandLifetime)
	}
	return value, forms, nil
}

func (c *credential) read(ctx context.Context) (string, error) {
	switch {
	case c.Env != "":
		if value := os.Getenv(c.Env); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("$%s is not set in Cordon's environment", c.Env)
	case c.File != "":
		data, err := bounded.ReadFile(c.File, 2*maxSecret)
		if err != nil {
			return "", fmt.Errorf("its file: %w", errors.Unwrap(err))
		}
		return string(data), nil
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	output := bounded.Buffer{Limit: 2 * maxSecret}
	command := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
	command.Stdout, command.WaitDelay = &output, time.Second
	// A helper may leave an agent behind that keeps the pipe open.
	if err := command.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("its command failed: %w", cmp.Or(ctx.Err(), err))
	}
	return string(output.Data), nil
}

// apply puts the value in its one place. A placeholder elsewhere stays a placeholder, or a sandbox
// could have the upstream store the value, and read it back in pieces.
func (s Secret) apply(request *http.Request, value string) {
	switch {
	case s.Query != "":
		pairs := slices.DeleteFunc(strings.Split(request.URL.RawQuery, "&"), func(pair string) bool {
			return pair == "" || queryKey(pair) == s.Query
		})
		request.URL.RawQuery = strings.Join(append(pairs, url.QueryEscape(s.Query)+"="+url.QueryEscape(value)), "&")
	case s.Username != "":
		request.SetBasicAuth(s.Username, value)
	case s.Header == "" && s.Prefix == "":
		request.Header.Set("Authorization", "Bearer "+value)
	default:
		request.Header.Set(cmp.Or(s.Header, "Authorization"), s.Prefix+value)
	}
}

func queryKey(pair string) string {
	key, _, _ := strings.Cut(pair, "=")
	if decoded, err := url.QueryUnescape(key); err == nil {
		return decoded
	}
	return key
}
