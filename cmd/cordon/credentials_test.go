package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

func symlink(t *testing.T, target, name string) {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

// plantCredentials fills a folder as a home or a project is filled. It returns the paths that no tool may read.
func plantCredentials(t *testing.T, u *cordontest.User, dir string) (paths []string) {
	for _, name := range []string{".env", "app/.ENV.local", ".ssh/id_ed25519", ".ssh/work", ".aws/credentials", ".git/config", "tls/site.key"} {
		paths = append(paths, u.Write(filepath.Join(dir, name), "needle hunter2\n"))
	}
	u.Write(dir+"/.env.example", "needle template\n")
	u.Write(dir+"/.ssh/id_ed25519.pub", "needle public\n")
	symlink(t, ".env", dir+"/notes.txt")
	symlink(t, ".aws", dir+"/cloud")
	// Here only the link has a credential's name.
	symlink(t, u.Write(dir+"/vault/settings", "kept elsewhere\n"), dir+"/.npmrc")
	return append(paths, dir+"/notes.txt", dir+"/cloud/credentials", dir+"/.npmrc", dir+"/.ssh")
}

func TestCredentialsUnderARootAreNotParsed(t *testing.T) {
	u := wasmOnly(t)
	paths := plantCredentials(t, u, u.Dir)
	session := u.Connect(nil, "serve", "--root", u.Dir)
	for _, path := range paths {
		reply, _ := cordontest.Call(t, session, "parse_document", map[string]any{"path": path})
		failedWith(t, runtime.ErrDenied, "credential_exceptions", reply)
	}
	for path, want := range map[string]string{".env.example": "template", ".ssh/id_ed25519.pub": "public"} {
		reply, _ := cordontest.Call(t, session, "parse_document", map[string]any{"path": path})
		mustHave(t, *ranIn(t, runtime.Wasm, reply).Text, want)
	}
	failedWith(t, runtime.ErrDenied, "credential", callTool(u, "parse_document", map[string]any{"path": "credentials"}, "--root", ".aws"))

	mustHave(t, u.Run("parse", ".env").OK(), "hunter2")
	mustHave(t, u.Run("parse", "--root", ".", ".env").OK(), "hunter2")

	u.Configure(fmt.Sprintf("roots = [%q]\ncredential_exceptions = [%q, %q]", u.Dir, u.Dir+"/.env", u.Dir+"/tls"))
	for _, path := range []string{".env", "notes.txt", "tls/site.key"} {
		mustHave(t, *ranIn(t, runtime.Wasm, callTool(u, "parse_document", map[string]any{"path": path})).Text, "hunter2")
	}
	failedWith(t, runtime.ErrDenied, "credential", callTool(u, "parse_document", map[string]any{"path": ".aws/credentials"}))
}

func TestCredentialsUnderARootReachNoProgram(t *testing.T) {
	u := withTiers(t, "credential_exceptions = ['allowed']", runtime.Container, runtime.GVisor, runtime.MicroVM)
	u.Write("tools/show.toml", "version = 1\nname = 'show'\ndescription = 'Shows a file.'\nimage = 'default'\ncommand = ['cat', '{in}']\narguments.in.type = 'file'\n")
	allowed := u.Write("ours/test/.env", "needle excepted\n")
	symlink(t, filepath.Dir(allowed), u.Home+"/config/cordon/allowed")
	session := u.Connect(nil, "serve")
	for dir, tier := range map[string]runtime.Tier{u.Dir + "/ours": runtime.Container, u.Dir + "/theirs": runtime.GVisor} {
		for _, path := range plantCredentials(t, u, dir) {
			for tool, args := range map[string]map[string]any{
				"run_code":     {"language": "sh", "code": "cat /in/*", "files": []string{path}},
				"show":         {"in": path},
				"search_files": {"pattern": ".", "path": path},
			} {
				reply, _ := cordontest.Call(t, session, tool, args)
				failedWith(t, runtime.ErrDenied, "credential_exceptions", reply)
			}
		}
		// An ignore file in the root is the model's to write, and may ask for everything.
		u.Write(dir+"/.ignore", "!*\n!.env\n!.git\n")
		for _, glob := range []string{"", "*", ".env", ".ssh/*", ".git/config", "*.key"} {
			reply, _ := cordontest.Call(t, session, "search_files", map[string]any{"pattern": "needle", "path": dir, "glob": glob})
			if mustLack(t, encode(ranIn(t, tier, reply)), "hunter2"); glob == "" {
				mustHave(t, *reply.Text, "needle template", "needle public")
				mustHave(t, strings.Join(reply.Warnings, "\n"), "skipped files of credentials (7)", dir+"/.env,")
			}
		}
	}
	mustHave(t, u.Run("exec", u.Write("a.sh", "cat /in/.env"), "--file", "ours/.env").OK(), "hunter2")
	reply, _ := cordontest.Call(t, session, "search_files", map[string]any{"pattern": "excepted"})
	mustHave(t, *ranIn(t, runtime.GVisor, reply).Text, allowed+":1:needle excepted")
	reply, _ = cordontest.Call(t, session, "show", map[string]any{"in": allowed})
	mustHave(t, ranIn(t, runtime.Container, reply).Stdout, "excepted")
}

func TestCredentialsKeptBehindLinksOrUnderOtherNames(t *testing.T) {
	u := withTiers(t, "network.secrets.api.file = 'api'", runtime.Container)
	hidden := []string{
		u.Write("ours/dot/aws/credentials", "needle hunter2"), u.Write("ours/dot/ssh/work", "needle hunter2"), u.Write("ours/vars", "needle hunter2"),
		u.Write("ours/.env~", "needle hunter2"), u.Write("ours/plain-name", "needle hunter2"),
	}
	u.Write("ours/dot/aws/notes", "needle harmless")
	u.Write("ours/store/credentials", "nested hunter2")
	u.Write("ours/sub/.keep", "")
	for name, target := range map[string]string{".aws": "dot/aws", ".ssh": "dot/ssh", ".env": "vars", "sub/.aws": "../store", ".gnupg": "."} {
		symlink(t, target, u.Dir+"/ours/"+name)
	}
	symlink(t, hidden[4], u.Home+"/config/cordon/api")
	for _, path := range hidden {
		failedWith(t, runtime.ErrDenied, "credential", callTool(u, "parse_document", map[string]any{"path": path}))
	}
	for _, path := range []string{"", "/.aws"} {
		reply := callTool(u, "search_files", map[string]any{"pattern": "needle", "path": u.Dir + "/ours" + path})
		mustHave(t, encode(ranIn(t, runtime.Container, reply)), "needle harmless", "skipped files of credentials")
		mustLack(t, encode(reply), "hunter2")
	}
	mustLack(t, encode(ranIn(t, runtime.Container, callTool(u, "search_files", map[string]any{"pattern": "nested", "path": u.Dir + "/ours/sub/.aws"}))), "hunter2")

	u.Write("elsewhere/credentials", "hunter2")
	symlink(t, "elsewhere", u.Dir+"/.aws")
	failedWith(t, runtime.ErrDenied, "credential", callTool(u, "parse_document", map[string]any{"path": "credentials"}, "--root", ".aws"))
}

func TestAnArchivesCredentialsAreNotRead(t *testing.T) {
	u := wasmOnly(t)
	archive := u.Write("project.zip", zipped(t, "app/.env", "hunter2", "app/.env.example", "template", "in.zip", zipped(t, ".ssh/work", "hunter2")))
	parse := func() string {
		return *ranIn(t, runtime.Wasm, callTool(u, "parse_document", map[string]any{"path": archive}, "--root", ".")).Text
	}
	text := parse()
	mustHave(t, text, "template", "[Not read: app/.env:", "[Not read: .ssh/work:")
	mustLack(t, text, "hunter2")
	mustHave(t, u.Run("parse", "--root", ".", archive).OK(), "hunter2")
	u.Configure(fmt.Sprintf("credential_exceptions = [%q]", archive))
	mustHave(t, parse(), "hunter2")
}
