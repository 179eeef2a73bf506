package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

// choresTool makes the working folder a tool whose module is a WASI command.
func choresTool(t *testing.T) *cordontest.User {
	u := cordontest.New(t)
	build := exec.Command("go", "build", "-o", filepath.Join(u.Dir, "chores.wasm"), "./testdata/tools/chores")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	u.Write("tool.toml", `name = "chores"
description = "Does chores."
module = "chores.wasm"
module_args = ["{do}"]
env = {ROOM = "a b"}
arguments.do = {type = "string", default = "files"}`)
	return u
}

func TestAWASICommandHasFileTimesAndVariables(t *testing.T) {
	for _, tier := range []runtime.Tier{runtime.Wasm, runtime.GVisor} {
		t.Run(tier.String(), func(t *testing.T) {
			u := choresTool(t)
			u.Configure(`containers.containerd = "private"`)
			u.Need(tier)
			wantParts(t, u.Run("call", "chores", "--tools", u.Dir, "--tier", tier.String()).OK(), "true 86400 0 <nil> [ROOM=a b]\n")
		})
	}
	u := wasmOnly(t)
	u.Run("tool", "add", u.Write("say.wasm", saying(t, "hi", sayManifest+"env = {A = 'b'}"))).OK()
	wantFailure(t, u.Run("call", "say"), "take env out")
}

func TestUpdateSaysWhatItRecords(t *testing.T) {
	u := choresTool(t)
	u.Write("tests/good.json", `{}`)
	u.Write("tests/panic.json", `{"do": "panic"}`)
	u.Write("tests/refuse.json", `{"do": "refuse"}`)
	u.Write("tests/typo.json", `{"doo": "files"}`)
	first := u.Run("tool", "test", "--update")
	wantFailure(t, first, "wrote good", "FAIL  panic", "panic: spilt", "wrote refuse", "expects a failure: exit code 1",
		"expects a failure: invalid_input", "1 of 4 cases failed")
	if _, err := os.Stat(filepath.Join(u.Dir, "tests", "panic.golden")); err == nil || strings.Contains(first.Stdout, "ok  ") {
		t.Errorf("a crash is on record, or a new record is ok:\n%s", first.Stdout)
	}
	wantParts(t, u.Run("tool", "test", "--update", "--run", "good").OK(), "ok    good")
}

func TestACrashFailsOnAHigherTier(t *testing.T) {
	u := cordontest.New(t)
	u.Configure(`containers.containerd = "private"`)
	u.Need(runtime.GVisor)
	u.Write("tests/case.json", `{}`)
	for _, body := range []string{"unreachable", "call $f"} {
		u.Write("say.wasm", assembled(t, `(func $f (export "cordon_call_v1") `+body+`)`, sayManifest))
		wantFailure(t, u.Run("tool", "test", "say.wasm", "--update", "--tier", "gvisor"), "FAIL  case")
	}
}

// nativeCode returns when each compiled module in a cache was written.
func nativeCode(t *testing.T, cache string) map[string]time.Time {
	files, _ := filepath.Glob(filepath.Join(cache, "cordon", "wasm", "wazero-*", "*"))
	indexes, _ := filepath.Glob(filepath.Join(cache, "cordon", "wasm", "*.module"))
	written := map[string]time.Time{}
	for _, file := range append(files, indexes...) {
		info, err := os.Stat(file)
		if err != nil {
			t.Fatal(err)
		}
		written[file] = info.ModTime()
	}
	return written
}

func TestAToolIsCompiledOnceAndKnowsTimeZones(t *testing.T) {
	u, cache := wasmOnly(t), t.TempDir()
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	u.Env = append(u.Env, "XDG_CACHE_HOME="+cache, "GOCACHE="+strings.TrimSpace(string(goCache)))
	compilesNothing := func(args ...string) string {
		t.Helper()
		before, output := nativeCode(t, cache), u.Run(args...).OK()
		if len(before) == 0 || !maps.EqualFunc(before, nativeCode(t, cache), time.Time.Equal) {
			t.Errorf("%q compiles the module again", args)
		}
		return output
	}
	u.Run("tool", "add", u.Write("say.wasm", saying(t, "hi", sayManifest))).OK()
	compilesNothing("call", "say")

	fixtureTool(t, u, "clock")
	u.Run("tool", "build", "--quick", "clock").OK()
	compilesNothing("tool", "add", "clock")
	wantParts(t, compilesNothing("call", "clock", "--args", `{"zone": "Asia/Kathmandu"}`), "17:45")
}

func TestParseDocumentTellsOfClaims(t *testing.T) {
	u := wasmOnly(t)
	const claiming = "arguments.file.type = 'file'\narguments.main_content.type = 'boolean'\n"
	changed := make(chan struct{}, 16)
	session := u.Connect(&mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }}, "serve")
	awaitDescription := func(done func(string) bool) {
		t.Helper()
		for {
			select {
			case <-changed:
			case <-time.After(time.Minute):
				t.Fatal("the description does not follow the claims")
			}
			for tool := range session.Tools(t.Context(), nil) {
				if tool != nil && tool.Name == "parse_document" && done(tool.Description) {
					return
				}
			}
		}
	}
	u.Run("tool", "add", u.Write("say.wasm", saying(t, "hi", sayManifest+claiming+"claims.extensions = ['.tide', '.buoy']"))).OK()
	u.Run("tool", "add", u.Write("lock.wasm", assembled(t, `(func (export "cordon_call_v1") unreachable)`,
		"name = 'lock'\ndescription = 'Fails.'\n"+claiming+"claims.magic = ['4c4f434b']"))).OK()
	awaitDescription(func(text string) bool { return strings.HasSuffix(text, "also reads .buoy, .tide, the files of lock.") })

	warnings := func(name, content string, args map[string]any) []string {
		args["name"], args["content_base64"] = name, base64.StdEncoding.EncodeToString([]byte(content))
		reply, _ := cordontest.Call(t, session, "parse_document", args)
		if reply.Error != nil {
			return []string{reply.Error.Message}
		}
		return reply.Warnings
	}
	for _, c := range []struct {
		got  []string
		want string
	}{
		{warnings("a.tide", "x", map[string]any{"select": "2", "password": "p", "include_hidden": true}), "ignored: select, password, include_hidden; say"},
		{warnings("a.bin", "LOCK", map[string]any{"password": "p"}), "ignored: password; lock"},
		{warnings("a.zip", zipped(t, "a.tide", "x", "b.tide", "y"), map[string]any{"password": "p"}), "ignored: password; say"},
	} {
		if len(c.got) != 1 || !strings.Contains(c.got[0], c.want) {
			t.Errorf("want one %q, got %q", c.want, c.got)
		}
	}
	if got := warnings("a.tide", "x", map[string]any{"main_content": true, "include_hidden": false, "select": ""}); len(got) > 0 {
		t.Errorf("nothing was ignored, yet: %q", got)
	}

	u.Run("tool", "remove", "say", "lock").OK()
	awaitDescription(func(text string) bool { return !strings.Contains(text, "also reads") })
}

func TestAPushedConfigHasEveryRequiredField(t *testing.T) {
	u, tag := wasmOnly(t), toolRegistry(t)+"/say:latest"
	pinned := u.Run("tool", "push", u.Write("say.wasm", saying(t, "hi", sayManifest)), tag).OK()
	if again := u.Run("tool", "push", "say.wasm", tag).OK(); again != pinned {
		t.Errorf("one tool is both %s and %s", pinned, again)
	}
	reference, _ := name.ParseReference(tag)
	artifact, err := remote.Image(reference)
	if err != nil {
		t.Fatal(err)
	}
	text, err := artifact.RawConfigFile()
	var config struct {
		Created          *time.Time
		Architecture, OS string
		LayerDigests     []string
	}
	if err != nil || json.Unmarshal(text, &config) != nil || config.Created == nil || config.Architecture != "wasm" || config.OS != "wasip1" || len(config.LayerDigests) != 1 {
		t.Errorf("%v: the config is %s", err, text)
	}
}
