package image

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// aptHost is how this host reaches Debian's packages. A host without apt has no mirror.
type aptHost struct {
	suite, mirror, security string
	// settings are lines of apt.conf.
	settings []string
	// env holds the proxy variables.
	env []string
}

var (
	reachSetting = regexp.MustCompile(`(?i)^Acquire::(https?::Proxy(::\S+)?|Check-Valid-Until|Check-Date|ForceIPv[46]) "[^"]+";$`)
	proxySetting = regexp.MustCompile(`(?i)^Acquire::(https?)::Proxy "(http[^"]+)";$`)
)

func findAptHost(ctx context.Context, suite string) aptHost {
	// Either fails where there is no apt, which leaves the defaults.
	targets, _ := exec.CommandContext(ctx, "apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)").Output()
	config, _ := exec.CommandContext(ctx, "apt-config", "dump").Output()
	host := parseAptHost(string(targets), string(config), os.Environ())
	host.suite = suite
	return host
}

func parseAptHost(targets, config string, environ []string) aptHost {
	var host aptHost
	for line := range strings.Lines(targets) {
		label, uri, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case !strings.HasPrefix(uri, "http://") && !strings.HasPrefix(uri, "https://"):
		case label == "Debian" && host.mirror == "":
			host.mirror = strings.TrimSuffix(uri, "/")
		case label == "Debian-Security" && host.security == "":
			host.security = strings.TrimSuffix(uri, "/")
		}
	}
	host.env = proxyVariables(environ)
	for line := range strings.Lines(config) {
		line = strings.TrimSpace(line)
		if reachSetting.MatchString(line) {
			host.settings = append(host.settings, line)
		}
		// debootstrap downloads with wget, which reads only the environment.
		if match := proxySetting.FindStringSubmatch(line); match != nil {
			host.env = append(host.env, strings.ToLower(match[1])+"_proxy="+match[2])
		}
	}
	return host
}

func proxyVariables(environ []string) (env []string) {
	for _, pair := range environ {
		if key, value, _ := strings.Cut(pair, "="); slices.Contains([]string{"http_proxy", "https_proxy", "no_proxy"}, strings.ToLower(key)) {
			env = append(env, strings.ToLower(key)+"="+value)
		}
	}
	return env
}

// sources returns a sources.list for the host's mirrors. Without any, it extends the list that
// debootstrap wrote, whose default mirror keeps security updates beside the main archive.
func (h aptHost) sources(bootstrapped string) string {
	mirror, security := h.mirror, h.security
	if mirror == "" {
		fields := strings.Fields(bootstrapped)
		if len(fields) < 2 {
			return ""
		}
		mirror, security = fields[1], fields[1]+"-security"
	}
	list := "deb " + mirror + " " + h.suite + " main\n"
	if security != "" {
		list += "deb " + security + " " + h.suite + "-security main\n"
	}
	return list
}
