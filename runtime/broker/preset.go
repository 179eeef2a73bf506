package broker

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/cordon/cordon/runtime/broker/internal/target"
)

// Registries says where the presets lead. An empty field is the public registry.
type Registries struct {
	// PyPI is the URL of a simple index.
	PyPI string `toml:"pypi" json:"pypi,omitempty"`
	// PyPIFiles is the URL under which the index's files lie. For a mirror the default is the folder
	// above the index.
	PyPIFiles string `toml:"pypi_files" json:"pypi_files,omitempty"`
	NPM       string `toml:"npm" json:"npm,omitempty"`
	// Addresses names the private addresses or ranges at which the mirrors lie, for every preset.
	Addresses []string `toml:"addresses" json:"addresses,omitempty"`
}

const (
	publicPyPI      = "https://pypi.org/simple"
	publicPyPIFiles = "https://files.pythonhosted.org/packages"
	publicNPM       = "https://registry.npmjs.org"
)

func (r Registries) pypi() string { return strings.TrimRight(cmp.Or(r.PyPI, publicPyPI), "/") }
func (r Registries) npm() string  { return strings.TrimRight(cmp.Or(r.NPM, publicNPM), "/") }

// expand returns the hosts and paths of a preset.
func (r Registries) expand(preset string) ([]Grant, error) {
	switch preset {
	case "npm":
		registry, err := below("npm", r.npm())
		registry.EncodedSlashes = true // npm asks for @scope%2fname.
		return []Grant{registry}, err
	case "pypi":
		index, err := below("pypi", r.pypi())
		if err != nil {
			return nil, err
		}
		if r.PyPIFiles == "" && r.pypi() != publicPyPI {
			index.Paths = []string{path.Join(index.Paths[0], "../../**")}
			return []Grant{index}, nil
		}
		files, err := below("pypi_files", cmp.Or(r.PyPIFiles, publicPyPIFiles))
		return []Grant{index, files}, err
	}
	return nil, fmt.Errorf(`the preset %q is neither "pypi" nor "npm"`, preset)
}

// below returns the grant for everything under a registry's URL.
func below(setting, address string) (Grant, error) {
	if u, err := url.Parse(address); err == nil && u.RawQuery == "" {
		if t, err := target.Parse(u); err == nil {
			return Grant{Host: t.String(), Paths: []string{path.Join(t.Literal(), "**")}}, nil
		}
	}
	return Grant{}, fmt.Errorf("network.registries.%s must be an http or https URL with no password or query", setting)
}

// env points a preset's clients at its registry, and turns off their requests to anywhere else.
func (r Registries) env(preset string) []string {
	switch preset {
	case "npm":
		return []string{"npm_config_registry=" + r.npm() + "/", "npm_config_audit=false",
			"npm_config_fund=false", "npm_config_update_notifier=false"}
	case "pypi":
		env := []string{"PIP_INDEX_URL=" + r.pypi() + "/", "UV_DEFAULT_INDEX=" + r.pypi() + "/", "PIP_DISABLE_PIP_VERSION_CHECK=1"}
		if u, err := url.Parse(r.pypi()); err == nil && u.Scheme == "http" {
			env = append(env, "PIP_TRUSTED_HOST="+u.Host)
		}
		return env
	}
	return nil
}
