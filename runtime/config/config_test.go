package config

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/runtime"
)

const sample = `version = 1
roots = ["docs"]
floor = "gvisor"
[limits]
timeout = "30s"
input = "1GB"
output = 4096
[tools.run_code]
floor = "microvm"
limits.memory = "4GiB"
`

func TestValuesAndPaths(t *testing.T) {
	dir := t.TempDir()
	c, err := Parse(filepath.Join(dir, "c.toml"), []byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	if c.Roots[0] != filepath.Join(dir, "docs") || c.Floor != runtime.GVisor || c.Tools["run_code"].Limits.Memory != 4*runtime.GiB ||
		c.Limits.Runtime() != (runtime.Limits{Timeout: 30 * time.Second, Input: 1e9, Output: 4096}) {
		t.Errorf("%+v", c)
	}
}

func TestAFaultHasItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\n[limits]\nmemroy = '1GB'":                "c.toml:3: unknown key limits.memroy",
		"[tools.run_code]\ntier = 'wasm'":           "c.toml:2: unknown key tools.run_code.tier",
		"\nroots = 'docs'":                          "c.toml:2: this key takes an array",
		"[limits]\nmemory = 'lots'":                 `c.toml:2: "lots" is not a size`,
		"[limits]\nmemory = 512":                    "c.toml:1: limits: memory is below 1 MiB",
		"\n\n[tools.x.limits]\nfiles = -1":          "c.toml:3: tools.x.limits: a limit cannot be negative",
		"[documents]\n\ndepth = -1":                 "c.toml:3: documents.depth: this cannot be negative",
		"\n[tools.run-code]\ndisabled = true":       "c.toml:2: tools.run-code: the built-in tool is spelt run_code",
		"[tools.parse_documents]\nfloor = 'gvisor'": "c.toml:1: tools.parse_documents: the built-in tool is spelt parse_document",
		"servers.fs.lock = 'l'\n[tools.fs_write]":   "c.toml:2: tools.fs_write: this name belongs to servers.fs",
		"version = 2\nlater = true":                 "c.toml:1: version: this Cordon reads version 1",
	} {
		if _, err := Parse("c.toml", []byte(text)); !errors.Is(err, runtime.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestOnlyANamedFileMustExist(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	if _, err := Load(""); err != nil {
		t.Error(err)
	}
	if _, err := Load(filepath.Join(t.TempDir(), "none.toml")); !errors.Is(err, runtime.ErrInvalidInput) {
		t.Error(err)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := Parse("c.toml", []byte(text)); err == nil && (c.Floor < 0 || c.Limits.Validate() != nil) {
			t.Fatalf("%+v", c)
		}
	})
}
