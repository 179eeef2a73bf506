package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime/thirdparty"
)

// inspectShell inspects the server in testdata/servers/shell, and has it run a script.
func inspectShell(t *testing.T, u *cordontest.User, script string, flags ...string) *thirdparty.Report {
	u.Write("shell/server.py", fixture(t, "servers/shell/server.py"))
	return inspectJSON(t, u, append(flags, "--dir", "shell", "--call", "sh", "--args", encode(map[string]string{"script": script}), "--", "python3", "server.py")...)
}

func wantPrivate(t *testing.T, path string) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%s is not private: %v, %v", path, info, err)
	}
}

func TestAServerGetsNoFileOfCredentials(t *testing.T) {
	u := serverUser(t)
	for _, name := range []string{"project/.env", "project/.git/config", "project/deep/.aws/credentials", "project/live", "project/word", "shell/.ssh/id_ed25519", "shell/tls.pem"} {
		u.Write(name, "confidential")
	}
	for _, name := range []string{"project/.env.example", "project/.git/HEAD", "project/.npmrc", "shell/.env.example"} {
		u.Write(name, "plain "+name+"\n")
	}
	share := filepath.Join(u.Dir, "link")
	if err := errors.Join(os.Symlink("project", share), os.Symlink("live", share+"/.env.production"), os.Symlink(".env", share+"/notes")); err != nil {
		t.Fatal(err)
	}
	u.Configure(patient + fmt.Sprintf("credential_exceptions = ['%s/project/.npmrc']\nnetwork.secrets.api.file = '%[1]s/project/word'", u.Dir))
	script := "grep -Rhs -e ^confidential -e ^plain . " + share
	check := func(seen string) {
		t.Helper()
		mustHave(t, seen, "plain project/.env.example", "plain project/.git/HEAD", "plain project/.npmrc", "plain shell/.env.example")
		mustLack(t, seen, "confidential")
	}
	report := inspectShell(t, u, script, "--share", share, "--html", "report.html", "--env", "MAX_TOKENS=100", "--env", "KEY_FILE=/srv/key")
	check(report.Calls[0].Result)
	for _, said := range []string{fmt.Sprint(report.LeftOut), readFile(t, u.Dir, "report.html")} {
		mustHave(t, said, "link/.env", "link/.git/config", "link/deep/.aws/credentials", "link/live", "link/word", "shell/.ssh/id_ed25519", "credential_exceptions")
	}
	wantPrivate(t, report.Lock)
	wantPrivate(t, filepath.Join(u.Dir, "report.html"))

	// The lock names only the folder, so a file that comes later is left out too.
	u.Write("project/.netrc", "confidential")
	seen := callText(t, u.Connect(nil, "wrap", report.Lock), "sh", map[string]any{"script": script + "; echo $MAX_TOKENS $KEY_FILE"})
	check(seen)
	mustHave(t, seen, "100 /srv/key")
}

func TestAWriteToAShareFails(t *testing.T) {
	u := serverUser(t)
	u.Write("a/b/notes/sub/mine", "as it was")
	share := filepath.Join(u.Dir, "a/b/notes")
	if err := os.Symlink("/tmp/elsewhere", share+"/away"); err != nil {
		t.Fatal(err)
	}
	script := fmt.Sprintf(`cd %s
		for try in 'echo x >sub/mine' 'echo x >new' 'echo x >away' 'mkdir new' 'rm sub/mine' 'mv sub other' 'mv sub/mine /tmp' 'chmod 777 . sub/mine' 'touch sub/mine' \
			'ln sub/mine /tmp/hard' 'mv $PWD $PWD.old' 'mv %s /tmp/moved' 'mount -o remount,rw .' 'umount -l $PWD' 'unshare -rm true'
		do (eval "$try") 2>/dev/null && echo "could $try"
		done
		cat sub/mine; echo x >sub/mine; echo scratch >/tmp/own && cat /tmp/own; echo home >~/own && cat ~/own`, share, filepath.Dir(share))
	check := func(seen string) {
		t.Helper()
		mustHave(t, seen, "as it was", "Read-only file system", "scratch\nhome")
		mustLack(t, seen, "could")
	}
	report := inspectShell(t, u, script, "--share", share, "--share", share+"/sub")
	check(report.Calls[0].Result)
	check(callText(t, u.Connect(nil, "wrap", report.Lock), "sh", map[string]any{"script": script}))
}

func TestACredentialOnTheCommandLineIsRefusedUnquoted(t *testing.T) {
	u := wasmOnly(t)
	const value = "hunter2"
	token := "ghp_" + strings.Repeat(value, 5)
	for args, want := range map[string]string{
		"--env API_KEY=" + value + " -- s": "the value of API_KEY looks like a credential, by its name", "--env A=1 --env B=" + token + " -- s": "value of B",
		"--env DB=postgres://me:" + value + "@db/a -- s": "the password in its address", "--env " + token + " -- s": "variable 1",
		"-- npx s --api-key " + value: "word 4 of the command", "-- npx s postgres://me:" + value + "@db/a": "word 3", "-- env TOKEN=" + value + " s": "word 2",
		`--call a --args {"b":"` + token + `"} -- s`: "the --args of a",
	} {
		output := u.Run(append([]string{"inspect", "--json", "--html", "report.html"}, strings.Fields(args)...)...)
		wantFailure(t, output, "denied", want)
		mustLack(t, output.Stdout+output.Stderr, value)
	}
	if written, _ := os.ReadDir(u.Dir); len(written) > 0 {
		t.Errorf("it wrote %v", written)
	}
}

func TestALockThatHoldsACredentialOpensAndIsNotServed(t *testing.T) {
	u := wasmOnly(t)
	u.Configure(fmt.Sprintf("servers.old.lock = '%s/old.lock.json'", u.Dir))
	for content, step := range map[string]string{
		`"package": {"argv": ["s"]}, "env": ["A=1", "API_KEY=hunter2"]`: `Delete its entry from "env"`,
		`"package": {"argv": ["s", "--token=hunter2"]}`:                 "write cordon-placeholder-api-key in place",
	} {
		lock := u.Write("old.lock.json", `{"version": 1, "name": "old", `+content+`}`)
		mustHave(t, u.Run("wrap", "--review", lock).OK(), "Nothing awaits approval")
		for _, args := range [][]string{{"wrap", lock}, {"explain", lock}, {"doctor"}} {
			output := u.Run(args...)
			mustHave(t, output.Stdout+output.Stderr, "looks like a credential", step)
			mustLack(t, output.Stdout+output.Stderr, "hunter2")
		}
	}
	wantFailure(t, u.Run("wrap", u.Write("old.lock.json", `{"version": 1, "name": "old", "package": {"argv": ["s"]}, "env": ["hunter2"]}`)), "env: entry 1 is not")
}

func TestTheStepsOfARefusalLeadToAServerThatWorks(t *testing.T) {
	h := newHostile(t)
	refusal := h.Run(append([]string{"inspect", "--env", "API_TOKEN=" + h.api.token}, h.args...)...).Stderr
	steps := regexp.MustCompile("(?s)1\\. .*`(--env) (\\w+)`.*2\\. Add this to (\\S+), and set (\\w+) .*?\n(.*)3\\. .*?\n(.*})").FindStringSubmatch(refusal)
	if steps == nil {
		t.Fatal(refusal)
	}
	lock := inspectJSON(t, h.User, append([]string{steps[1], steps[2]}, h.args...)...).Lock
	h.Write(steps[3], readFile(t, steps[3])+steps[5])
	h.Env = append(h.Env, steps[4]+"="+h.api.token)
	grant := strings.Replace(steps[6], "HOST", h.api.Listener.Addr().String(), 1)
	h.Write(lock, strings.Replace(readFile(t, lock), `"grants": [`, `"grants": [`+grant, 1))
	mustHave(t, callText(t, h.Connect(nil, "wrap", lock), "fetch", map[string]any{"path": "/rows"}), "3 rows for Bearer ****")
	mustLack(t, refusal+readFile(t, lock), h.api.token)
}

func TestAStoredCopyWithACredentialIsNotServed(t *testing.T) {
	u := serverUser(t)
	u.Write("shell/tls.pem", "confidential")
	u.Configure(patient + fmt.Sprintf("credential_exceptions = ['%s/shell/tls.pem']", u.Dir))
	lock := inspectShell(t, u, "true").Lock
	read := func() string {
		return callText(t, u.Connect(nil, "wrap", lock), "sh", map[string]any{"script": "cat tls.pem; ls"})
	}
	mustHave(t, read(), "confidential")

	// An earlier release stored the file with no exception, and wrote no such key.
	u.Write(lock, regexp.MustCompile(`,\s*"listed": \[[^]]*]`).ReplaceAllString(readFile(t, lock), ""))
	u.Configure(patient + fmt.Sprintf("servers.old.lock = %q", lock))
	for _, said := range []string{read(), u.Run("doctor").Stdout} {
		mustHave(t, said, `"tls.pem"`, "cordon inspect --lock")
		mustLack(t, said, "confidential")
	}
	inspectShell(t, u, "true", "--lock", lock)
	seen := read()
	mustHave(t, seen, "server.py")
	mustLack(t, seen, "confidential")
}

func TestAnExceptionLetsOneValueThrough(t *testing.T) {
	u := serverUser(t)
	u.Write("shell/server.py", fixture(t, "servers/shell/server.py"))
	args := []string{
		"--env", "STOP_TOKEN=END", "--env", "MEMORY_KEY=history", "--env", "AZURE_AUTH=cli", "--dir", "shell",
		"--", "python3", "server.py", "--auth", "azcli", "--pad-token", "PAD", "bos_token=BOS",
	}
	for _, name := range []string{"STOP_TOKEN", "--pad-token", "command:7"} {
		flag := "--not-credential=" + name
		wantFailure(t, u.Run(append([]string{"inspect"}, args...)...), "`"+flag+"`")
		args = append([]string{flag}, args...)
	}
	lock := inspectJSON(t, u, args...).Lock

	// A lock from an earlier release has no exceptions, and each refusal says which to add.
	bare := regexp.MustCompile(`"not_credentials": \[[^]]*],`).ReplaceAllString(readFile(t, lock), "")
	u.Write(lock, bare)
	var names []string
	for range 3 {
		refusal := u.Run("wrap", lock).Stderr
		name := regexp.MustCompile(`"not_credentials": \[(.*)]`).FindStringSubmatch(refusal)
		if name == nil {
			t.Fatal(refusal)
		}
		names = append(names, name[1])
		u.Write(lock, `{"not_credentials": [`+strings.Join(names, ",")+"],"+bare[1:])
	}
	mustHave(t, callText(t, u.Connect(nil, "wrap", lock), "sh", map[string]any{"script": "echo $STOP_TOKEN $MEMORY_KEY"}), "END history")
	wantFailure(t, u.Run(append([]string{"inspect", "--lock", lock, "--env", "DB_PASSWORD=$ECRET"}, args...)...), "the value of DB_PASSWORD")
}
