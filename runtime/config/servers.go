package config

// Servers is the [servers] table.
type Servers struct{}

func (c *Config) settleServers() error { return nil }
