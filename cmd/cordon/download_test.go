package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

func gzipOf(content string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, content) // A Builder never fails.
	_ = w.Close()
	return packed.String()
}

func TestADownloadIsReadAsItsHeadersSay(t *testing.T) {
	const lodz, latin2, column = "\xA3\xF3d\xBC", "; charset=ISO-8859-2", "| Port |\n| --- |\n| Łódź |"
	pdf := gzipOf(pdfWithScans(t, "First.", "Second."))
	files := map[string]struct{ mediaType, coding, disposition, body, selection, want string }{
		"/a.txt":     {mediaType: "text/plain" + latin2, body: lodz, want: "Łódź"},
		"/index.php": {mediaType: "text/html" + latin2, coding: "gzip", body: gzipOf("<meta charset=utf-8><h1>" + lodz), want: "# Łódź"},
		"/feed":      {mediaType: `application/xml;charset="latin2"`, body: "<port>" + lodz + "</port>", want: "- port: Łódź"},
		"/export":    {mediaType: "text/csv" + latin2, body: "Port\n" + lodz, want: column},
		"/named":     {mediaType: "application/octet-stream", disposition: "attachment; filename*=UTF-8''..%2Fport%C3%B3w.csv", body: "Port\nŁódź", want: column},
		"/a.pdf":     {mediaType: "application/pdf; charset=binary", coding: "gzip", body: pdf, selection: "2", want: "<!-- page 2 -->\n\nSecond."},
		"/a.pdf.gz":  {mediaType: "application/gzip", body: pdf, selection: "2", want: "<!-- page 2 -->\n\nSecond."},
		"/a.zip":     {mediaType: "application/zip; charset=koi8-r", body: zipped(t, "a.txt", "Łódź"), want: "## a.txt\n\nŁódź"},
	}
	// These name no coding and no charset.
	for _, label := range []string{"none", "UTF-8", "aws-chunked"} {
		file := files["/a.pdf"]
		file.coding, file.body = label, pdfWithScans(t, "First.", "Second.")
		files["/"+label+".pdf"] = file
	}
	for _, label := range []string{"binary", "utf8mb4", "none", "unknown-8bit"} {
		file := files["/a.txt"]
		file.mediaType, file.body, file.want = "text/plain; charset="+label, "Leith", "Leith"
		files["/"+label+".txt"] = file
	}
	// With a secret in play the broker undoes the coding itself, to scrub the reply.
	for _, secret := range []string{"", "secret = 'api'"} {
		u := wasmOnly(t)
		site := newLoopback(t, u, func(_ *loopback, w http.ResponseWriter, r *http.Request) {
			if asked := r.Header.Get("Accept-Encoding"); asked != "identity" {
				t.Errorf("Cordon asked for the coding %q", asked)
			}
			file := files[r.URL.Path]
			switch r.URL.Path {
			case "/brotli":
				file.coding, file.body = "br", "Text"
			case "/mazovia":
				file.mediaType, file.body = "text/plain; charset=mazovia", lodz
			}
			for name, value := range map[string]string{"Content-Type": file.mediaType, "Content-Encoding": file.coding, "Content-Disposition": file.disposition} {
				if value != "" {
					w.Header().Set(name, value)
				}
			}
			_, _ = io.WriteString(w, file.body)
		})
		u.Configure(fmt.Sprintf("%s[[tools.parse_document.grants]]\nhost = %q\npaths = ['/**']\n%s", site.settings, site.URL, secret))
		session := u.Connect(nil, "serve")
		for path, file := range files {
			reply, _ := cordontest.Call(t, session, "parse_document", map[string]any{"url": site.URL + path, "select": file.selection})
			if reply.Error != nil {
				t.Errorf("%s: %v", path, reply.Error)
			} else if *reply.Text != file.want+"\n" || len(reply.Warnings) > 0 {
				t.Errorf("%s reads %q, with the warnings %q", path, *reply.Text, reply.Warnings)
			}
		}
		for path, cause := range map[string]string{"/brotli": `"br"`, "/mazovia": `charset "mazovia"`} {
			if reply, _ := cordontest.Call(t, session, "parse_document", map[string]any{"url": site.URL + path}); reply.Error == nil || !strings.Contains(reply.Error.Message, cause) {
				t.Errorf("%s gives %+v", path, reply)
			}
		}
	}
}

func TestACompressedFileIsReadAsTheFileWithin(t *testing.T) {
	u := wasmOnly(t)
	pdf := pdfWithScans(t, "First.", "Second.")
	reply := u.Run("parse", "--json", "--select", "2", u.Write("a.pdf.gz", gzipOf(pdf))).Reply()
	if *reply.Text != "<!-- page 2 -->\n\nSecond.\n" || reply.Document.Format != "pdf" || reply.Document.Pages != 2 || len(reply.Warnings) > 0 {
		t.Errorf("got %q, %+v, %q", *reply.Text, reply.Document, reply.Warnings)
	}
	mustHave(t, u.Run("parse", "--select", "2", u.Write("a.zip", zipped(t, "a.txt", "One", "b.pdf.gz", gzipOf(pdf)))).OK(), "First.", "Second.")

	locked := u.Write("locked.pdf.gz", gzipOf(readFile(t, "testdata", "locked.pdf")))
	mustHave(t, u.Run("parse", "--password", "tide", locked).OK(), "Secret")
	failedWith(t, runtime.ErrInvalidInput, "password-protected", u.Run("parse", "--json", locked).Reply())
	failedWith(t, runtime.ErrTierUnavailable, "page 1", u.Run("parse", "--json", u.Write("scan.pdf.gz", gzipOf(pdfWithScans(t, "")))).Reply())

	packed := "Deep"
	for range 6 {
		packed = gzipOf(packed)
	}
	failedWith(t, runtime.ErrLimitExceeded, "documents.depth", u.Run("parse", "--json", u.Write("deep.gz", packed)).Reply())
}

func TestSelectPicksMembersAndNotTheirParts(t *testing.T) {
	u := wasmOnly(t)
	const manifest = "name = 'count'\ndescription = 'Counts.'\nclaims.extensions = ['.count']\narguments.document.type = 'file'\narguments.select.type = 'string'\n"
	// The module writes the value of its argument select.
	u.Run("tool", "add", u.Write("count.wasm", assembled(t, `
		(import "cordon_v1" "read" (func $read (param i32 i32 i64 i32 i32) (result i32)))
		(import "cordon_v1" "emit" (func $emit (param i32 i32 i32)))
		(memory 1) (data (i32.const 0) "arg/select=")
		(func (export "cordon_call_v1")
			(call $emit (i32.const 84) (i32.const 4)
				(i32.add (i32.const 7) (call $read (i32.const 0) (i32.const 10) (i64.const 0) (i32.const 11) (i32.const 9)))))`, manifest))).OK()
	for name, want := range map[string]string{u.Write("a.count.gz", gzipOf("x")): "select=1", u.Write("a.zip", zipped(t, "a.count", "x")): "## a.count\n\nselect="} {
		if got := u.Run("parse", "--select", "1", name).OK(); got != want {
			t.Errorf("%s reads %q", name, got)
		}
	}
}

func TestADownloadsStatusSaysWhatToDo(t *testing.T) {
	u := wasmOnly(t)
	site := newLoopback(t, u, func(_ *loopback, w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Retry-After", map[int]string{429: "120", 503: "Fri, 01 Jan 2027 00:00:00 GMT"}[status])
		w.WriteHeader(status)
	})
	u.Configure(fmt.Sprintf("%s[[tools.parse_document.grants]]\nhost = %q\npaths = ['/**']", site.settings, site.URL))
	for status, want := range map[string]runtime.Error{
		"429": {Code: runtime.ErrBusy, Message: "in 120 seconds"}, "503": {Code: runtime.ErrBusy, Message: "at 2027-01-01T00:00:00Z"},
		"401": {Code: runtime.ErrDenied, Message: "credential"}, "500": {Code: runtime.ErrToolFailed, Message: "the server's"},
		"404": {Code: runtime.ErrInvalidInput, Message: "check the address"},
	} {
		failedWith(t, want.Code, want.Message, callTool(u, "parse_document", map[string]any{"url": site.URL + "/" + status}))
	}
}

func TestAPagesResetsAndDarkSchemeShowItsText(t *testing.T) {
	u := wasmOnly(t)
	page := `<meta name=color-scheme content=dark><style>.p{display:none}.p.a{all:unset}</style>
		<p style="color:#fff">White<p class="p a">Reset<p style="background:#000">Default<p class=p>Hidden`
	if got := *u.Run("parse", "--json", u.Write("a.html", page)).Reply().Text; got != "White\n\nReset\n\nDefault\n" {
		t.Errorf("got %q", got)
	}
}
