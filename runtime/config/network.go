package config

// Network is the [network] table.
type Network struct{}

func (c *Config) settleNetwork() error { return nil }
