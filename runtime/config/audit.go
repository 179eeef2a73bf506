package config

import "github.com/cordon/cordon/runtime/audit"

// Audit is the [audit] table.
type Audit struct {
	// Disabled keeps no log.
	Disabled bool `toml:"disabled"`
	audit.Options
}

func (c *Config) settleAudit() error {
	switch c.Audit.Dir = c.absolute(c.Audit.Dir); {
	case c.Audit.Disabled && c.Audit.Required:
		return c.file.Errorf("audit.disabled", "the log cannot be both disabled and required")
	case c.Audit.MaxSize != 0 && c.Audit.MaxSize < 1024:
		return c.file.Errorf("audit.max_size", `this is below 1 KiB: give it a unit, as in "32MiB"`)
	case c.Audit.MaxFiles != 0 && c.Audit.MaxFiles < 2:
		return c.file.Errorf("audit.max_files", "keep at least 2")
	}
	return nil
}
