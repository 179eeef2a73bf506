package parser_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

func gzipped(t testing.TB, content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(content)); err != nil || w.Close() != nil {
		t.Fatal("cannot compress")
	}
	return packed.String()
}

// tarred returns an archive of a.txt, b.csv and a link.
func tarred(t testing.TB) string {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, member := range [][2]string{{"./a.txt", "one"}, {"b.csv", "two"}} {
		if w.WriteHeader(&tar.Header{Name: member[0], Size: 3}) != nil {
			t.Fatal("cannot add", member[0])
		}
		_, _ = w.Write([]byte(member[1])) // Close reports a failure.
	}
	if w.WriteHeader(&tar.Header{Name: "c", Typeflag: tar.TypeSymlink, Linkname: "/etc/passwd"}) != nil || w.Close() != nil {
		t.Fatal("cannot end the archive")
	}
	return archive.String()
}

func archiveCases(t testing.TB) []parsetest.Case {
	const first, second = "## a.txt\n\n{a.txt: one}", "## b.csv\n\n{b.csv: two}"
	const link = "\n\n## c\n\n[Not read: c: it is only a link to \"/etc/passwd\"]"
	const rest = "\n\n[Not read: the rest of the archive: it is damaged or truncated; get a fresh copy of the file]"
	const bzipped = "BZh91AY&SY\xbb\x70\x1b\x10\x00\x00\x01\x01\x00\x02\x01\xa0\x00\x21\x98\x19\x81\x61\x77\x24\x53\x85\x09\x0b\xb7\x01\xb1\x00"
	zipped, links, small := parsetest.Zip("a.txt", "one", "b.csv", "two"), []string{"c is left out"}, sdktest.Args{"max_expanded_bytes": 1000}
	locked := []byte(zipped)
	locked[strings.Index(zipped, "PK\x01\x02")+8] |= 1
	packed := gzipped(t, "one")
	return []parsetest.Case{
		{Name: "ZIP", Input: zipped, Want: first + "\n\n" + second, Outline: []string{"heading 2 a.txt", "heading 2 b.csv"}, Properties: format("zip")},
		{Name: "folders and litter", Input: parsetest.Zip("d/", "", "__MACOSX/._a", "x", "a.txt", "one"), Want: first, Warnings: []string{"Finder"}},
		{Name: "select", Input: zipped, Args: sdktest.Args{"select": "b.csv"}, Want: second},
		{
			Name: "a bad member", Input: strings.Replace(zipped, "one", "One", 1), Warnings: []string{"a.txt is left out"},
			Want: "## a.txt\n\n[Not read: a.txt: the ZIP container is damaged: \"a.txt\" does not match its declared size and checksum; get a fresh copy of the file]\n\n" + second,
		},
		{
			Name: "a member with a password", Input: string(locked), Warnings: []string{"password"},
			Want: "## a.txt\n\n[Not read: a.txt: \"a.txt\" is password-protected in its ZIP container; save a copy without the password]\n\n" + second,
		},
		{Name: "no members", Input: parsetest.Zip(), Warnings: []string{"no files"}},
		{Name: "a truncated ZIP", Input: zipped[:60], Code: wire.CodeInvalidInput, Cause: "truncated"},
		{Name: "a zip bomb", Input: parsetest.Inflated(zipped), Code: wire.CodeLimitExceeded, Cause: "zip bomb"},
		{Name: "tar", Input: tarred(t), Want: first + "\n\n" + second + link, Warnings: links},
		{Name: "tar.gz", Input: gzipped(t, tarred(t)), Want: first + "\n\n" + second + link, Warnings: links},
		{Name: "a truncated tar", Input: tarred(t)[:1100], Want: first + rest, Warnings: []string{"truncated"}},
		{Name: "gzip of two streams", File: "a.txt.gz", Input: packed + packed, Want: "{a.txt: oneone}", Args: sdktest.Args{"select": "2"}, Properties: map[string]string{"wrapper": "true"}},
		{Name: "a truncated gzip", Input: packed[:len(packed)-9], Code: wire.CodeInvalidInput, Cause: "truncated"},
		{Name: "a gzip bomb", Input: gzipped(t, strings.Repeat("0", 1001)), Args: small, Code: wire.CodeLimitExceeded, Cause: "documents.expanded"},
		{Name: "bzip2", File: "a.txt.bz2", Input: bzipped, Want: "{a.txt: one}"},
	}
}

func TestArchives(t *testing.T) { text.Check(t, "archive", archiveCases(t)) }

func FuzzArchive(f *testing.F) { text.Fuzz(f, "archive", nil, parsetest.Inputs(archiveCases(f))...) }
