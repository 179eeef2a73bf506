package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime/broker"
)

// Network is the [network] table.
type Network = broker.Settings

func (c *Config) settleNetwork() error {
	for i, path := range c.Network.CAFiles {
		c.Network.CAFiles[i] = c.absolute(path)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Network.Secrets)) {
		secret := c.Network.Secrets[name]
		if err := secret.Validate(); err != nil {
			return c.file.Errorf("network.secrets."+name, "%w", err)
		}
		// A relative program must not depend on the folder in which a client starts Cordon.
		if secret.File = c.absolute(secret.File); len(secret.Command) > 0 && strings.ContainsAny(secret.Command[0], `/\`) {
			secret.Command[0] = c.absolute(secret.Command[0])
		}
		c.Network.Secrets[name] = secret
	}
	if err := c.Network.Validate(); err != nil {
		return c.file.Errorf("network", "%w", err)
	}
	return nil
}
