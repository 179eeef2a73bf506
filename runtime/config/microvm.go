package config

// MicroVM is the [microvm] table.
type MicroVM struct{}

func (c *Config) settleMicroVM() error { return nil }
