package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/runtime"
)

func TestTheExamplesBecomeMarkdown(t *testing.T) {
	u := wasmOnly(t)
	for _, name := range []string{"report.pdf", "report.docx"} {
		reply := u.Run("parse", filepath.Join(examples(t), name), "--json").Reply()
		if reply.Error != nil {
			t.Fatal(reply.Error)
		}
		for _, want := range []string{"# Harbour survey\n", "## Depths\n", "| Fish dock | 3.1 | -0.7 |\n", "2. Sound all berths again in March."} {
			if !strings.Contains(*reply.Text, want) {
				t.Errorf("%s lacks %q:\n%s", name, want, *reply.Text)
			}
		}
		if s := reply.Sandbox; s.Tier != runtime.Wasm || s.Backend != "wazero" || s.Origin != runtime.External || s.Reason == "" || len(reply.Document.Outline) != 3 {
			t.Errorf("%s: %+v, %+v", name, s, reply.Document)
		}
	}
}

func TestOneBadFileDoesNotLoseTheOthers(t *testing.T) {
	u := wasmOnly(t)
	for name, content := range map[string]string{"a/x.csv": "k,v\n1,first\n", "b/x.csv": "k,v\n1,second\n", "-odd.txt": "third", "empty.pdf": "", "out/y.md": "fourth"} {
		u.Write(name, content)
	}
	files := []string{"a/x.csv", "empty.pdf", "missing", "b/x.csv", "out/y.md", "--", "-odd.txt"}
	output := u.Run(append([]string{"parse"}, files...)...)
	at := func(word string) int { return strings.Index(output.Stdout, word) }
	if output.Status != exitFailed || !slices.IsSorted([]int{0, at("first"), at("second"), at("fourth"), at("third")}) || strings.Count(output.Stderr, "invalid_input") != 2 {
		t.Errorf("%+v", output)
	}
	output = u.Run(append([]string{"parse", "--json", "--out-dir", "out"}, files...)...)
	if output.Status != exitFailed || strings.Count(output.Stdout, "\n") != 6 {
		t.Errorf("%+v", output)
	}
	for name, want := range map[string]string{"x.csv.md": "first", "x.csv-2.md": "second", "-odd.md": "third", "y-2.md": "fourth", "y.md": "fourth"} {
		if got, err := os.ReadFile(filepath.Join(u.Dir, "out", name)); !strings.Contains(string(got), want) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestEscapeSequencesStayText(t *testing.T) {
	u := wasmOnly(t)
	text := strings.Repeat("plain words ", 50) + "\x1b]0;title\x07 \u009b2J end"
	for _, flags := range [][]string{{}, {"--json"}} {
		u.Stdin = text
		output := u.Run(append([]string{"parse", "-", "gone\x1b[2J"}, flags...)...)
		if all := output.Stdout + output.Stderr; strings.ContainsAny(all, "\x1b\x07\u009b") || !strings.Contains(all, "2J end") {
			t.Errorf("%q", all)
		}
	}
}

func zipped(t *testing.T, members ...string) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for member := range slices.Chunk(members, 2) {
		w, _ := archive.Create(member[0])
		_, _ = w.Write([]byte(member[1]))
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestTheLimitOnMembersCanBeRaised(t *testing.T) {
	u := wasmOnly(t)
	var members []string
	for i := range 12_000 {
		members = append(members, fmt.Sprint(i, ".txt"), fmt.Sprint("member ", i))
	}
	archive := u.Write("many.zip", zipped(t, members...))
	wantFailure(t, u.Run("parse", archive), "12000 members", "raise documents.members")
	u.Configure("documents.members = 20000")
	if text := u.Run("parse", archive).OK(); strings.Count(text, "\nmember ") != 12_000 {
		t.Errorf("%d members came", strings.Count(text, "\nmember "))
	}
}

func TestMembersShareOneBudget(t *testing.T) {
	u := wasmOnly(t)
	docx, _ := os.ReadFile(filepath.Join(examples(t), "report.docx"))
	inner := zipped(t, "r.docx", string(docx), "deep.zip", zipped(t, "d.txt", "deepest"))
	u.Write("all.zip", zipped(t, "a.txt", "alpha", "bad.pdf", "%PDF-1.4\ncut", "in.zip", inner, "z.txt", "omega"))
	outerOnly := fmt.Sprintf("expanded = '%dB'", len(inner)+100)
	for settings, want := range map[string]struct {
		has, lacks []string
	}{
		"":            {has: []string{"alpha", "Harbour survey", "deepest", "omega", "bad.pdf is left out"}},
		"depth = 2":   {has: []string{"Harbour survey", "omega", "in.zip: deep.zip: d.txt is left out", "documents.depth"}, lacks: []string{"deepest"}},
		"members = 4": {has: []string{"Harbour survey", "documents.members"}, lacks: []string{"deepest", "omega"}},
		outerOnly:     {has: []string{"alpha", "in.zip is left out", "documents.expanded"}, lacks: []string{"Harbour survey"}},
	} {
		u.Configure("[documents]\n" + settings)
		output := u.Run("parse", "all.zip")
		all := output.OK() + output.Stderr
		contains := func(part string) bool { return strings.Contains(all, part) }
		if slices.ContainsFunc(want.has, func(part string) bool { return !contains(part) }) || slices.ContainsFunc(want.lacks, contains) {
			t.Errorf("with %q:\n%s", settings, all)
		}
	}
}

func TestAScanWithNoOCRIsNeverAnEmptySuccess(t *testing.T) {
	u := wasmOnly(t)
	const picture = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x00\x00\x00\x00"
	if reply := u.Run("parse", "--json", u.Write("a.png", picture)).Reply(); reply.Error == nil || reply.Error.Code != runtime.ErrTierUnavailable {
		t.Errorf("%+v", reply)
	}
	reply := u.Run("parse", "--json", u.Write("a.zip", zipped(t, "a.txt", "alpha", "b.png", picture))).Reply()
	if reply.Error != nil || !strings.Contains(*reply.Text, "alpha") || !strings.Contains(strings.Join(reply.Warnings, ""), "b.png") {
		t.Errorf("%+v", reply)
	}
}

func TestOriginsAndTiersOnTheCommandLine(t *testing.T) {
	u := wasmOnly(t)
	u.Write("trusted/a.txt", "alpha")
	if got := u.Run("parse", "trusted/a.txt", "--internal-root", "trusted", "--json").Reply(); got.Sandbox.Origin != runtime.Internal {
		t.Errorf("%+v", got)
	}
	if got := u.Run("--config", u.Write("c.toml", ""), "parse", "trusted/a.txt", "--tier", "container", "--json").Reply(); got.Error == nil || got.Error.Code != runtime.ErrDenied {
		t.Errorf("%+v", got)
	}
	u.Configure("floor = 'microvm'")
	if got := u.Run("parse", "trusted/a.txt", "--tier", "wasm", "--json").Reply(); got.Error == nil || got.Error.Code != runtime.ErrDenied {
		t.Errorf("a flag lowered the floor: %+v", got)
	}
	var report runtime.Report
	explained := u.Run("explain", "--config", "c.toml", "parse_document", "--internal-root", "trusted", "--args", `{"path": "a.txt"}`, "--json").OK()
	if err := json.Unmarshal([]byte(explained), &report); err != nil || report.Tier != runtime.Wasm || report.Origin != runtime.Internal {
		t.Errorf("%s, %v", explained, err)
	}
}

func TestUsageErrors(t *testing.T) {
	u := wasmOnly(t)
	for _, args := range [][]string{{"pars"}, {"parse"}, {"parse", "a", "--nope"}, {"parse", "a", "--tier", "docker"}, {"parse", "a", "--tier"}, {"call"}, {"serve", "docs"}, {"completion", "csh"}} {
		if output := u.Run(args...); output.Status != exitUsage || output.Stdout != "" || !strings.Contains(output.Stderr, "--help") {
			t.Errorf("%q: %+v", args, output)
		}
	}
	if output := u.Run("--version").OK() + u.Run("parse", "a", "--help").OK() + u.Run().OK(); !strings.Contains(output, "cordon version v") || !strings.Contains(output, "--out-dir") || !strings.Contains(output, "doctor") {
		t.Error(output)
	}
}

func TestBashCompletes(t *testing.T) {
	script := wasmOnly(t).Run("completion", "bash").OK()
	for typed, want := range map[string]string{"pa": "parse", "parse a.pdf --ou": "--out-dir", "call --tier g": "gvisor", "parse rep": ""} {
		output, err := exec.Command("bash", "-c", script+"COMP_WORDS=(cordon "+typed+"); COMP_CWORD=$((${#COMP_WORDS[@]}-1)); _cordon; echo ${COMPREPLY[*]}").CombinedOutput()
		if got := strings.TrimSpace(string(output)); got != want {
			t.Errorf("%q: %q, %v", typed, got, err)
		}
	}
}
