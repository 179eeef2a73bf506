package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/cordon/cordon/bench"
	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

func benchReport(t *testing.T, u *cordontest.User, args ...string) (report bench.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(u.Run(append([]string{"bench", "--quick", "--json"}, args...)...).OK()), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

func wantMeasured(t *testing.T, row bench.Row) {
	t.Helper()
	if row.Note != "" || row.Cold == nil || row.Pooled.P50 <= 0 || row.Pooled.P99 < row.Pooled.P50 || row.Pooled.Memory == 0 || row.Sustained[1].PerSecond <= 0 {
		t.Fatalf("%+v, pooled %+v", row, row.Pooled)
	}
}

func TestBenchWithOnlyWasm(t *testing.T) {
	u := wasmOnly(t)
	u.Run("parse", u.Write("a.csv", "a,b\n1,2\n")).OK() // Compiling is no part of --quick's minute.
	report := benchReport(t, u, "--svg", "chart.svg")
	if len(report.Rows) != 10 || report.Machine.Cores == 0 || len(report.Tiers) != 4 || report.Tiers[3].Missing == "" {
		t.Fatalf("%+v", report)
	}
	for i := 0; i < len(report.Rows); i += 2 {
		if bare := report.Rows[i]; bare.Tier != "none" || bare.Pooled == nil {
			t.Errorf("the baseline is %+v", bare)
		}
		wantMeasured(t, report.Rows[i+1])
	}
	chart, _ := os.ReadFile(filepath.Join(u.Dir, "chart.svg"))
	wantParts(t, string(chart), "large-parse", "microvm is missing")

	// A user's file is never parsed without a sandbox.
	if own := benchReport(t, u, "--file", "a.csv"); len(own.Rows) != 1 || own.Rows[0].Tier != "wasm" {
		t.Errorf("%+v", own.Rows)
	}
	wantParts(t, u.Run("bench", "--quick", "--benchstat", "--tool", "parse_document", "--args", `{"content_base64": "aGk=", "name": "a.txt"}`).OK(),
		"BenchmarkCall/work=parse_document/tier=wasm/start=pooled ", " ns/op ")
	wantFailure(t, u.Run("bench", "--quick", "--file", u.Write("bad.pdf", "%PDF-1.4\ncut")), "invalid_input", "no tier could run")
}

func TestBenchOfANativeTool(t *testing.T) {
	u := cordontest.New(t)
	u.Need(runtime.Container, runtime.GVisor)
	u.Write("tools/count.toml", "name = 'count'\ndescription = 'Counts.'\nimage = 'tools'\ncommand = ['wc', '{file}']\narguments.file = {type = 'file', required = true}")
	args := []string{"--tools", "tools", "--tool", "count", "--file", u.Write("a.txt", "one two"), "--tier", "container", "--tier", "gvisor"}
	rows := benchReport(t, u, args...).Rows
	if wantParts(t, rows[0].Note, "denied", "external"); rows[0].Cold != nil || rows[1].Cold == nil {
		t.Errorf("%+v", rows)
	}
	row := benchReport(t, u, append(args[:8], "--internal-root", u.Dir)...).Rows[0]
	if wantMeasured(t, row); row.Cold.Teardown <= 0 {
		t.Errorf("%+v", row.Cold)
	}
}
