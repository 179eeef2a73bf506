package broker

import (
	"context"
	"maps"
	"os"
	"os/exec"
	goruntime "runtime"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// Findings checks the settings and each tool's grants, for `cordon doctor`. It runs no secret's
// command and sends nothing.
func (b *Broker) Findings(grants map[string][]Grant) []runtime.Finding {
	var findings []runtime.Finding
	add := func(name string, status runtime.Status, detail, fix string) {
		findings = append(findings, runtime.Finding{Name: name, Status: status, Detail: detail, Fix: fix})
	}
	if _, err := b.roots(); err != nil {
		add("upstream CAs", runtime.StatusMissing, err.Error(), "correct network.ca_files")
	}
	if b.options.ProxyResolves {
		add("proxy", runtime.StatusWarning, "the proxy resolves names, so Cordon cannot see that one leads to a private address",
			"have the proxy refuse private addresses, or drop network.proxy_resolves")
	}
	for _, name := range slices.Sorted(maps.Keys(b.credentials)) {
		status, detail, fix := b.credentials[name].health()
		add("secret "+name, status, detail, fix)
	}
	for _, tool := range slices.Sorted(maps.Keys(grants)) {
		for _, grant := range grants[tool] {
			name := "grant of " + tool
			if _, err := b.rules([]Grant{grant}); err != nil {
				add(name, runtime.StatusMissing, err.Error(), "correct the grant")
			} else if risks := grant.Risks(); len(risks) > 0 {
				add(name, runtime.StatusWarning, grant.String()+". It is broad: "+strings.Join(risks, "; "),
					"name only the hosts, methods and paths that the tool needs")
			} else {
				add(name, runtime.StatusOK, grant.String(), "")
			}
		}
	}
	return findings
}

func (c *credential) health() (status runtime.Status, detail, fix string) {
	var err error
	if len(c.Command) > 0 {
		_, err = exec.LookPath(c.Command[0])
	} else {
		_, _, err = c.load(context.Background())
	}
	if err != nil {
		return runtime.StatusMissing, err.Error(), "correct network.secrets." + c.name
	}
	if info, err := os.Stat(c.File); err == nil && info.Mode()&0o044 != 0 && goruntime.GOOS != "windows" {
		return runtime.StatusWarning, "other users can read " + c.File, "chmod 600 " + c.File
	}
	return runtime.StatusOK, "sandboxes see " + c.placeholder(), ""
}

// Risks says in what ways a valid grant is broad. A narrow one has none.
func (g Grant) Risks() []string {
	rules, err := g.rules(Registries{})
	if err != nil || g.allowsNothing() {
		return nil
	}
	var risks []string
	note := func(holds bool, risk string) {
		if holds {
			risks = append(risks, risk)
		}
	}
	r := rules[0]
	everyPath := slices.ContainsFunc(g.Paths, func(path string) bool { return strings.Trim(path, "/*") == "" && strings.Contains(path, "**") })
	note(r.host.Host == "*", "it reaches every public host, so the tool can send its input anywhere")
	note(strings.HasPrefix(r.host.Host, "*."), "it reaches every subdomain, whoever runs it")
	note(everyPath && g.Writes(), "it can write to every path")
	note(everyPath && !g.Writes() && g.Secret != "", "it can read all that the secret can")
	note(g.AllowUntrustedWrites, "a hostile document or program can write, and nobody is asked")
	note(r.host.Scheme == "http" && len(r.host.Addresses()) == 0, "it is not encrypted")
	for _, prefix := range r.private {
		note(prefix.Addr().IsLinkLocalUnicast() || prefix.Bits() == 0, "it reaches link-local addresses, where clouds serve credentials")
		note(r.host.Wild() && !prefix.IsSingleIP(), "any name that it covers can lead into "+prefix.String())
	}
	return risks
}
