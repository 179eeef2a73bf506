package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

func TestSearchFiles(t *testing.T) {
	u := withTiers(t, "tools.search_files.limits.output = '256KiB'", runtime.Container, runtime.GVisor)
	notes, code := u.Write("ours/notes.txt", "hay\nneedle one\n--pre=sh\n"), u.Write("ours/src/deep/a.go", "needle two\n")
	mail := u.Write("theirs/mail.txt", "needle three\n")
	hidden := u.Write("ours/.env", "needle hidden\n")
	u.Write("ours/.git/config", "needle hidden\n")
	rows := u.Write("ours/rows.csv", longTable(20_000))
	if err := os.Symlink(u.Write("outside.txt", "needle outside\n"), u.Dir+"/ours/link.txt"); err != nil {
		t.Fatal(err)
	}
	session := u.Connect(nil, "serve")
	search := func(args map[string]any) *toolbox.Reply {
		reply, _ := cordontest.Call(t, session, "search_files", args)
		return reply
	}
	ours := u.Dir + "/ours"
	one, two, three := notes+":2:needle one\n", code+":1:needle two\n", mail+":1:needle three\n"
	for _, test := range []struct {
		args map[string]any
		tier runtime.Tier
		want string
	}{
		{map[string]any{"pattern": "needle"}, runtime.GVisor, one + two + three},
		{map[string]any{"pattern": "needle", "path": ours}, runtime.Container, one + two},
		{map[string]any{"pattern": "(?i)NEEDLE", "path": mail}, runtime.GVisor, three},
		{map[string]any{"pattern": "needle", "path": ours, "glob": "src/**/*.go"}, runtime.Container, two},
		{map[string]any{"pattern": "needle", "path": ours, "glob": "!*.go"}, runtime.Container, one},
		{map[string]any{"pattern": "needle", "path": ours, "glob": "*"}, runtime.Container, one + two},
		{map[string]any{"pattern": "needle", "path": ours, "glob": ".env"}, runtime.Container, hidden + ":1:needle hidden\n"},
		{map[string]any{"pattern": "--pre=sh", "path": ours}, runtime.Container, notes + ":3:--pre=sh\n"},
		{map[string]any{"pattern": "absent", "path": ours}, runtime.Container, ""},
	} {
		if got := *ranIn(t, test.tier, search(test.args)).Text; got != test.want {
			t.Errorf("%v: got %q, want %q", test.args, got, test.want)
		}
	}
	failedWith(t, runtime.ErrInvalidInput, "unclosed group", search(map[string]any{"pattern": "(", "path": ours}))
	for _, path := range []string{u.Dir, ours + "/link.txt", ours + "/../outside.txt"} {
		failedWith(t, runtime.ErrDenied, "", search(map[string]any{"pattern": "needle", "path": path}))
	}

	args := map[string]any{"pattern": "naïve", "path": ours}
	page := ranIn(t, runtime.Container, search(args))
	expectParts(t, strings.Join(page.Warnings, "\n"), "beyond 256 KiB")
	text, pages := *page.Text, 1
	for ; page.NextCursor != ""; pages++ {
		args["cursor"] = page.NextCursor
		page = ranIn(t, runtime.Container, search(args))
		text += *page.Text
	}
	var want strings.Builder
	for i, line := range strings.SplitAfter(longTable(20_000), "\n")[:strings.Count(text, "\n")] {
		fmt.Fprintf(&want, "%s:%d:%s", rows, i+1, line)
	}
	if pages < 3 || text != want.String() {
		t.Errorf("%d pages of %d bytes are not the first matches, whole", pages, len(text))
	}
}
