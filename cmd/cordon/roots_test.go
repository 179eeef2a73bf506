package main

import (
	"errors"
	"os"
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
		failedWith(t, runtime.ErrDenied, "outside the roots", parse(u.Dir+"/old/a.txt"))
	}
	symlink(t, "old", root)
	failedWith(t, runtime.ErrInvalidInput, "is now a link", parse(root+"/a.txt"))
}

func TestARelativePathUnderSeveralRoots(t *testing.T) {
	u := withTiers(t, "", runtime.GVisor)
	ours, theirs := u.Write("ours/src/a.txt", "needle"), u.Write("theirs/src/a.txt", "needle")
	u.Write("theirs/src/only.txt", "alone")
	for _, path := range []string{".", "src"} {
		mustHave(t, *ranIn(t, runtime.GVisor, callTool(u, "search_files", map[string]any{"pattern": "needle", "path": path})).Text, ours, theirs)
	}
	failedWith(t, runtime.ErrInvalidInput, "under several roots", callTool(u, "parse_document", map[string]any{"path": "src/a.txt"}))
	mustHave(t, *ranIn(t, runtime.Wasm, callTool(u, "parse_document", map[string]any{"path": "src/only.txt"})).Text, "alone")
}
