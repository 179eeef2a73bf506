package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/filelock"
	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/server"
)

func (h *host) serveHTTP(ctx context.Context, s *server.Server, address string) (err error) {
	settings := h.config.Server
	options := server.HTTPOptions{AllowedHosts: settings.AllowedHosts, AllowedOrigins: settings.AllowedOrigins, Metrics: h.metrics}
	if token := os.Getenv("CORDON_TOKEN"); token != "" {
		options.Tokens = []string{token}
	}
	file, own := settings.TokenFile, settings.TokenFile == "" && options.Tokens == nil
	if own {
		if file, err = ownTokenFile(ctx); err != nil {
			return runtime.Errorf(runtime.ErrDenied, "Cordon cannot keep a token (%w): mend that, or set CORDON_TOKEN", err)
		}
	}
	if file != "" {
		tokens, err := readTokens(file)
		if err != nil {
			return err
		}
		options.Tokens = append(options.Tokens, tokens...)
	}
	if len(options.Tokens) > 1 {
		// The store may not exist yet, so each folder above it counts.
		for dir := outputsDir(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if place, err := h.tools.Roots.Find(dir); err == nil {
				return runtime.Errorf(runtime.ErrDenied, "clients could read each other's outputs under the root %s: name a narrower root, or move XDG_STATE_HOME", place.Root)
			}
		}
	}
	listener, err := server.Listen(address, options)
	if err != nil {
		return err
	}
	url := fmt.Sprintf("http://%s/mcp", listener.Addr())
	note("serving MCP at %s", url)
	if own {
		// A log outlasts the process, and others may read it.
		token, hint := "TOKEN", ", with that file's content as TOKEN"
		if isTerminal(os.Stderr) {
			token, hint = options.Tokens[0], ""
		}
		note("clients need the bearer token in %s", file)
		note("a client's configuration%s:", hint)
		fmt.Fprintf(os.Stderr, `{"mcpServers": {"cordon": {"type": "http", "url": %q, "headers": {"Authorization": %q}}}}`+"\n", url, "Bearer "+token)
	}
	return s.Serve(ctx, listener, options)
}

// ownTokenFile returns the file of the token that serves when the operator has set none, and makes it
// the first time. Its name is on the list of credentials, so it may lie under a root.
func ownTokenFile(ctx context.Context) (string, error) {
	path := filepath.Join(xdg.State(), "http-token")
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, makeToken(ctx, path)
	}
	// Windows has no such bits, and keeps the user's folders private itself.
	if err == nil && goruntime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("other users may have read %s, so delete it to get a new one", path)
	}
	return path, err
}

// makeToken holds a lock, so that servers which start together agree on one token.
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

func readTokens(path string) (tokens []string, _ error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "server.token_file: %w", err)
	}
	for line := range strings.Lines(string(content)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			tokens = append(tokens, line)
		}
	}
	if len(tokens) == 0 {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%s holds no token: put one on a line of its own", path)
	}
	return tokens, nil
}
