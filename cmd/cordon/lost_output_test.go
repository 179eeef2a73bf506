package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

func TestLostOutputIsAnErrorBesideWhatWasKept(t *testing.T) {
	u := withTiers(t, "tools.run_code.limits = {output = '64KiB', files = 4}", runtime.MicroVM)
	output := u.Run("exec", u.Write("a.sh", "head -c 100000 /dev/zero; for i in 1 2 3 4 5 6; do echo $i >/out/$i; done"), "--out-dir", "kept")
	kept, _ := os.ReadDir(u.Dir + "/kept")
	if output.Status != 1 || len(output.Stdout) != 64<<10 || len(kept) != 4 {
		t.Errorf("status %d, %d bytes and %d files", output.Status, len(output.Stdout), len(kept))
	}
	mustHave(t, output.Stderr, "limit_exceeded: output beyond 64 KiB is lost", `limit_exceeded: output files are lost (2): "5", "6"`)

	session := u.Connect(nil, "serve")
	reply, _ := runCode(t, session, "sh", `printf 'caf\351'; echo 1 >result.csv; mkdir plots .cache; echo 2 >.cache/x`)
	if len(ranIn(t, runtime.MicroVM, reply).Files) != 1 {
		t.Fatal(encode(reply))
	}
	stored, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: reply.Files[0].URI})
	if err != nil || string(stored.Contents[0].Blob) != "caf\xe9" {
		t.Errorf("the exact bytes: %s, %v", encode(stored), err)
	}
	mustHave(t, strings.Join(reply.Warnings, "\n"), "not UTF-8", `it held "plots/", "result.csv":`)

	if reply, _ = runCode(t, session, "python", "print(1)"); len(ranIn(t, runtime.MicroVM, reply).Warnings) > 0 {
		t.Errorf("a plain call warns: %q", reply.Warnings)
	}
}

func TestAnOutputLastsAsLongAsPromised(t *testing.T) {
	u := withTiers(t, "", runtime.Container)
	u.Write("tools/copy.toml", "version = 1\nname = 'copy'\ndescription = 'Copies a file.'\nimage = 'default'\ncommand = ['cp', '{in}', '/out/copy.txt']\narguments.in.type = 'file'\n")
	small, large := u.Write("ours/small.txt", strings.Repeat("text ", 2000)), u.Write("ours/large.txt", strings.Repeat("text ", 8000))
	connect := func(outputs string) *mcp.ClientSession {
		config := u.Write(fmt.Sprintf("%s/%x.toml", u.Home, outputs), readFile(t, u.Home, "config/cordon/config.toml")+"outputs = {"+outputs+"}")
		return u.Connect(nil, "serve", "--config", config)
	}
	store := func(session *mcp.ClientSession, path string) *toolbox.Reply {
		reply, _ := cordontest.Call(t, session, "copy", map[string]any{"in": path})
		return reply
	}
	read := func(session *mcp.ClientSession, written *toolbox.Reply) *toolbox.Reply {
		reply, _ := cordontest.Call(t, session, "parse_document", map[string]any{"path": ranIn(t, runtime.Container, written).Files[0].URI})
		return reply
	}
	patient, hasty, tight := connect(""), connect("expiry = '1s'"), connect("quota = '24KiB'")
	lasting, brief := store(patient, small), store(hasty, small)
	time.Sleep(1100 * time.Millisecond)
	store(hasty, small)
	failedWith(t, runtime.ErrInvalidInput, "expired at", read(patient, brief))

	first, second, third := store(tight, small), store(tight, small), store(tight, small)
	failedWith(t, runtime.ErrInvalidInput, "made way for newer files", read(tight, first))
	if mustHave(t, encode(third.Warnings), "made way (1)", first.Files[0].URI); len(second.Warnings) > 0 {
		t.Errorf("files made way too soon: %q", second.Warnings)
	}
	failedWith(t, runtime.ErrLimitExceeded, "outputs.quota", store(tight, large))
	ranIn(t, runtime.Wasm, read(tight, second))
	ranIn(t, runtime.Wasm, read(hasty, lasting))
}
