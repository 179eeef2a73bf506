// Package config reads the operator's TOML file. No file is needed: the zero [Config] is the default.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/tomlfile"
	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/runtime/toolbox"
)

// Version is the format that this release reads.
const Version = 1

// Config is the whole file. Its paths are absolute once it is loaded.
type Config struct {
	// Version is the format's. A file without one is version 1.
	Version int `toml:"version"`
	// Roots and InternalRoots add to the flags of the same names.
	Roots         []string `toml:"roots"`
	InternalRoots []string `toml:"internal_roots"`
	// CredentialExceptions are files and folders that tools may read though they have a credential's name.
	CredentialExceptions []string `toml:"credential_exceptions"`
	// ToolDirs hold manifests, beside those in the configuration and data folders.
	ToolDirs []string `toml:"tool_dirs"`
	// Floor rules out the tiers below it, for every tool.
	Floor runtime.Tier `toml:"floor"`

	Limits     manifest.Limits             `toml:"limits"`
	Server     Server                      `toml:"server"`
	Outputs    Outputs                     `toml:"outputs"`
	Documents  toolbox.Documents           `toml:"documents"`
	Sessions   toolbox.Sessions            `toml:"sessions"`
	Tools      map[string]toolbox.Settings `toml:"tools"`
	Principals map[string]Principal        `toml:"principals"`

	Images     Images            `toml:"images"`
	Containers Containers        `toml:"containers"`
	MicroVM    MicroVM           `toml:"microvm"`
	Network    Network           `toml:"network"`
	Approval   approval.Settings `toml:"approval"`
	Audit      Audit             `toml:"audit"`
	Servers    Servers           `toml:"servers"`

	file tomlfile.File
}

// Server is the [server] table.
type Server struct {
	// HTTP is the address to serve on, in place of stdio.
	HTTP string `toml:"http"`
	// TokenFile holds bearer tokens, one to a line, each with or without a name before it.
	TokenFile string `toml:"token_file"`
	// AllowedHosts and AllowedOrigins widen the Host and Origin checks.
	AllowedHosts   []string `toml:"allowed_hosts"`
	AllowedOrigins []string `toml:"allowed_origins"`
	runtime.Quota
}

// Outputs is the [outputs] table: how much of what calls write is kept, and for how long.
type Outputs struct {
	Quota  runtime.Size      `toml:"quota"`
	Expiry tomlfile.Duration `toml:"expiry"`
}

// Load reads the file at path. With no path it reads config.toml in the configuration folder, if
// that exists.
func Load(path string) (*Config, error) {
	file, err := tomlfile.Read(cmp.Or(xdg.ExpandHome(path), filepath.Join(xdg.Config(), "config.toml")))
	if path == "" && (errors.Is(err, fs.ErrNotExist) || strings.HasPrefix(xdg.Config(), os.DevNull)) {
		return &Config{Version: Version}, nil
	}
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "the configuration cannot be read: %w", err)
	}
	return Parse(file.Name, file.Data)
}

// Parse reads and checks a configuration. Relative paths start at the folder of name.
func Parse(name string, data []byte) (*Config, error) {
	c := &Config{Version: Version, file: tomlfile.File{Name: name, Data: data}}
	err := c.file.Decode(c)
	if c.Version != Version {
		err = c.file.Errorf("version", "this Cordon reads version %d, not %d: upgrade it", Version, c.Version)
	}
	for _, settle := range []func() error{c.settle, c.settlePrincipals, c.settleImages, c.settleContainers, c.settleMicroVM, c.settleNetwork, c.settleAudit, c.settleServers} {
		if err == nil {
			err = settle()
		}
	}
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%w", err)
	}
	return c, nil
}

// Path returns the name of the file, or "" when there is none.
func (c *Config) Path() string { return c.file.Name }

// settle checks the general keys, and makes their paths absolute.
func (c *Config) settle() error {
	for key, paths := range map[string][]string{
		"roots": c.Roots, "internal_roots": c.InternalRoots, "credential_exceptions": c.CredentialExceptions, "tool_dirs": c.ToolDirs,
	} {
		if err := c.settlePaths(key, paths); err != nil {
			return err
		}
	}
	c.Server.TokenFile = c.absolute(c.Server.TokenFile)
	for key, value := range map[string]int64{
		"outputs.quota": int64(c.Outputs.Quota), "sessions.count": int64(c.Sessions.Count), "approval.per_minute": int64(c.Approval.PerMinute),
		"documents.depth": int64(c.Documents.Depth), "documents.members": int64(c.Documents.Members), "documents.expanded": int64(c.Documents.Expanded),
	} {
		if value < 0 {
			return c.file.Errorf(key, "this cannot be negative")
		}
	}
	if err := cmp.Or(c.checkQuota("server.", c.Server.Quota), c.checkBounds("", c.Floor, c.Limits)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		settings, table := c.Tools[name], "tools."+name+"."
		if err := c.checkToolName(name); err != nil {
			return err
		}
		if err := c.checkBounds(table, settings.Floor, settings.Limits); err != nil {
			return err
		}
		for i := range settings.Grants {
			if err := settings.Grants[i].Validate(); err != nil {
				return c.file.Errorf(fmt.Sprint(table, "grants.", i), "%w", err)
			}
		}
	}
	return nil
}

// checkToolName refuses a table that would restrict nothing, where that is sure. Any other name may be
// that of a tool yet to be installed.
func (c *Config) checkToolName(name string) error {
	loose := func(text string) string {
		return strings.TrimSuffix(strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(text)), "s")
	}
	for _, builtIn := range []string{"parse_document", "run_code", "search_files"} {
		if name != builtIn && loose(name) == loose(builtIn) {
			return c.file.Errorf("tools."+name, "the built-in tool is spelt %s", builtIn)
		}
	}
	server, _, prefixed := strings.Cut(name, "_")
	if _, mounted := c.Servers[server]; mounted && prefixed {
		return c.file.Errorf("tools."+name, "this name belongs to servers.%s, whose lock file holds its grants and approvals: change those", server)
	}
	return nil
}

func (c *Config) checkBounds(table string, floor runtime.Tier, limits manifest.Limits) error {
	if floor < 0 || floor > runtime.MicroVM {
		return c.file.Errorf(table+"floor", "name a tier")
	}
	if err := limits.Validate(); err != nil {
		return c.file.Errorf(table+"limits", "%w", err)
	}
	return nil
}

func (c *Config) settlePaths(key string, paths []string) error {
	for i, path := range paths {
		if paths[i] = c.absolute(path); path == "" {
			return c.file.Errorf(key, "a path is empty")
		}
	}
	return nil
}

// absolute resolves a path from the file's folder, and "~/" from the home folder. "" stays "".
func (c *Config) absolute(path string) string {
	if path = xdg.ExpandHome(path); path == "" || filepath.IsAbs(path) {
		return path
	}
	path = filepath.Join(filepath.Dir(c.file.Name), path)
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
