package paging

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
)

// Go escapes these in JSON, and clients do not.
var unescaped = strings.NewReplacer("<", "-", ">", "-", "&", "-", "\u2028", "---", "\u2029", "---")

func FuzzPagesJoinToTheWhole(f *testing.F) {
	f.Add(strings.Repeat("\"\\\x01\n", 900), 0)
	f.Add("one\ntwo\nthree\n", 5)
	f.Add("𝄞é漢\n\n\nx", 1)
	f.Add(strings.Repeat("漢字", 20_000), 0)
	f.Add(strings.Repeat("| 1.5 | 22 |\n", 9000), 0)
	f.Fuzz(func(t *testing.T, text string, maxChars int) {
		text = strings.ToValidUTF8(text, "?")
		for rest := text; rest != ""; {
			page := rest[:Cut(rest, Room{DefaultTokens, 900}, maxChars)]
			if quoted, _ := json.Marshal(unescaped.Replace(page)); len(quoted) > 900+2 || page == "" || !utf8.ValidString(page) || maxChars > 0 && utf8.RuneCountInString(page) > maxChars {
				t.Fatalf("page %q of %q", page, rest)
			}
			rest = rest[len(page):]
		}
		if tail := text[Tail(text, Room{Tokens: maxChars % 100}):]; !utf8.ValidString(tail) {
			t.Fatalf("tail %q", tail)
		}
	})
}

func TestDenseTextGetsShorterPages(t *testing.T) {
	for unit, most := range map[string]int{"word ": 30_000, "7,": 9000, "漢": 5000} {
		text := strings.Repeat(unit, 50_000)
		if got := utf8.RuneCountInString(text[:Cut(text, Room{Tokens: DefaultTokens}, 0)]); got != most {
			t.Errorf("%q: %d characters", unit, got)
		}
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache Cache[int]
		has := func(key string) bool { _, ok := cache.Get(key); return ok }
		for i := range MaxEntries + 1 {
			cache.Put(fmt.Sprint(i), i, 1)
			has("0")
		}
		if !has("0") || has("1") || !has("2") {
			t.Error("the least recently used entry is not the one that went")
		}
		if cache.Put("huge", 0, MaxBytes+1); !has("huge") || has("0") {
			t.Error("a huge text must stay, alone")
		}
		if time.Sleep(Lifetime + time.Second); has("huge") {
			t.Error("an idle text stayed")
		}
	})
}
