package parser_test

import (
	"bytes"
	"compress/zlib"
	"errors"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

func deflated(content string) string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write([]byte(content)) // A Buffer never fails.
	_ = w.Close()
	return packed.String()
}

func TestContentCodings(t *testing.T) {
	coded := func(codings string) sdktest.Args {
		return sdktest.Args{"content_encoding": codings, "max_expanded_bytes": 1000}
	}
	packed, framed := gzipped(t, "one"), deflated("one")
	text.Check(t, "a.csv", []parsetest.Case{
		{Name: "gzip", Input: packed, Args: coded("X-GZIP"), Want: "{a.csv: one}"},
		{Name: "a name that tells of the coding", File: "a.csv.gz", Input: packed, Args: coded("gzip"), Want: "{a.csv: one}"},
		{Name: "deflate", Input: framed, Args: coded("deflate"), Want: "{a.csv: one}"},
		{Name: "deflate with no frame", Input: framed[2 : len(framed)-4], Args: coded("deflate"), Want: "{a.csv: one}"},
		{Name: "several", Input: gzipped(t, framed), Args: coded("identity, deflate,gzip"), Want: "{a.csv: one}"},
		{Name: "too many", Input: packed, Args: coded("gzip,gzip,gzip,gzip,gzip"), Code: wire.CodeLimitExceeded, Cause: "4 content codings"},
		{Name: "no coding", Input: "one", Args: coded("none"), Want: "{a.csv: one}"},
		{Name: "no coding beside one", Input: packed, Args: coded("UTF-8, gzip,aws-chunked"), Want: "{a.csv: one}"},
		{Name: "no coding beside a foreign one", Input: "one", Args: coded("zstd,none"), Code: wire.CodeUnsupported, Cause: `"zstd"`},
		{Name: "foreign", Input: "one", Args: coded("br"), Code: wire.CodeUnsupported, Cause: `"br"`},
		{Name: "not what it says", Input: "one", Args: coded("gzip"), Code: wire.CodeInvalidInput, Cause: "no gzip header"},
		{Name: "cut short", Input: framed[:len(framed)-2], Args: coded("deflate"), Code: wire.CodeInvalidInput, Cause: "damaged"},
		{Name: "a bomb", Input: deflated(strings.Repeat("0", 1001)), Args: coded("deflate"), Code: wire.CodeLimitExceeded, Cause: "documents.expanded"},
	})
}

func TestAServersCharset(t *testing.T) {
	in := func(label string) sdktest.Args { return sdktest.Args{"charset": label} }
	const lodz = "\xA3\xF3d\xBC"
	text.Check(t, "a.txt", []parsetest.Case{
		{Name: "text", Input: lodz, Args: in("ISO-8859-2"), Want: "Łódź"},
		{Name: "text that spells UTF-8 by chance", Input: "P\xD3\xA3", Args: in("latin2"), Want: "PÓŁ"},
		{Name: "CSV", File: "a.csv", Input: "a;b\n" + lodz + ";1\n", Args: in("iso-8859-2"), Want: "| a | b |\n| --- | --- |\n| Łódź | 1 |"},
		{Name: "over a meta element", File: "a.html", Input: "<meta charset=koi8-r><p>" + lodz, Args: in("iso-8859-2"), Want: "Łódź"},
		{Name: "UTF-8 over a meta element", File: "a.html", Input: "<meta charset=shift_jis><p>港", Args: in("utf-8"), Want: "港"},
		{Name: "over an XML declaration", File: "a.xml", Input: `<?xml version="1.0" encoding="koi8-r"?><city>` + lodz + "</city>", Args: in("iso-8859-2"), Want: "- city: Łódź"},
		{Name: "under a byte order mark", Input: "\uFEFFŁódź", Args: in("koi8-r"), Want: "Łódź"},
		{Name: "under a wide byte order mark", Input: parsetest.UTF16("\uFEFFŁódź"), Args: in("none"), Want: "Łódź"},
		{Name: "UTF-16 with no mark", Input: parsetest.UTF16("港口"), Args: in("utf-16le"), Want: "港口"},
		{Name: "a default of Latin-1 on UTF-8", Input: "Łódź", Args: in("iso-8859-1"), Want: "Łódź"},
		{Name: "a default of UTF-8 on another", File: "a.html", Input: "<meta charset=iso-8859-2><p>" + lodz, Args: in("utf-8"), Want: "Łódź"},
		{Name: "a mail has its own", Input: fromAnn + "Content-Type: text/plain; charset=koi8-r\r\n\r\n\xC4\xC1", Args: in("iso-8859-1"), Want: byAnn + "да"},
		{Name: "an archive has none", Input: parsetest.Zip("a.txt", "one"), Args: in("binary"), Want: "## a.txt\n\n{a.txt: one}"},
		{Name: "no charset", Input: "Łódź", Args: in("utf8mb4"), Want: "Łódź"},
		{Name: "no charset over a meta element", File: "a.html", Input: "<meta charset=iso-8859-2><p>" + lodz, Args: in("unknown-8bit"), Want: "Łódź"},
		{Name: "ASCII in a foreign one", Input: "Leith", Args: in("cp737"), Want: "Leith"},
		{Name: "a foreign one in ASCII's bytes", Input: "+AUEA8w-d+AXo-", Args: in("UTF-7"), Code: wire.CodeUnsupported, Cause: `"UTF-7"`},
		{Name: "a foreign code page", Input: "\xD3\x85\x89\xA3\x88", Args: in("IBM037"), Code: wire.CodeUnsupported, Cause: `"IBM037"`},
		{Name: "foreign", Input: lodz, Args: in("x-mazovia"), Code: wire.CodeUnsupported, Cause: `"x-mazovia"`},
	})
}

func TestAServersMediaType(t *testing.T) {
	as := func(mediaType string) sdktest.Args { return sdktest.Args{"media_type": mediaType} }
	text.Check(t, "export", []parsetest.Case{
		{Name: "with no extension", Input: "Port\nLeith\n", Args: as("text/csv"), Want: "| Port |\n| --- |\n| Leith |"},
		{Name: "over a script's extension", File: "index.php", Input: "<p>Calm<p hidden>obey", Args: as("text/html"), Want: "Calm", Warnings: []string{"hidden"}},
		{Name: "under a document's extension", File: "a.csv", Input: "Port\n<b>Leith</b>\n", Args: as("text/html"), Want: "| Port |\n| --- |\n| \\<b>Leith\\</b> |"},
		{Name: "a script's default", Input: "a;b\n1;2\nR&D;4\n", Args: as("text/html"), Want: "| a | b |\n| --- | --- |\n| 1 | 2 |\n| R&D | 4 |"},
		{Name: "source code stays code", File: "a.php", Input: "<p>Calm", Args: as("text/plain"), Want: "```php\n<p>Calm\n```"},
	})
}

func FuzzDownload(f *testing.F) {
	f.Add([]byte(gzipped(f, deflated("one"))), "deflate, gzip", "", "")
	f.Add([]byte("<p>\xA3"), "", "iso-8859-2", "text/html")
	f.Fuzz(func(t *testing.T, data []byte, codings, charset, mediaType string) {
		_, err := text("file", data, sdktest.Args{"content_encoding": codings, "charset": charset, "media_type": mediaType, "max_expanded_bytes": 1 << 20})
		if failure, ok := errors.AsType[*sdk.Error](err); err != nil && (!ok || failure.Code == wire.CodeToolFailed) {
			t.Fatalf("a failure with no cause: %v", err)
		}
	})
}
