package compat

import (
	"archive/zip"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
)

func TestAnOldConfigurationsRootsAndToolsHold(t *testing.T) {
	o := upgraded(t)
	for path, origin := range map[string]string{"tides.csv": "internal", "high water.csv": "external"} {
		if r := o.call("parse_document", "path", path); r.Sandbox.Origin != origin || r.Error.Code != "" {
			t.Errorf("%s is not read as %s: %+v", path, origin, r)
		}
	}
	wantError(t, o.call("parse_document", "path", o.Write("outside.csv", "a,b\n")), "denied")
	wantError(t, o.call("stamp", "input", "tides.csv", "--tier", "gvisor"), "denied", "microvm")
	if list := o.Run("tool", "list").OK(); strings.Contains(list, "search_files") {
		t.Errorf("a disabled tool is listed:\n%s", list)
	}
}

func TestAnOldConfigurationsLimitsHold(t *testing.T) {
	o := upgraded(t)
	wantParts(t, o.Run("explain", "keep", "--args", `{"document": "gauge.tide"}`).OK(),
		"memory 1 GiB", "input 48 KiB", "output 32 MiB", "disk 64 MiB", "files 16", "processes 128", "cpus 1")
	large := o.Write(o.path("downloads/large.txt"), strings.Repeat("x", 1<<20+1))
	wantError(t, o.call("parse_document", "path", large), "limit_exceeded", "1 MiB")
	wantError(t, o.call("keep", "document", large), "limit_exceeded", "48 KiB")

	var archive strings.Builder
	members := zip.NewWriter(&archive)
	for i := range 4 {
		member, err := members.Create(fmt.Sprint(i, ".txt"))
		must(t, err)
		fmt.Fprintln(member, "member", i)
	}
	must(t, members.Close())
	wantParts(t, fmt.Sprint(o.call("parse_document", "path", o.Write(o.path("downloads/four.zip"), archive.String()))), "documents.members")
}

func TestAnOldConfigurationsQuotaHolds(t *testing.T) {
	o := upgraded(t)
	// Two of these are more than outputs.quota, so the first makes way.
	o.Write(o.path("downloads/half.txt"), strings.Repeat("x", 40<<10))
	session := connect(t, o.serve(), secondToken)
	keep := func() string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "keep", Arguments: map[string]any{"document": "half.txt"}})
		must(t, err)
		r := cordontest.Decode[reply](t, result.StructuredContent)
		if len(r.Files) != 1 {
			t.Fatalf("the call gives %+v", r)
		}
		return r.Files[0].URI
	}
	first, second := keep(), keep()
	if _, err := read(t, session, first); err == nil {
		t.Error("both outputs are kept")
	}
	_, err := read(t, session, second)
	must(t, err)
}

func TestAnOldConfigurationsNetworkHolds(t *testing.T) {
	o := upgraded(t)
	// This needs the grant, the secret with its header and prefix, the proxy and the CA file.
	wantParts(t, fmt.Sprint(o.call("parse_document", "url", "https://reports.invalid/tides/oban.csv")), "| Oban | 4.0 |")
	wantError(t, o.call("parse_document", "url", "https://reports.invalid/private/pay.csv"), "denied")
	wantParts(t, o.Run("audit", "--type", "request", "--grant", "reports").OK(), "/tides/oban.csv")
	wantParts(t, o.Run("doctor").OK(), "secret issues", "secret maps", "at most 5 requests and 1 MiB", "pypi registry",
		"POST https://issues.invalid/issues", "10.1.0.0/16", "writing unasked")
}

func TestAnOldConfigurationsServerHolds(t *testing.T) {
	o := upgraded(t)
	url := o.serve()
	names := toolNames(t, connect(t, url, firstToken))
	for _, name := range []string{"keep", "stamp", "harbour_tide"} {
		if !slices.Contains(names, name) {
			t.Errorf("%s is not among %q", name, names)
		}
	}
	for name, c := range map[string]struct{ got, want int }{
		"the second token":  {status(t, url, secondToken, "", ""), http.StatusOK},
		"another token":     {status(t, url, "a-token-that-is-not-in-the-file", "", ""), http.StatusUnauthorized},
		"the listed host":   {status(t, url, firstToken, "cordon.invalid", ""), http.StatusOK},
		"another host":      {status(t, url, firstToken, "other.invalid", ""), http.StatusForbidden},
		"the listed origin": {status(t, url, firstToken, "", "https://app.invalid"), http.StatusOK},
		"another origin":    {status(t, url, firstToken, "", "https://other.invalid"), http.StatusForbidden},
	} {
		if c.got != c.want {
			t.Errorf("%s gets %d, want %d", name, c.got, c.want)
		}
	}
}

func TestAnOldConfigurationsProgramsAndImagesHold(t *testing.T) {
	o := upgraded(t)
	o.Env = append(o.Env, "CORDON_CONFIG="+o.path("config/cordon/elsewhere.toml"), "CORDON_VMM=")
	wantParts(t, o.Run("doctor").OK(), "absent/runc", "absent/runsc", "absent/qemu", "image pulled", "image unpacked", "image built")
	wantError(t, o.call("keep", "document", "gauge.tide", "--root", o.path("downloads"), "--tier", "wasm"), "denied", "gvisor")
	if segments, _ := filepath.Glob(o.path("state/cordon/audit/*.jsonl")); len(segments) > 0 {
		t.Errorf("a disabled log wrote %q", segments)
	}
}
