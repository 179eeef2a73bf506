package image

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// Only the settings that say how to reach a registry are taken from the host. Others could change
// what is installed, or where.
var (
	pipSetting = regexp.MustCompile(`^((extra-)?index-url|trusted-host|proxy|cert|(default-)?timeout|retries)$`)
	npmSetting = regexp.MustCompile(`^((@.+:)?registry|//.+:(_auth|_authToken|username|_password)|(https-|no)?proxy|strict-ssl|cafile)$`)
)

// pipReach reads the host's settings from pip where there is one, and from the environment.
func pipReach(ctx context.Context) reach {
	listed, settings := hostOutput(ctx, "pip3", "config", "list"), map[string]string{}
	for _, section := range []string{"global.", "install."} {
		for line := range strings.Lines(listed) {
			if setting, ok := strings.CutPrefix(strings.TrimSpace(line), section); ok {
				key, value, _ := strings.Cut(setting, "=")
				settings[key] = strings.ReplaceAll(strings.Trim(value, `'"`), `\n`, " ")
			}
		}
	}
	addVariables(settings, "pip_")
	found := trusting(settings["cert"])
	settings["cert"] = buildDir + "/ca.crt"
	if found.files["ca.crt"] == "" {
		delete(settings, "cert")
	}
	for key, value := range settings {
		if pipSetting.MatchString(key) {
			found.env = append(found.env, "PIP_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_"))+"="+value)
		}
	}
	return found
}

// npmReach reads npm's files itself, since npm does not show the credentials in them.
func npmReach(ctx context.Context) reach {
	home, _ := os.UserHomeDir()
	variables, settings := map[string]string{"userconfig": filepath.Join(home, ".npmrc")}, map[string]string{}
	addVariables(variables, "npm_config_")
	for _, file := range []string{strings.TrimSpace(hostOutput(ctx, "npm", "config", "get", "globalconfig")), variables["userconfig"]} {
		content, _ := os.ReadFile(file)
		for line := range strings.Lines(npmVariable.ReplaceAllStringFunc(string(content), os.ExpandEnv)) {
			key, value, _ := strings.Cut(line, "=")
			settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	addVariables(settings, "npm_config_")
	found := trusting(strings.Trim(settings["cafile"], `'"`))
	settings["cafile"] = buildDir + "/ca.crt"
	if found.files["ca.crt"] == "" {
		delete(settings, "cafile")
	}
	for key, value := range settings {
		if npmSetting.MatchString(key) {
			found.files[".npmrc"] += key + "=" + value + "\n" // buildDir is the installer's home.
		}
	}
	return found
}

var npmVariable = regexp.MustCompile(`\$\{\w+\}`)

// hostOutput is empty where the host lacks the program. The working folder's settings do not count.
func hostOutput(ctx context.Context, program string, args ...string) string {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	output, _ := cmd.Output()
	return string(output)
}

// addVariables turns a variable such as PIP_INDEX_URL into the setting index-url.
func addVariables(settings map[string]string, prefix string) {
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if key, ok := strings.CutPrefix(strings.ToLower(name), prefix); ok && value != "" {
			if key = strings.ReplaceAll(key, "_", "-"); strings.HasPrefix(key, "//") {
				key = name[len(prefix):] // npm takes a registry's credentials as they are written.
			}
			settings[key] = value
		}
	}
}

// trusting returns the host's proxy, and as ca.crt the authorities of the host and of one installer.
func trusting(own string) reach {
	found := reach{files: map[string]string{}, env: proxyVariables(os.Environ())}
	for _, file := range []string{
		hostAuthorities, "/etc/pki/tls/certs/ca-bundle.crt", own,
		os.Getenv("SSL_CERT_FILE"), os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("NODE_EXTRA_CA_CERTS"),
	} {
		if content, _ := os.ReadFile(file); !strings.Contains(found.files["ca.crt"], string(content)) {
			found.files["ca.crt"] += string(content) + "\n"
		}
	}
	return found
}
