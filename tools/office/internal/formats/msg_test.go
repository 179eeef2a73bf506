package formats_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

// texts returns the streams of Unicode properties in a storage, each given as an id and its value.
func texts(storage string, pairs ...string) (streams []string) {
	for pair := range slices.Chunk(pairs, 2) {
		streams = append(streams, storage+"__substg1.0_"+pair[0]+"001F", parsetest.UTF16(pair[1]))
	}
	return streams
}

// fixed returns a storage's stream of properties, with one value.
func fixed(storage string, headSize, id int, value uint64) []string {
	return []string{storage + "__properties_version1.0", pack(strings.Repeat("\x00", headSize), 3, id, uint32(0), value)}
}

func msg(streams ...[]string) string { return compound(slices.Concat(streams...)...) }

// compressedRTF is the first example of MS-OXRTFCP, which reads "hello world".
const compressedRTF = "\x2d\x00\x00\x00\x2b\x00\x00\x00LZFu\xf1\xc5\xc7\xa7\x03\x00\x0a\x00rcpg125\x42\x32\x0a\xf3 hel\x09\x00 bw\x05\xb0ld}\x0a\x80\x0f\xa0"

func msgCases() []parsetest.Case {
	const to, cc, first, second = "__recip_version1.0_#00000000/", "__recip_version1.0_#00000001/", "__attach_version1.0_#00000000/", "__attach_version1.0_#00000001/"
	plain := texts("", "1000", "Plain")
	return []parsetest.Case{
		{
			Name: "headers",
			Input: msg(texts("", "0037", "Café", "0C1A", "Ann", "0C1F", "/O=EXCHANGE/CN=ANN", "5D01", "ann@example.com", "1000", "# Hello"), fixed("", 32, 0x39, 133536690000000000),
				texts(to, "3001", "Bo", "39FE", "bo@example.com"), fixed(to, 8, 0xC15, 1), texts(cc, "3001", "Cy"), fixed(cc, 8, 0xC15, 2)),
			Want:       "# Café\n\nFrom: Ann <ann@example.com>  \nTo: Bo <bo@example.com>  \nCc: Cy  \nDate: Thu, 29 Feb 2024 08:30:00 +0000\n\n\\# Hello",
			Properties: map[string]string{"format": "msg", "title": "Café", "author": "Ann <ann@example.com>"},
		},
		{Name: "a code page", Input: msg([]string{"__substg1.0_1000001E", "\xE4\xE0\x00"}, fixed("", 32, 0x3FFD, 1251)), Want: "да"},
		{Name: "a locale's code page", Input: msg([]string{"__substg1.0_1000001E", "\xF6\xE4\xFC"}, fixed("", 32, 0x3FF1, 1031)), Want: "öäü"},
		{Name: "HTML is the best body", Input: msg(plain, []string{"__substg1.0_10130102", "<p>\xE4\xE0"}, fixed("", 32, 0x3FDE, 1251)), Want: "{body.html: <p>да}"},
		{Name: "compressed RTF is the next", Input: msg(plain, []string{"__substg1.0_10090102", compressedRTF}), Want: "hello world"},
		{
			Name: "damaged RTF gives way", Input: msg(plain, []string{"__substg1.0_10090102", compressedRTF[:22]}), Warnings: []string{"formatted body is left out"},
			Want: "[Not read: the formatted body: the RTF ends before any text, so it is probably truncated; get a fresh copy of the file]\n\nPlain",
		},
		{Name: "no body", Input: msg(texts("", "0037", "Only this")), Want: "# Only this"},
		{
			Name: "attachments", Want: "Plain\n\n## Attachment: tides.csv\n\n{tides.csv: a,b}\n\n## Attachment: Earlier\n\n# Inner\n\nWithin",
			Input: msg(plain, texts(first, "3707", "tides.csv"), []string{first + "__substg1.0_37010102", "a,b"},
				texts(second, "3001", "Earlier"), texts(second+"__substg1.0_3701000D/", "0037", "Inner", "1000", "Within")),
		},
		{
			Name: "a picture within the body", Want: "{body.html: <img src=cid:logo>}", Warnings: []string{"pictures and styles within the body (1)"},
			Input: msg(texts("", "1013", "<img src=cid:logo>"), texts(first, "3712", "logo"), []string{first + "__substg1.0_37010102", "GIF89a"}),
		},
		{
			Name: "sealed", Input: msg(plain, texts(first, "370E", "application/pkcs7-mime"), []string{first + "__substg1.0_37010102", "x"}), Warnings: []string{"S/MIME"},
			Want: "Plain\n\n[Not read: the mail's content: it is sealed with S/MIME or PGP; save it from a mail program that can open it]",
		},
		{
			Name: "attachments that are no files", Warnings: []string{"plan.xlsx is left out", "Chart is left out"},
			Input: msg(plain, texts(first, "3707", "plan.xlsx"), texts(second, "3001", "Chart"), []string{second + "__substg1.0_3701000D/CONTENTS", "x"}),
			Want: "Plain\n\n## Attachment: plan.xlsx\n\n[Not read: plan.xlsx: the mail holds only a link to it]\n\n" +
				"## Attachment: Chart\n\n[Not read: Chart: it is an embedded OLE object; save it from Outlook as a file]",
		},
		{Name: "truncated", Input: msg(plain)[:1024], Code: wire.CodeInvalidInput, Cause: "truncated"},
	}
}

func TestMSG(t *testing.T) { office.Check(t, "a.msg", msgCases()) }

func FuzzMSG(f *testing.F) { office.Fuzz(f, "a.msg", nil, parsetest.Inputs(msgCases())...) }
