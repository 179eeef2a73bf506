package image

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"github.com/cordon/cordon/internal/testenv"
)

func TestListsHoldOnlyNamesAndVersions(t *testing.T) {
	must(t, Source{
		Pip: []string{"polars", "PyYAML==6.0.*", "pandas[excel,plot] >=2, <4", "zope.interface~=7.0", "torch==2.9.0+cpu"},
		Npm: []string{"lodash", "JSONStream@1.3.5", "@scope/a.b@^2", "d3@>=7 <8", "zod@latest"},
	}.Check())
	for _, bad := range []string{
		"", "-e .", "--index-url=x", "-g", "./here", "/abs", "a b", "a\n", "a;b", "$(id)", "https://example.invalid/a.whl",
		"a @ git+ssh://example.invalid/a", "user/repo", "a@file:b", "a@github:user/repo", "a@../b", "a==",
	} {
		expectError(t, Source{Pip: []string{bad}}.Check(), fmt.Sprintf("%q in pip", bad))
		expectError(t, Source{Npm: []string{bad}}.Check(), fmt.Sprintf("%q in npm", bad))
	}
	expectError(t, Source{}.Check(), "exactly one")
}

func TestListsAloneExtendTheDefaultImage(t *testing.T) {
	for _, name := range []string{"x", Default} {
		plan := recipeOf(name, Source{Pip: []string{"polars"}, Npm: []string{"lodash"}})
		if !slices.Equal(plan.Pip, []string{"polars"}) || !slices.Equal(plan.Npm, []string{"lodash"}) {
			t.Errorf("%s: the lists are %q and %q", name, plan.Pip, plan.Npm)
		}
		if plan.Pip, plan.Npm = nil, nil; plan.hash() != builtins[Default].hash() {
			t.Errorf("%s: the rest is not the default: %q", name, plan.Packages)
		}
	}
}

// A changed hash would have setup build every configured image again.
func TestAnImageWithoutListsKeepsItsHash(t *testing.T) {
	if recipeOf("x", Source{Packages: []string{"jq"}}).hash() != fmt.Sprintf("%x", sha256.Sum256([]byte(`{"packages":["jq"]}`))) {
		t.Error("the hash has changed")
	}
}

func TestAnArchivesOwnPipInstallsItsList(t *testing.T) {
	busybox, err := os.ReadFile("/bin/busybox")
	if err != nil {
		testenv.Missing(t, "busybox-static: %v", err)
	}
	program := func(name, content string) entry {
		e := file(name, content)
		e.Mode = 0o755
		return e
	}
	outside := t.TempDir()
	// Neither its PATH nor its links may lead the host's part of the build astray.
	source := saved(t, imageOf(t, v1.Config{Env: []string{"PATH=/own", "OWN=kept"}}, []entry{
		program("bin/sh", string(busybox)), symlink("usr/bin/env", "/bin/sh"), symlink("own/rm", "/bin/sh"),
		program("own/python3", "#!/bin/sh\necho \"$OWN $*\" >/asked\n[ \"${*##*absent}\" = \"$*\" ] || { echo no such wheel; exit 1; }"),
		symlink("dev", outside), symlink("run", outside),
	}))
	source.Pip = []string{"polars>=1"}
	dir := t.TempDir()
	built, err := storeOf(t, dir, source).Prepare(t.Context(), "x", nil)
	must(t, err)
	asked, _ := os.ReadFile(filepath.Join(built.Root, "asked"))
	if text := string(asked); !strings.HasPrefix(text, "kept -m pip install --only-binary=:all: ") || !strings.HasSuffix(text, " -- polars>=1\n") {
		t.Errorf("pip was asked: %s", text)
	}
	if left := listing(t, outside); left != "" {
		t.Errorf("the build wrote outside the image: %s", left)
	}

	scratch := t.TempDir()
	must(t, exec.Command("cp", "-a", built.Root+"/.", scratch).Run())
	_, err = installLists(t.Context(), recipe{Source: source, Wheels: "# Pins.\nscipy==1 --hash=sha256:0\n"}, scratch, built.Env, &reporter{})
	must(t, err)
	if asked, _ = os.ReadFile(filepath.Join(scratch, "asked")); !strings.HasSuffix(string(asked), " -- polars>=1 scipy\n") {
		t.Errorf("beside pinned libraries, pip was asked: %s", asked)
	}

	source.Pip = []string{"absent"}
	store := storeOf(t, dir, source)
	_, err = store.Get("x")
	expectError(t, err, "its source has changed")
	_, err = store.Prepare(t.Context(), "x", nil)
	expectError(t, err, "no such wheel")
	source.Pip, source.Npm = nil, []string{"lodash"}
	_, err = prepare(t, source)
	expectError(t, err, "that the image has sh and npm")
}

func TestOnlyPipsWayToItsIndexIsTaken(t *testing.T) {
	if _, err := exec.LookPath("pip3"); err != nil {
		testenv.Missing(t, "%v", err)
	}
	file := filepath.Join(t.TempDir(), "pip.conf")
	must(t, os.WriteFile(file, []byte("[global]\nindex-url = https://global.invalid\nproxy = http://file.invalid\ntarget = /elsewhere\n"+
		"[install]\nindex-url = https://install.invalid\nno-binary = :all:\ntrusted-host =\n  a.invalid\n  b.invalid\n"), 0o600))
	t.Setenv("PIP_CONFIG_FILE", file)
	t.Setenv("PIP_PROXY", "http://variable.invalid")
	t.Setenv("PIP_INDEX_URL", "")
	env := strings.Join(pipReach(t.Context()).env, "\n") + "\n"
	for text, want := range map[string]bool{
		"PIP_INDEX_URL=https://install.invalid\n": true, "PIP_PROXY=http://variable.invalid\n": true, " a.invalid b.invalid\n": true,
		"TARGET": false, "BINARY": false,
	} {
		if strings.Contains(env, text) != want {
			t.Errorf("want %q to be there: %v, in\n%s", text, want, env)
		}
	}
}

func TestNpmsCredentialsComeFromAVariable(t *testing.T) {
	t.Setenv("npm_config_//my_host.invalid/:_authToken", "Token")
	if npmrc := npmReach(t.Context()).files[".npmrc"]; !strings.Contains(npmrc, "//my_host.invalid/:_authToken=Token\n") {
		t.Error("they are not in the npmrc")
	}
}

func TestACondaPackageMustMatchItsPin(t *testing.T) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	member, _ := archive.Create("pkg-tool-1-0.tar.zst")
	encoder, _ := zstd.NewWriter(nil)
	_, _ = member.Write(encoder.EncodeAll(tarOf(file("bin/tool", "content")), nil))
	must(t, archive.Close())
	mirror := http.NewServeMux()
	mirror.HandleFunc("/conda-forge/noarch/tool-1-0.conda", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(packed.Bytes()) })
	server := httptest.NewServer(mirror)
	defer server.Close()
	t.Setenv("CONDA_CHANNEL_ALIAS", server.URL+"/")

	root := t.TempDir()
	unpack := func(file string, content []byte) error {
		return unpackConda(t.Context(), fmt.Sprintf("# A comment.\nnoarch/%s %x\n", file, sha256.Sum256(content)), root, &reporter{})
	}
	expectError(t, unpack("tool-1-0.conda", []byte("another")), "does not match its pinned SHA-256")
	expectError(t, unpack("tool-2-0.conda", nil), "404")
	if got := listing(t, root); strings.Contains(got, "bin/tool") {
		t.Errorf("a refused package is unpacked: %s", got)
	}
	must(t, unpack("tool-1-0.conda", packed.Bytes()))
	if got := listing(t, root); !strings.Contains(got, "opt/node/bin/tool=content") {
		t.Errorf("the files are %s", got)
	}
	server.Close()
	t.Setenv("CONDA_CHANNEL_ALIAS", server.URL+"/t/secret")
	if err := unpack("tool-1-0.conda", nil); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("without the mirror, the error is %v", err)
	}
}
