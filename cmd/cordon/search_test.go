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
	u.Write("ours/.env", "needle hidden\n")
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
		{map[string]any{"pattern": "needle", "path": ours, "glob": ".env"}, runtime.Container, ""},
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
	page := search(args)
	failedWith(t, runtime.ErrLimitExceeded, "beyond 256 KiB", page)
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

func TestSearchFindsWhatAProjectHoldsAndNamesTheRest(t *testing.T) {
	u := withTiers(t, "", runtime.Container, runtime.GVisor)
	session := u.Connect(nil, "serve")
	for dir, tier := range map[string]runtime.Tier{u.Dir + "/ours": runtime.Container, u.Dir + "/theirs": runtime.GVisor} {
		for name, content := range map[string]string{
			".github/ci.yml": "café dot\n", "latin.txt": "hay\ncaf\xe9 latin\n", "wide.txt": "\xff\xfec\x00a\x00f\x00\xe9\x00\n\x00",
			".git/HEAD": "café git\n", ".gitignore": "build\n", "build/out.txt": "café ignored\n", "photo.bin": "\x00café binary\n",
		} {
			u.Write(dir+"/"+name, content)
		}
		symlink(t, "latin.txt", dir+"/link")
		search := func(path string) (text, warnings string) {
			reply, _ := cordontest.Call(t, session, "search_files", map[string]any{"pattern": "café", "path": dir + path})
			return strings.ReplaceAll(*ranIn(t, tier, reply).Text, dir, ""), strings.ReplaceAll(strings.Join(reply.Warnings, "\n"), dir, "")
		}
		text, warnings := search("")
		if want := "/.github/ci.yml:1:café dot\n/latin.txt:2:café latin\n/wide.txt:1:café\n"; text != want {
			t.Errorf("got %q, want %q", text, want)
		}
		mustHave(t, warnings, "binary files (1): /photo.bin;", "lists (1): /build;", "special files (1): /link;", "Windows-1252 (1): /latin.txt;")
		for path, want := range map[string]string{"/build": "ignored", "/build/out.txt": "ignored", "/wide.txt": "café"} {
			if text, warnings = search(path); !strings.Contains(text, want) || warnings != "" {
				t.Errorf("%s: %q, with the warnings %q", path, text, warnings)
			}
		}
		if text, warnings = search("/photo.bin"); text != "" || !strings.Contains(warnings, "binary files (1)") {
			t.Errorf("a binary file: %q, with the warnings %q", text, warnings)
		}
	}
}

func TestASearchRefusesAnothersCursor(t *testing.T) {
	u := withTiers(t, "", runtime.Container)
	a, b := u.Write("ours/a.csv", longTable(200)), u.Write("ours/b.csv", longTable(300))
	session := u.Connect(nil, "serve")
	first, _ := cordontest.Call(t, session, "search_files", map[string]any{"pattern": "naïve", "path": a, "max_chars": 1000})
	for _, args := range []map[string]any{{"pattern": "naïve", "path": b}, {"pattern": "1", "path": a}} {
		args["cursor"] = ranIn(t, runtime.Container, first).NextCursor
		reply, _ := cordontest.Call(t, session, "search_files", args)
		failedWith(t, runtime.ErrInvalidInput, "the cursor belongs to other text", reply)
	}
}
