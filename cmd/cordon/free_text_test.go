package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/runtime"
)

const catManifest = "name = 'show'\ndescription = 'x'\nimage = 'default'\ncommand = ['cat', '/proc/version', '/proc/self/status', '-']\nstdin = '{text}'\n"

func TestFreeTextRunsInAMicroVMUnlessItIsData(t *testing.T) {
	u := withTiers(t, "", runtime.GVisor, runtime.MicroVM)
	args := map[string]any{"text": "the words"}
	for argument, tier := range map[string]runtime.Tier{"type = 'string'": runtime.MicroVM, "type = 'string', data = true": runtime.GVisor} {
		u.Write("tools/show.toml", catManifest+"arguments.text = {"+argument+"}")
		if seen := ranIn(t, tier, callTool(u, "show", args)).Stdout; witness(t, seen) != tier || !strings.Contains(seen, "the words") {
			t.Errorf("with %s the program saw:\n%s", argument, seen)
		}
	}
}

func TestTheRefusalOfFreeTextGivesTheStep(t *testing.T) {
	u := wasmOnly(t)
	path := u.Write(filepath.Join(u.Home, "data/cordon/tools/show.toml"), strings.Replace(catManifest, "{text}", "{select}", 1)+
		"arguments = {select.type = 'string', in.type = 'file'}\nclaims.extensions = ['.show']")
	step := "set `data = true` for arguments.select in " + path
	for _, args := range [][]string{{"call", "show"}, {"call", "show", "--tier", "gvisor"}, {"explain", "show", "--json"}, {"parse", u.Write("a.show", "a")}} {
		wantFailure(t, u.Run(args...), "free text, which counts as code", step, "code may run in microvm")
	}
	wantParts(t, u.Run("explain", "show").Stdout, "origin   code", step)
}

func TestAModulesFreeTextStaysInWasm(t *testing.T) {
	u := wasmOnly(t)
	const arguments = "arguments.text.type = 'string'\n"
	for _, native := range []string{"", "image = 'default'\ncommand = ['true']\n"} {
		u.Run("tool", "add", u.Write("say.wasm", saying(t, "hi", sayManifest+native+arguments))).OK()
		ranIn(t, runtime.Wasm, callTool(u, "say", map[string]any{"text": "a"}))
	}
	wantParts(t, u.Run("tool", "add", u.Write("say.wasm", saying(t, "hi", sayManifest+"image = 'default'\ncommand = ['cat', '{text}']\n"+arguments))).OK(), "microvm only")
	failedWith(t, runtime.ErrTierUnavailable, "data = true", callTool(u, "say", nil))
}

func TestAddSaysWhereFreeTextGoes(t *testing.T) {
	u := wasmOnly(t)
	wantParts(t, u.Run("tool", "add", u.Write("show.toml", catManifest+"arguments.text.type = 'string'")).OK(), "microvm only", "data = true")
	wantParts(t, u.Run("explain", "show").Stdout, "origin   code")
	u.Write("show.toml", catManifest+"arguments.text = {type = 'string', data = true}")
	wantParts(t, u.Run("tool", "add", "show.toml").OK(), "allows       any text in the argument text to reach the command outside a microVM")
	wantParts(t, u.Run("explain", "show").Stdout, "origin   external")
	wantParts(t, u.Run("tool", "add", u.Write("show.toml", catManifest+"arguments.text = {type = 'string', pattern = '^[a-z]+$'}")).OK(), "allows       text that matches ^[a-z]+$")
	wantParts(t, u.Run("tool", "add", u.Write("show.toml", catManifest+"arguments.text = {type = 'string', pattern = '^.*$'}")).OK(), "microvm only")
}

func TestAGoToolMarksAnArgumentAsData(t *testing.T) {
	u := wasmOnly(t)
	u.Run("tool", "new", "echo").OK()
	u.Write("echo/main.go", `package main
import ("github.com/cordon/cordon/guest/sdk"; "github.com/cordon/cordon/guest/sdk/typed")
func init() { typed.Handle(func(_ *sdk.Call, in struct{ Text string }) (string, error) { return in.Text, nil }) }
func main() {}`)
	manifest := readFile(t, u.Dir, "echo/tool.toml") + "image = 'default'\ncommand = ['echo', '{Text}']\n"
	u.Write("echo/tool.toml", manifest+"arguments.Text.data = true")
	u.Run("tool", "add", "echo").OK()
	wantParts(t, *ranIn(t, runtime.Wasm, callTool(u, "echo", map[string]any{"Text": "hello"})).Text, "hello")
}
