package config

import (
	"regexp"
	"strings"
)

// Containers is the [containers] table, for the container and gvisor tiers.
type Containers struct {
	// Containerd is "auto", the default, "private", or the path of containerd's socket.
	Containerd string `toml:"containerd"`
	// Namespace is Cordon's namespace in containerd.
	Namespace string `toml:"namespace"`
	// Runc and Runsc replace the programs in PATH.
	Runc  string `toml:"runc"`
	Runsc string `toml:"runsc"`
	// Pool is the number of sandboxes that a server keeps waiting, for each kind of call. Nil is the default.
	Pool *int `toml:"pool"`
}

const maxContainerPool = 256

// namespacePattern is containerd's rule for identifiers, but for their length.
var namespacePattern = regexp.MustCompile(`^[A-Za-z0-9]+([._-][A-Za-z0-9]+)*$`)

func (c *Config) settleContainers() error {
	t := &c.Containers
	switch {
	case t.Containerd == "" || t.Containerd == "auto" || t.Containerd == "private":
	case strings.Contains(t.Containerd, "/"):
		t.Containerd = c.absolute(strings.TrimPrefix(t.Containerd, "unix://"))
	default:
		return c.file.Errorf("containers.containerd", `this is "auto", "private" or the path of a socket, not %q`, t.Containerd)
	}
	if t.Namespace != "" && (len(t.Namespace) > 76 || !namespacePattern.MatchString(t.Namespace)) {
		return c.file.Errorf("containers.namespace", "use up to 76 letters and digits, with single dots, dashes or underscores between them")
	}
	if t.Pool != nil && (*t.Pool < 0 || *t.Pool > maxContainerPool) {
		return c.file.Errorf("containers.pool", "this is from 0 to %d", maxContainerPool)
	}
	t.Runc, t.Runsc = c.absolute(t.Runc), c.absolute(t.Runsc)
	return nil
}
