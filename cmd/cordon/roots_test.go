package main

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

func TestARootCanBeMadeAgain(t *testing.T) {
	u := withTiers(t, "", runtime.Container)
	session := u.Connect(nil, "serve")
	root := u.Dir + "/ours"
	parse := func(path string) *toolbox.Reply {
		reply, _ := cordontest.Call(t, session, "parse_document", map[string]any{"path": path})
		return reply
	}
	for _, clone := range []string{"first clone", "second clone"} {
		mustHave(t, *ranIn(t, runtime.Wasm, parse(u.Write("ours/a.txt", clone))).Text, clone)
		found, _ := cordontest.Call(t, session, "search_files", map[string]any{"pattern": "clone", "path": root})
		mustHave(t, *ranIn(t, runtime.Container, found).Text, clone)
		if err := errors.Join(os.RemoveAll(u.Dir+"/old"), os.Rename(root, u.Dir+"/old")); err != nil {
			t.Fatal(err)
		}
		failedWith(t, runtime.ErrInvalidInput, "is gone", parse(root+"/a.txt"))
		found, _ = cordontest.Call(t, session, "search_files", map[string]any{"pattern": "clone"})
		failedWith(t, runtime.ErrInvalidInput, "is gone", found)
		failedWith(t, runtime.ErrDenied, "outside the roots", parse(u.Dir+"/old/a.txt"))
	}
	symlink(t, "old", root)
	failedWith(t, runtime.ErrInvalidInput, "is now a link", parse(root+"/a.txt"))
}

func TestARelativePathUnderSeveralRoots(t *testing.T) {
	u := withTiers(t, "", runtime.GVisor)
	ours, theirs := u.Write("ours/src/a.txt", "needle"), u.Write("theirs/src/a.txt", "needle")
	u.Write("theirs/src/only.txt", "alone")
	u.Write("one/data/a.txt", "first")
	u.Write("two/.keep", "")
	symlink(t, u.Home, u.Dir+"/two/data")
	mustHave(t, *ranIn(t, runtime.Wasm, callTool(u, "parse_document", map[string]any{"path": "data/a.txt"}, "--root", "one", "--root", "two")).Text, "first")
	for _, path := range []string{".", "src"} {
		mustHave(t, *ranIn(t, runtime.GVisor, callTool(u, "search_files", map[string]any{"pattern": "needle", "path": path})).Text, ours, theirs)
	}
	failedWith(t, runtime.ErrInvalidInput, "under several roots", callTool(u, "parse_document", map[string]any{"path": "src/a.txt"}))
	mustHave(t, *ranIn(t, runtime.Wasm, callTool(u, "parse_document", map[string]any{"path": "src/only.txt"})).Text, "alone")
}

func TestAListingCoversEveryRootAndItsNamesOpen(t *testing.T) {
	u := wasmOnly(t)
	names := []string{"soft\u00adhyphen.txt", "zero\u200bwidth.txt", "no\u00a0break.txt", "trailing ", "\"quoted\"", "new\nline", "tag\U000E0041", "plain é.txt"}
	for i, name := range names {
		u.Write([]string{"one/", "two/"}[i%2]+name, "content")
	}
	// A listing is no CSV file of the user's.
	declareSpinner(t, u, "tables", "arguments.in.type = 'file'\nclaims.extensions = ['csv']")
	session := u.Connect(nil, "serve", "--root", "one", "--root", "two", "--tools", "tools")
	for path, count := range map[string]int{".": len(names), u.Dir + "/two": len(names) / 2} {
		listed, _ := cordontest.Call(t, session, "parse_document", map[string]any{"path": path})
		rows := strings.Split(strings.TrimSpace(*ranIn(t, runtime.Wasm, listed).Text), "\n")[2:]
		if listed.Document.Format != "folder" || len(rows) != count {
			t.Fatal(encode(listed))
		}
		for _, row := range rows {
			name, _, _ := strings.Cut(strings.TrimPrefix(row, "| "), " | ")
			_ = json.Unmarshal([]byte(name), &name) // A plain name stays as it is.
			opened, _ := cordontest.Call(t, session, "parse_document", map[string]any{"path": name})
			mustHave(t, *ranIn(t, runtime.Wasm, opened).Text, "content")
		}
	}
}
