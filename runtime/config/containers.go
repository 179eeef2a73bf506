package config

// Containers is the [containers] table.
type Containers struct{}

func (c *Config) settleContainers() error { return nil }
