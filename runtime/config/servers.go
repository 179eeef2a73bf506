package config

import (
	"maps"
	"slices"

	"github.com/cordon/cordon/runtime/thirdparty"
)

// Servers is the [servers] table: the third-party servers that `cordon serve` mounts, each under the
// name that prefixes its tools.
type Servers map[string]LockedServer

// LockedServer is one [servers.NAME] table.
type LockedServer struct {
	// Lock is the file that `cordon inspect` wrote.
	Lock string `toml:"lock"`
	// PerCall gives each request a VM of its own, even if the lock file does not ask for that.
	PerCall bool `toml:"per_call"`
}

func (c *Config) settleServers() error {
	for _, name := range slices.Sorted(maps.Keys(c.Servers)) {
		server := c.Servers[name]
		if err := thirdparty.CheckName(name); err != nil {
			return c.file.Errorf("servers."+name, "%w", err)
		}
		if server.Lock == "" {
			return c.file.Errorf("servers."+name, "set lock to the file that `cordon inspect` wrote")
		}
		server.Lock = c.absolute(server.Lock)
		c.Servers[name] = server
	}
	return nil
}
