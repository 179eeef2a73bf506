package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm"
)

func toolRegistry(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// TestTheTutorial runs the page's sh blocks as one script, outside the repository and offline. What a
// text block shows must be in the output of the block before it.
func TestTheTutorial(t *testing.T) {
	for _, program := range []string{"cargo", "clang", "wasm-opt"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, "%v", err)
		}
	}
	page, err := os.ReadFile(filepath.Join(testenv.Repo(t), "docs", "tutorial.md"))
	if err != nil {
		t.Fatal(err)
	}
	const separator = "next block\n"
	var script string
	var shown []string
	for _, block := range regexp.MustCompile("(?s)```(sh|text)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if block[1] == "sh" {
			script, shown = script+block[2]+"echo "+separator, append(shown, "")
		} else {
			shown[len(shown)-1] = block[2]
		}
	}
	u := wasmOnly(t)
	shell := exec.CommandContext(t.Context(), "bash", "-euc", script)
	shell.Dir, shell.Env = u.Dir, append(append(os.Environ(), u.Env...),
		"PATH="+filepath.Dir(cordontest.Binary(t))+":"+os.Getenv("PATH"), "REGISTRY="+toolRegistry(t), "GOPROXY=off", "GOMODCACHE="+t.TempDir())
	output, err := shell.CombinedOutput()
	if bytes.Contains(output, []byte("no Rust on the PATH")) {
		testenv.Missing(t, "no Rust has a Wasm library")
	}
	outputs := strings.Split(string(output), separator)
	if err != nil || len(shown) < 8 || bytes.Contains(output, []byte("without wasm-opt")) {
		t.Fatalf("%v, after %d of %d blocks:\n%s", err, len(outputs)-1, len(shown), output)
	}
	for i, lines := range shown {
		for line := range strings.Lines(lines) {
			wantParts(t, outputs[i], strings.TrimSpace(line))
		}
	}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func wantFailure(t *testing.T, output cordontest.Output, parts ...string) {
	t.Helper()
	if output.Status == 0 {
		t.Errorf("cordon succeeded, and should have said %q", parts)
	}
	wantParts(t, output.Stdout+output.Stderr, parts...)
}

// assembled returns the module of a text, with a manifest in it unless that is empty.
func assembled(t *testing.T, text, manifest string) string {
	t.Helper()
	binary := testenv.Assemble(t, text)
	if manifest == "" {
		return string(binary)
	}
	binary, err := wasm.WithSection(binary, wasm.ManifestSection, []byte(manifest))
	if err != nil {
		t.Fatal(err)
	}
	return string(binary)
}

// saying returns a tool whose text is a word.
func saying(t *testing.T, word, manifest string) string {
	return assembled(t, fmt.Sprintf(`(import "cordon_v1" "emit" (func $emit (param i32 i32 i32))) (memory 1) (data (i32.const 0) %q)
		(func (export "cordon_call_v1") (call $emit (i32.const 84) (i32.const 0) (i32.const %d)))`, word, len(word)), manifest)
}

const sayManifest = "name = 'say'\ndescription = 'Says a word.'\n"

func TestAddRefusesWithTheCause(t *testing.T) {
	u := wasmOnly(t)
	good := saying(t, "hi", sayManifest)
	for name, c := range map[string][2]string{
		"empty":     {"", "malformed"},
		"cut":       {good[:len(good)-3], "malformed"},
		"component": {"\x00asm\x0d\x00\x01\x00", "component"},
		"import":    {assembled(t, `(import "env" "system" (func)) (func (export "cordon_call_v1"))`, sayManifest), `unknown import "system" of "env"`},
		"version":   {assembled(t, `(func (export "cordon_call_v2"))`, sayManifest), `ABI version "2"`},
		"types":     {assembled(t, `(func (export "cordon_call_v1") i32.const 1)`, sayManifest), "malformed"},
		"offset":    {assembled(t, `(memory 1) (data (i64.const 0) "") (func (export "cordon_call_v1"))`, sayManifest), "malformed"},
		"bare":      {saying(t, "hi", ""), "carries no manifest"},
		"key":       {saying(t, "hi", sayManifest+"flor = 'wasm'"), ":3: unknown key flor"},
		"escape":    {saying(t, "hi", "name = '../x'\ndescription = 'x'"), "give a name"},
		"impostor":  {saying(t, "hi", "name = 'run_code'\ndescription = 'x'"), "built in"},
	} {
		wantFailure(t, u.Run("tool", "add", u.Write(name+".wasm", c[0])), c[1])
	}
	if err := os.Truncate(u.Write("huge.wasm", good), int64(wasm.MaxModuleSize)+1); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, u.Run("tool", "add", "huge.wasm"), "limit_exceeded", "128 MiB")
	wantFailure(t, u.Run("tool", "add", u.Write("good.wasm", good), "--digest", wasm.Digest(nil)), "denied")
	wantFailure(t, u.Run("tool", "add", "mistyped"), "neither a file nor a reference")
	wantFailure(t, u.Run("tool", "remove", "../../../config/cordon/config"), "installed no tool")
	if list := u.Run("tool", "list").OK(); strings.Count(list, "\n") != 4 {
		t.Errorf("something was installed:\n%s", list)
	}
	u.Run("tool", "add", "good.wasm", "--digest", wasm.Digest([]byte(good))).OK()
}

func TestGrantsNeedTheOperatorsWord(t *testing.T) {
	u := wasmOnly(t)
	u.Write("say.wasm", saying(t, "hi", sayManifest+"limits = {memory = '8MiB', timeout = '3h'}\nfloor = 'wasm'\n[[grants]]\nhost = 'api.example.com'\npaths = ['/v1/**']\n"))
	wantParts(t, u.Run("tool", "add", "say.wasm").OK(), "asks for     GET, HEAD https://api.example.com/v1/**", "limits       memory 8 MiB\n", "timeout 3h")
	if authority := u.Run("explain", "say").OK(); strings.Contains(authority, "api.example.com") || strings.Contains(authority, "3h") {
		t.Errorf("it got what it asked for: %s", authority)
	}
	wantParts(t, u.Run("tool", "add", "say.wasm", "--grant").OK(), "granted      GET, HEAD")
	wantParts(t, u.Run("explain", "say").OK(), "GET, HEAD https://api.example.com/v1/**", "8 MiB", "3h")
}

func TestANameBringsNoGrantsUnasked(t *testing.T) {
	u := wasmOnly(t)
	u.Run("tool", "add", u.Write("mine.wasm", saying(t, "mine", sayManifest))).OK()
	u.Configure("tools.run_code.disabled = true\n[[tools.say.grants]]\nhost = 'api.example.com'\npaths = ['/v1/**']")
	other := saying(t, "other", sayManifest)
	digest := wasm.Digest([]byte(other))
	wantFailure(t, u.Run("tool", "add", u.Write("other.wasm", other)), "denied", "tools.say", "https://api.example.com/v1/**", "--grant --digest "+digest)
	wantParts(t, u.Run("call", "say").OK(), "mine")
	shown := u.Run("tool", "add", "other.wasm", "--grant", "--digest", digest).OK()
	if wantParts(t, shown, "in place of the earlier", "granted      GET, HEAD https://api.example.com/v1/**"); strings.Contains(shown, "none") {
		t.Errorf("it has a network: %s", shown)
	}
	wantFailure(t, u.Run("tool", "add", u.Write("off.wasm", saying(t, "hi", "name = 'run_code'\ndescription = 'x'"))), "built in")
}

func TestARunningServerFollowsTheStore(t *testing.T) {
	u := wasmOnly(t)
	changed := make(chan struct{}, 16)
	session := u.Connect(&mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }}, "serve")
	after := func(args ...string) {
		u.Run(args...).OK()
		select {
		case <-changed:
		case <-time.After(time.Minute):
			t.Fatalf("no notification after %q", args)
		}
	}
	for _, word := range []string{"first", "second"} {
		after("tool", "add", u.Write("say.wasm", saying(t, word, sayManifest)))
		if reply, _ := cordontest.Call(t, session, "say", nil); reply.Text == nil || *reply.Text != word {
			t.Errorf("want %q, got %+v", word, reply)
		}
	}
	modules, _ := filepath.Glob(filepath.Join(u.Home, "data", "cordon", "tools", "*.wasm"))
	if len(modules) != 1 {
		t.Fatalf("the store has %q", modules)
	}
	u.Write(modules[0], saying(t, "forged", sayManifest))
	wantFailure(t, u.Run("call", "say"), "denied", "pins")
	after("tool", "remove", "say")
	if _, err := os.Stat(modules[0]); err == nil {
		t.Error("the module outlives its tool")
	}
	wantFailure(t, u.Run("call", "say"), "there is no tool")
}

func TestAReferenceIsPinned(t *testing.T) {
	u, tag := wasmOnly(t), toolRegistry(t)+"/say:latest"
	first := strings.TrimSpace(u.Run("tool", "push", u.Write("say.wasm", saying(t, "first", sayManifest)), tag).OK())
	wantParts(t, u.Run("tool", "add", tag).OK(), first)
	u.Run("tool", "push", u.Write("say.wasm", saying(t, "second", sayManifest)), tag).OK()
	wantParts(t, u.Run("call", "say").OK(), "first")
	u.Run("tool", "add", tag).OK()
	wantParts(t, u.Run("call", "say").OK(), "second")
	u.Run("tool", "add", first).OK()
	wantParts(t, u.Run("call", "say").OK(), "first")

	image, _ := random.Image(16, 1)
	reference, _ := name.ParseReference(tag)
	if err := remote.Write(reference, image); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, u.Run("tool", "add", tag), "not a Wasm module")
}

func fixtureTool(t *testing.T, u *cordontest.User, name string) {
	source, err := os.ReadFile(filepath.Join("testdata", "tools", name, "main.go"))
	if err != nil {
		t.Fatal(err)
	}
	u.Run("tool", "new", name).OK()
	u.Write(name+"/main.go", string(source))
}

func TestAGoToolInTheSandbox(t *testing.T) {
	u := wasmOnly(t)
	fixtureTool(t, u, "kitchen")
	wantFailure(t, u.Run("tool", "new", "kitchen"), "not empty")
	u.Write("kitchen/tests/sample.json", `{"files": ["sample.props"]}`)
	u.Write("kitchen/tests/crash.json", `{"do": "crash"}`)
	u.Write("kitchen/tests/slow.json", `{"do": "work"}`)
	wantFailure(t, u.Run("tool", "test", "kitchen", "--quick"),
		"FAIL  crash", "index out of range", "at main.burn", `line 1 is "-- value --\n"`, "there is no slow.golden", "3 of 3 cases failed")
	wantFailure(t, u.Run("tool", "test", "kitchen", "--update"), "1 of 3 cases failed")
	wantParts(t, u.Run("tool", "test", "kitchen", "--run", "s", "--profile", "cpu.pprof").Stdout, "ok    sample", " ms, ", " MiB of memory")
	top, err := exec.Command("go", "tool", "pprof", "-top", "-nodecount=1", filepath.Join(u.Dir, "cpu.pprof")).CombinedOutput()
	if err != nil || !bytes.Contains(top, []byte("main.knead")) {
		t.Errorf("%v: the profile's top is:\n%s", err, top)
	}

	u.Run("tool", "add", "kitchen").OK()
	session := u.Connect(nil, "serve", "--root", u.Dir)
	listed, err := session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	wantParts(t, fmt.Sprint(listed.Tools[0].InputSchema, listed.Tools[0].OutputSchema), "enum:[copy crash work native]", "default:2", "default:false", "copied:map[type:integer]")
	reply, _ := cordontest.Call(t, session, "kitchen", map[string]any{"files": []string{u.Write("a.txt", "ab")}})
	if string(reply.Value) != `{"copied":4}` || len(reply.Files) != 1 || reply.Files[0].Name != "copies/a.txt" || reply.Sandbox.Tier != runtime.Wasm {
		t.Errorf("%+v", reply)
	}
	if reply, _ := cordontest.Call(t, session, "kitchen", map[string]any{"do": "native"}); reply.Error == nil || reply.Error.Code != runtime.ErrUnsupported {
		t.Errorf("with no native form: %+v", reply)
	}
}

func TestAWASICommandClaimsAFileType(t *testing.T) {
	u := wasmOnly(t)
	build := exec.Command("go", "build", "-o", filepath.Join(u.Dir, "tidy.wasm"), "./testdata/tools/tidy")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	u.Run("tool", "add", u.Write("tidy.toml", `name = "tidy"
description = "Sorts a file's words."
module = "tidy.wasm"
module_args = ["{input}"]
arguments.input = {type = "file", required = true}
claims.magic = ["574f524453"]`)).OK()
	u.Write("list.bin", "WORDS pear apple")
	reply := u.Run("call", "tidy", "--json", "--root", u.Dir, "--args", `{"input": "list.bin"}`).Reply()
	if reply.Process == nil || reply.Stdout != "apple, pear\n" || len(reply.Files) != 1 || reply.Files[0].Name != "sorted/words.txt" {
		t.Errorf("%+v %+v", reply, reply.Process)
	}
	wantParts(t, u.Run("parse", u.Write("all.zip", zipped(t, "list.bin", "WORDS plum fig"))).OK(), "fig, plum")
	wantFailure(t, u.Run("parse", u.Write("none.bin", "WORDS")), "no words")
}
