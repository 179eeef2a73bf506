package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/internal/testenv"
)

func compilerUser(t *testing.T, programs ...string) *cordontest.User {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, "%v", err)
		}
	}
	return wasmOnly(t)
}

// writeProgram makes a script that leaves the file "ran" in the user's folder, and then runs rest.
func writeProgram(t *testing.T, u *cordontest.User, name, rest string) string {
	path := u.Write(name, "#!/bin/sh\ntouch '"+u.Dir+"/ran'\n"+rest)
	if err := os.Chmod(path, 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func ran(u *cordontest.User) bool {
	_, err := os.Stat(filepath.Join(u.Dir, "ran"))
	return err == nil
}

func TestAddAsksForTheBuildOfRust(t *testing.T) {
	u := compilerUser(t, "cargo")
	u.Run("tool", "new", "--lang", "rust", "theirs").OK()
	u.Write("theirs/build.rs", `fn main() { std::fs::write("`+u.Dir+`/ran", "").unwrap(); }`)
	wantFailure(t, u.Run("tool", "add", "theirs", "--grant"), "denied", "`cordon tool build theirs`")
	if ran(u) {
		t.Fatal("build.rs ran")
	}
	built := u.Run("tool", "build", "--quick", "theirs")
	if strings.Contains(built.Stderr, "no Rust on the PATH") {
		testenv.Missing(t, "no Rust has a Wasm library")
	}
	if built.OK(); !ran(u) {
		t.Error("build.rs leaves no trace")
	}
	u.Run("tool", "add", "theirs").OK()
}

func TestAddBuildsGoAndRunsNothingOfTheFolders(t *testing.T) {
	u := compilerUser(t, "git")
	u.Run("tool", "new", "theirs").OK()
	compiler, _ := exec.LookPath("go")
	program := writeProgram(t, u, "bin/go1.999.0", "exit 1")
	// A version manager stands in for the compiler, and obeys a file in the working folder.
	if err := os.Chmod(u.Write("bin/go", "#!/bin/sh\n[ -e .tool-versions ] && exec "+program+"\nexec "+compiler+` "$@"`), 0o755); err != nil {
		t.Fatal(err)
	}
	u.Env = append(u.Env, "GOTOOLCHAIN=path", "CC="+program, "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"))
	u.Write("theirs/.tool-versions", "")
	u.Write("theirs/go.mod", readFile(t, u.Dir, "theirs/go.mod")+"\ntoolchain go1.999.0\n")
	u.Write("theirs/go.work", "go 1.999.0\nuse .\n")
	u.Write("theirs/cgo.go", "package main\n\n// int f(void) { return 1; }\nimport \"C\"\n")
	if output, err := exec.Command("git", "init", filepath.Join(u.Dir, "theirs")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	u.Write("theirs/.git/config", "[core]\nfsmonitor = "+program)
	if u.Run("tool", "add", "theirs").OK(); ran(u) {
		t.Error("the folder chose a program")
	}
}

func TestAddBuildsNothingOfTheHostsIntoAModule(t *testing.T) {
	u := compilerUser(t, "clang")
	private := u.Write("private/words.h", `"confidential"`)
	u.Write("private/go.mod", "module private.test\ngo 1.26")
	u.Write("private/words.go", "package private")
	kept := u.Write("private/kept.wasm", "as it was")
	including := func(path string) string { return "const char *words =\n#include " + path + "\n;" }
	for name, c := range map[string]struct {
		language string
		// files are added to the starter's. One that starts with "-> " is a link.
		files map[string]string
		want  string
	}{
		"absolute":  {"c", map[string]string{"a.c": including(`"` + private + `"`)}, "file not found"},
		"relative":  {"c", map[string]string{"a.c": including(`"../private/words.h"`)}, "file not found"},
		"system":    {"c", map[string]string{"a.c": including("<../../../../../../.." + private + ">")}, "file not found"},
		"link":      {"c", map[string]string{"a.c": including(`"a.h"`), "a.h": "-> " + private}, "a.h leads to no file of the folder"},
		"assembler": {"c", map[string]string{"a.c": `__asm__(".incbin \"` + private + `\"");`}, "inline assembly is disabled"},
		"options":   {"c", map[string]string{"@a.c": ""}, "read options from a file"},
		"output":    {"c", map[string]string{"tool.toml": "name = 'a'\ndescription = 'a'\nmodule = '" + kept + "'"}, "would replace"},
		"replace": {"go", map[string]string{
			"go.mod": "module a.test\ngo 1.26\nrequire private.test v0.0.0\nreplace private.test => ../private", "main.go": "package main\nimport _ \"private.test\"\nfunc main() {}",
		}, "the package private.test is outside it"},
		"assembly": {"go", map[string]string{"a_wasm.s": `#include "` + private + `"`}, "has assembly"},
		"golink":   {"go", map[string]string{"a.go": "-> ../private/words.go"}, "a.go leads to no file"},
	} {
		u.Run("tool", "new", "--lang", c.language, name).OK()
		for file, content := range c.files {
			if target, isLink := strings.CutPrefix(content, "-> "); !isLink {
				u.Write(name+"/"+file, content)
			} else if err := os.Symlink(target, filepath.Join(u.Dir, name, file)); err != nil {
				t.Fatal(err)
			}
		}
		wantFailure(t, u.Run("tool", "add", name), c.want, "`cordon tool build "+name+"`")
	}
	if list := u.Run("tool", "list").OK(); strings.Contains(list, u.Dir) || readFile(t, kept) != "as it was" {
		t.Errorf("something was installed or replaced:\n%s", list)
	}
	u.Run("tool", "build", "--quick", "absolute").OK()
	u.Run("tool", "add", "absolute").OK()

	u.Run("tool", "new", "--lang", "c", "an odd=place/plain").OK()
	u.Write("an odd=place/plain/a.c", including(`"sub/a.h"`))
	u.Write("an odd=place/plain/sub/a.h", `"its own"`)
	u.Run("tool", "add", "an odd=place/plain").OK()
	wantParts(t, u.Run("call", "plain", "--root", u.Dir, "--args", encode(map[string]string{"document": u.Write("a.props", "a = b")})).OK(), "| a | b |")
}

func TestPackagesNeedTheOperatorsWord(t *testing.T) {
	u := wasmOnly(t)
	const native = "packages = ['jq']\ncommand = ['jq', '--version']\nenv.A = 'b'\n"
	wanted := func() bool { return strings.Contains(u.Run("doctor").Stdout, "packages=jq") }
	wantFailure(t, u.Run("tool", "add", u.Write("say.toml", sayManifest+native)), "denied", `the Debian packages ["jq"]`, "--grant")
	wantParts(t, u.Run("tool", "add", u.Write("say.wasm", saying(t, "hi", sayManifest+native))).OK(), `asks for     the Debian packages ["jq"]`)
	if wantParts(t, u.Run("call", "say").OK(), "hi"); wanted() {
		t.Error("setup would install the packages")
	}
	if wantParts(t, u.Run("tool", "add", "say.toml", "--grant").OK(), "in packages=jq", "variable     A=b"); !wanted() {
		t.Error("setup would not install the packages")
	}
}
