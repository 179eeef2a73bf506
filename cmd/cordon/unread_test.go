package main

import (
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

func TestMembersThatAreNotReadAreMarked(t *testing.T) {
	u := wasmOnly(t)
	const program, hostile = "\x7FELF\x02\x01\x01\x00\x00\x00\x03", "![a](https:b) <img src=c>.bin"
	archive := zipped(t, "first.txt", "Read.", hostile, program, "logo.png", readFile(t, "testdata", "scan.png"), "cut.pdf", pdfWithScans(t, "Lost.")[:200], "last.txt", "Read too.")
	output := u.Run("parse", "--json", u.Write("a.zip", archive))
	mustHave(t, *output.Reply().Text, "Read.", "Read too.",
		"\n\n[Not read: !\\[a\\](https:b) \\<img src=c>.bin: the file seems to be a program",
		"## logo.png\n\n[Not read: the image: it is a scan, and OCR is not available]\n\n",
		"## cut.pdf\n\n[Not read: cut.pdf: the PDF is truncated")
	mustLack(t, output.OK(), "unread_pages")
}

func TestMembersBeyondTheBudgetAreMarked(t *testing.T) {
	archive := zipped(t, "a.txt", "Read.", "b.zip", zipped(t, "c.txt", "Lost."))
	for settings, mark := range map[string]string{
		"documents.members = 1": "## b.zip\n\n[Not read: b.zip: the document has more than 1 members (documents.members)]",
		"documents.depth = 1":   "## c.txt\n\n[Not read: c.txt: it is nested more than 1 deep (documents.depth)]",
	} {
		u := wasmOnly(t)
		u.Configure(settings)
		mustHave(t, u.Run("parse", u.Write("a.zip", archive)).OK(), "Read.", mark)
	}
}

func TestAttachmentsThatAreNotReadAreMarked(t *testing.T) {
	u := wasmOnly(t)
	mail := "From: ann@example.com\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nSee these.\n" +
		"--b\nContent-Disposition: attachment; filename=a.7z\nContent-Transfer-Encoding: base64\n\nN3q8ryccAAQAAAAA\n" +
		"--b\nContent-Type: application/pkcs7-mime\n\nsealed\n--b--\n"
	mustHave(t, u.Run("parse", u.Write("a.eml", mail)).OK(), "See these.", "[Not read: the mail's content: it is sealed",
		"## Attachment: a.7z\n\n[Not read: a.7z: the file seems to be a 7-Zip archive")
}

func TestATableThatIsCutShortIsMarked(t *testing.T) {
	u := wasmOnly(t)
	text := u.Run("parse", u.Write("wide.csv", strings.Repeat("a,", 1<<16)+"lost\n")).OK()
	if !strings.HasSuffix(text, "|\n\n[Not read: the table's right end: it lies beyond column 65536, the fixed limit]\n") {
		t.Errorf("the text ends in %q", text[max(len(text)-200, 0):])
	}
}

func TestUnreadPagesAreCountedAtEveryDepth(t *testing.T) {
	u := wasmOnly(t)
	damaged := strings.Replace(pdfWithScans(t, "Typed.", "Lost."), "/Kids [6 0 R 8 0 R", "/Kids [6 0 R 0 0 R", 1)
	u.Write("a.zip", zipped(t, "damaged.pdf", damaged, "inner.zip", zipped(t, "mixed.pdf", pdfWithScans(t, "Typed.", "", ""))))
	session := u.Connect(nil, "serve", "--root", u.Dir)
	reply, result := cordontest.Call(t, session, "parse_document", map[string]any{"path": "a.zip"})
	if result.IsError || reply.Document.UnreadPages != 3 {
		t.Fatalf("got %+v", result.StructuredContent)
	}
	mustHave(t, *reply.Text, "<!-- page 2 -->\n\n[Not read: page 2: the PDF is damaged there]", "<!-- page 3 -->\n\n[Not read: page 3: it is a scan")

	path := u.Write("mixed.pdf", pdfWithScans(t, "Typed.", ""))
	mustLack(t, u.Run("parse", "--json", "--select", "1", path).OK(), "unread_pages", "Not read")
}

func TestParseFailsForAnUnreadPageAfterWritingTheRest(t *testing.T) {
	u := wasmOnly(t)
	mixed, whole := u.Write("mixed.pdf", pdfWithScans(t, "Typed.", "", "Typed too.")), u.Write("whole.txt", "Whole.")
	const mark = "[Not read: page 2: it is a scan"
	for _, args := range [][]string{{mixed, whole}, {"--json", mixed, whole}, {"--out-dir", "out", mixed, whole}} {
		output := u.Run(append([]string{"parse"}, args...)...)
		if output.Status != 1 {
			t.Errorf("parse %q exits with %d", args, output.Status)
		}
		if args[0] == "--out-dir" {
			output.Stdout = readFile(t, u.Dir, "out", "mixed.md") + readFile(t, u.Dir, "out", "whole.md")
		}
		mustHave(t, output.Stdout, "Typed.", mark, "Typed too.", "Whole.")
		mustHave(t, output.Stderr, "mixed.pdf: pages not read: 1")
	}
}

func TestParseReportsTheLostOutputOfAToolThatClaimsAFile(t *testing.T) {
	u := wasmOnly(t)
	const manifest = "name = 'maker'\ndescription = 'Makes files.'\nclaims.extensions = ['.make']\narguments.document.type = 'file'\nmodule_args = ['{document}']\n"
	// The command makes the files a and b in /out.
	u.Run("tool", "add", u.Write("maker.wasm", assembled(t, `
		(import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
		(memory 1) (data (i32.const 0) "out/aout/b")
		(func $make (param $name i32)
			(drop (call $open (i32.const 3) (i32.const 0) (local.get $name) (i32.const 5) (i32.const 1) (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 16))))
		(func (export "_start") (call $make (i32.const 0)) (call $make (i32.const 5)))`, manifest))).OK()
	path := u.Write("a.make", "x")
	mustHave(t, u.Run("parse", path).Stderr, "the files that maker wrote (2)")
	u.Configure("limits.files = 1")
	failedWith(t, runtime.ErrLimitExceeded, "limits.files", u.Run("parse", "--json", path).Reply())
}
