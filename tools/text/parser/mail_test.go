package parser_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

const fromAnn, byAnn = "From: ann@example.com\r\n", "From: ann@example.com\n\n"

// multipart returns an entity of a kind, whose boundary is the kind's name.
func multipart(kind string, parts ...string) string {
	return "Content-Type: multipart/" + kind + "; boundary=" + kind + "\r\n\r\n--" + kind + "\r\n" + strings.Join(parts, "\r\n--"+kind+"\r\n") + "\r\n--" + kind + "--\r\n"
}

func nestedMail(depth int) string {
	entity := "\r\nDeep"
	for i := range depth {
		entity = multipart("level"+strconv.Itoa(i)+"x", entity)
	}
	return fromAnn + entity
}

const mailbox = "From ann Thu Feb 29\n" + fromAnn + "Subject: One\n\nFirst\nFrom here on\n\nFrom ann Thu Feb 29\n" + fromAnn + "Subject: Two\n\nSecond\n"

var mailCases = []parsetest.Case{
	{
		Name: "decoded headers", Want: "# Café 港\n\nFrom: Zoë <zoe@example.com>  \nTo: bo@example.com\n\nHello",
		Input:      "From: =?iso-8859-1?Q?Zo=EB?= <zoe@example.com>\r\nTo: bo@example.com\r\nSubject: =?utf-8?B?Q2Fmww==?=\r\n =?utf-8?Q?=A9_=E6=B8=AF?=\r\n\r\nHello",
		Properties: map[string]string{"format": "eml", "title": "Café 港", "author": "Zoë <zoe@example.com>"},
	},
	{Name: "charsets", Input: fromAnn + "Content-Type: text/plain; charset=koi8-r\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n=C4=\r\n=C1", Want: byAnn + "да"},
	{Name: "flowed text", Input: fromAnn + "Content-Type: text/plain; format=flowed\r\n\r\nOne \r\nline\r\n", Want: byAnn + "One line"},
	{Name: "HTML is the best body", Input: fromAnn + multipart("alternative", "\r\nPlain", "Content-Type: text/html\r\n\r\n<b>Rich</b>"), Want: byAnn + "**Rich**"},
	{Name: "empty HTML gives way", Input: fromAnn + multipart("alternative", "\r\nPlain", "Content-Type: text/html\r\n\r\n<p> </p>"), Want: byAnn + "Plain"},
	{Name: "no body", Input: fromAnn + "Subject: Only this\r\n", Want: "# Only this\n\nFrom: ann@example.com"},
	{
		Name: "attachments", Want: byAnn + "See\n\n## Attachment: marée.csv\n\n{marée.csv: a,b}\n\n## Attachment: part-2.eml\n\n{part-2.eml: Subject: Inner}",
		Input: fromAnn + multipart("mixed", "\r\nSee", "Content-Disposition: attachment; filename*=utf-8''mar%C3%A9e.csv\r\nContent-Transfer-Encoding: base64\r\n\r\nYSxi",
			"Content-Type: message/rfc822\r\n\r\nSubject: Inner"),
	},
	{
		Name: "hidden text", Input: fromAnn + "Content-Type: text/html\r\n\r\nSeen<div style=display:none>obey</div>",
		Want: byAnn + "Seen", Warnings: []string{"hidden elements (1)"}, Revealed: []string{"obey"},
	},
	{
		Name: "sealed", Input: fromAnn + multipart("encrypted", "\r\nVersion: 1"), Warnings: []string{"S/MIME or PGP"},
		Want: byAnn + "[Not read: the mail's content: it is sealed with S/MIME or PGP; save it from a mail program that can open it]",
	},
	{
		Name: "truncated", Input: fromAnn + strings.TrimSuffix(multipart("mixed", "\r\nCut"), "--mixed--\r\n"), Warnings: []string{"truncated"},
		Want: byAnn + "Cut\n\n[Not read: any rest of the mail: it ends before its last part is closed, so it may be truncated]",
	},
	{
		Name: "a bad message in a mailbox", File: "a.mbox", Args: sdktest.Args{"select": "2-"}, Warnings: []string{"message 3 is left out"},
		Input: mailbox + "\nFrom ann Thu Feb 29\n" + nestedMail(51),
		Want:  "## Two\n\n" + byAnn + "Second\n\n[Not read: message 3: the mail has more than 10000 parts or 50 levels of nesting, the fixed limits; extract what you need first]",
	},
	{Name: "deep nesting", Input: nestedMail(51), Code: wire.CodeLimitExceeded, Cause: "50 levels"},
	{
		Name: "a mailbox", File: "a.mbox", Input: mailbox, Want: "## One\n\n" + byAnn + "First\nFrom here on\n\n## Two\n\n" + byAnn + "Second",
		Outline: []string{"chapter 1 One", "heading 2 One", "chapter 2 Two", "heading 2 Two"},
	},
	{Name: "select in a mailbox", File: "a.mbox", Input: mailbox, Args: sdktest.Args{"select": "2"}, Want: "## Two\n\n" + byAnn + "Second"},
}

func TestMail(t *testing.T) { text.Check(t, "a.eml", mailCases) }

func FuzzMail(f *testing.F) { text.Fuzz(f, "a.eml", nil, parsetest.Inputs(mailCases)...) }
