package config

// Images is the [images] table.
type Images struct{}

func (c *Config) settleImages() error { return nil }
