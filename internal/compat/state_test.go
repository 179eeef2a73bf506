package compat

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/internal/xdg"
)

// What the release answered when it wrote the fixtures.
const (
	localOutput = "cordon://outputs/pw54ussm7glzxge7orjawp4bgy/gauge.tide"
	tokenOutput = "cordon://outputs/33ldzpmv2z6ctyncrtuubkgarz/high%20water.csv"
	auditHead   = "10:e7a252832e4da058c8ebc288533152c91304e625d6705fa9ece709157b4bc2f0"
)

func TestAnOldLockIsServed(t *testing.T) {
	o := upgraded(t)
	for _, prepared := range []string{"images", "kernels"} {
		must(t, os.Symlink(filepath.Join(xdg.Data(), prepared), o.path("data/cordon/"+prepared)))
	}
	if output := o.Run("explain", "run_code", "--args", `{"language": "sh", "code": "true"}`); strings.Contains(output.Stderr, "tier_unavailable") {
		testenv.Missing(t, "microvm: %s", output.Stderr)
	}
	// The release names a server's state after the lock's path, so the copy needs the name that it would have had here.
	lock := o.path("config/cordon/harbour.lock.json")
	state := o.path("state/cordon/servers/v1")
	must(t, os.Rename(filepath.Join(state, "c2ecff5975e73929"), filepath.Join(state, fmt.Sprintf("%.8x", sha256.Sum256([]byte(lock))))))

	wantParts(t, o.Run("wrap", "--review", lock).OK(), `tool "dredge"`, "Deepen the channel.", "d4bc166b2018177b")
	session := o.Connect(nil, "wrap", lock)
	if names := toolNames(t, session); !slices.Equal(names, []string{"grow", "tide"}) {
		t.Errorf("the tools are %q", names)
	}
	answers := func(tool string) {
		t.Helper()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: map[string]any{"port": "Oban"}})
		must(t, err)
		if text := result.Content[0].(*mcp.TextContent).Text; text != "Oban: 5.4 m" {
			t.Errorf("%s answers %q", tool, text)
		}
	}
	answers("tide")
	must(t, session.Close())

	o.Run("wrap", "--approve", "d4bc166b2018177b", lock).OK()
	session = o.Connect(nil, "wrap", lock)
	answers("grow")
	answers("tide")
	answers("dredge")
}

func TestAnOldInstalledToolIsListedAndCalled(t *testing.T) {
	o := upgraded(t)
	wantParts(t, o.Run("tool", "list").OK(), "keep", "sha256:32425b0f4413")
	wantParts(t, o.Run("explain", "keep", "--args", `{"document": "gauge.tide"}`).OK(), "https://tides.invalid/tables/**", "timeout 45s")
	if r := o.call("keep", "document", "tides.csv"); r.Text != "Kept." || r.Sandbox.Tier != "wasm" || len(r.Files) != 1 || r.Files[0].Name != "tides.csv" {
		t.Errorf("the call gives %+v", r)
	}
	// The tool claims this extension.
	wantParts(t, o.Run("parse", o.path("downloads/gauge.tide")).OK(), "Kept.")

	o.Run("tool", "remove", "keep").OK()
	if left, _ := filepath.Glob(o.path("data/cordon/tools/keep*")); len(left) > 0 {
		t.Errorf("removing the tool leaves %q", left)
	}
}

// ageOutputs dates the stored outputs, since the release counts their expiry from a file's time.
func (o *operator) ageOutputs(age time.Duration) {
	files, err := filepath.Glob(o.path("state/cordon/outputs/v1/*/*"))
	for _, file := range files {
		err = errors.Join(err, os.Chtimes(file, time.Time{}, time.Now().Add(-age)))
	}
	must(o.t, err)
}

func read(t *testing.T, session *mcp.ClientSession, uri string) (content string, err error) {
	result, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return "", err
	}
	for _, part := range result.Contents {
		content += part.Text + string(part.Blob)
	}
	return content, nil
}

func TestAnOldOutputOfTheLocalUserIsRead(t *testing.T) {
	o := upgraded(t)
	session := o.Connect(nil, "serve", "--config", o.Write("stdio.toml", "containers.containerd = 'private'"))
	if got, err := read(t, session, localOutput); got != fixture(t, "home/downloads/gauge.tide") {
		t.Errorf("the output is %q: %v", got, err)
	}
	if r := o.call("keep", "document", localOutput); r.Text != "Kept." {
		t.Errorf("as an argument, the output gives %+v", r)
	}
}

func TestAnOldOutputOfATokenIsReadByThatTokenAlone(t *testing.T) {
	o := upgraded(t)
	// This is past the default expiry, and within outputs.expiry.
	o.ageOutputs(30 * time.Hour)
	url := o.serve()
	owner := connect(t, url, firstToken)
	if got, err := read(t, owner, tokenOutput); got != fixture(t, "home/downloads/high water.csv") {
		t.Errorf("the output is %q: %v", got, err)
	}
	if _, err := read(t, connect(t, url, secondToken), tokenOutput); err == nil {
		t.Error("another token reads the output")
	}
	if _, err := read(t, owner, localOutput); err == nil {
		t.Error("a token reads the local user's output")
	}
}

func TestAnOldOutputExpires(t *testing.T) {
	o := upgraded(t)
	o.ageOutputs(49 * time.Hour)
	wantError(t, o.call("keep", "document", localOutput), "invalid_input")
}

func TestAnOldAuditLogIsPrintedVerifiedAndContinued(t *testing.T) {
	o := upgraded(t)
	old := fixture(t, "home/log/audit-000001.jsonl") + fixture(t, "home/log/audit-000002.jsonl")
	if got := o.Run("audit", "--json").OK(); got != old {
		t.Errorf("the lines are not as stored:\n%s", got)
	}
	wantParts(t, o.Run("audit").OK(), "nxfm2yl3", "server:harbour/tide", "GET https://reports.invalid/private/pay.csv", "vjxe652w")
	if got := o.Run("audit", "--json", "--tool", "keep", "--outcome", "ok").OK(); strings.Count(got, "\n") != 2 {
		t.Errorf("the filters keep:\n%s", got)
	}
	wantParts(t, o.Run("audit", "verify").OK(), auditHead)

	// These calls fill the release's last segment, which audit.max_size keeps small, and start another.
	const calls = 4
	for range calls {
		o.Run("call", "keep", "--args", `{"document": "tides.csv"}`).OK()
	}
	added, continued := strings.CutPrefix(o.Run("audit", "--json").OK(), old)
	if !continued || strings.Count(added, `"type":"call"`) != calls || strings.Contains(added, `"type":"gap"`) {
		t.Errorf("the log goes on with:\n%s", added)
	}
	if _, err := os.Stat(o.path("log/audit-000003.jsonl")); err != nil {
		t.Error(err)
	}
	wantParts(t, o.Run("audit", "verify", "--anchor", auditHead).OK(), fmt.Sprint("from line 1 to line ", 10+strings.Count(added, "\n")))

	o.Write(o.path("log/audit-000001.jsonl"), strings.Replace(fixture(t, "home/log/audit-000001.jsonl"), `"refused"`, `"allowed"`, 1))
	if output := o.Run("audit", "verify"); output.Status != 1 {
		t.Errorf("an edit to an old line passes: %s", output.Stdout)
	}
}
