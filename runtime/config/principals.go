package config

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/server"
)

// Principal is one [principals.NAME] table: what the tokens of that name get in place of the server's own.
type Principal struct {
	// If either list of roots is given, even an empty one, they are the principal's only roots.
	Roots         []string `toml:"roots"`
	InternalRoots []string `toml:"internal_roots"`
	// Tools, if given, names the only tools, with * for any text.
	Tools []string `toml:"tools"`
	runtime.Quota
	// Outputs takes the place of outputs.quota.
	Outputs runtime.Size `toml:"outputs"`
}

func (c *Config) settlePrincipals() error {
	for _, name := range slices.Sorted(maps.Keys(c.Principals)) {
		p, table := c.Principals[name], "principals."+name+"."
		if err := server.CheckPrincipal(name); err != nil {
			return c.file.Errorf("principals."+name, "%w", err)
		}
		for _, pattern := range p.Tools {
			if _, err := path.Match(pattern, ""); err != nil {
				return c.file.Errorf(table+"tools", "%q is neither a tool's name nor a pattern such as \"github_*\"", pattern)
			}
		}
		if p.Outputs < 0 {
			return c.file.Errorf(table+"outputs", "this cannot be negative")
		}
		if err := cmp.Or(c.settlePaths(table+"roots", p.Roots), c.settlePaths(table+"internal_roots", p.InternalRoots), c.checkQuota(table, p.Quota)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) checkQuota(table string, quota runtime.Quota) error {
	if quota.Concurrency < 0 {
		return c.file.Errorf(table+"concurrency", "this cannot be negative")
	}
	if quota.Memory != 0 && quota.Memory < runtime.MiB {
		return c.file.Errorf(table+"memory", `this is below 1 MiB: give it a unit, as in "8GiB"`)
	}
	return nil
}
