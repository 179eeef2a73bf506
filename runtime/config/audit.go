package config

// Audit is the [audit] table.
type Audit struct{}

func (c *Config) settleAudit() error { return nil }
