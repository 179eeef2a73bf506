// Package parsetest checks what a parser makes of a file, for the tests of every format.
package parsetest

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
)

// Parser converts a file. Its failures are sdk errors.
type Parser func(name string, data []byte, args sdktest.Args) (*wire.Reply, error)

// Native runs a parser in the test's own process.
func Native(parse func(*sdk.Call, *sdk.Document) error) Parser {
	return func(name string, data []byte, args sdktest.Args) (*wire.Reply, error) {
		return sdktest.Parse(parse, name, data, args)
	}
}

// Case is a file, and all that must come of it.
type Case struct {
	// Name is the test's, and File the file's name where that is not the usual one.
	Name, File string
	Input      string
	Args       sdktest.Args

	// Want is the whole Markdown, less its last line ends. An attachment stands in it as
	// "{name: content}", and a scan as "{label}".
	Want string
	// Warnings has a part of each warning, in order. There must be no others.
	Warnings []string
	// Revealed is text that must come out with include_hidden, which then warns of no hidden text.
	Revealed []string
	// Properties and Outline are checked if they are set. An entry reads "kind number title".
	Properties map[string]string
	Outline    []string

	// Code is set for a file that is refused, and Cause is part of the message.
	Code, Cause string
}

// Check runs each case as a subtest. file is the usual name of the files.
func (parse Parser) Check(t *testing.T, file string, cases []Case) {
	t.Helper()
	for _, c := range cases {
		if c.File == "" {
			c.File = file
		}
		t.Run(c.Name, func(t *testing.T) { parse.check(t, c) })
	}
}

func (parse Parser) check(t *testing.T, c Case) {
	reply, err := parse(c.File, []byte(c.Input), c.Args)
	if c.Code != "" {
		if failure, ok := errors.AsType[*sdk.Error](err); !ok || failure.Code != c.Code || !strings.Contains(failure.Message, c.Cause) {
			t.Fatalf("got %#v, want %s with %q", err, c.Code, c.Cause)
		}
		return
	} else if err != nil {
		t.Fatal(err)
	}
	if got := Markdown(reply); got != c.Want {
		t.Errorf("\n got %.1500q\nwant %.1500q", got, c.Want)
	}
	if !slices.EqualFunc(reply.Warnings, c.Warnings, strings.Contains) {
		t.Errorf("got the warnings %q, want %q", reply.Warnings, c.Warnings)
	}
	if c.Properties != nil && !maps.Equal(reply.Properties, c.Properties) {
		t.Errorf("got the properties %q, want %q", reply.Properties, c.Properties)
	}
	var outline []string
	for _, mark := range reply.Sections {
		outline = append(outline, strings.TrimSpace(fmt.Sprintf("%s %d %s", mark.Kind, mark.Number, mark.Title)))
	}
	if c.Outline != nil && !slices.Equal(outline, c.Outline) {
		t.Errorf("got the outline %q, want %q", outline, c.Outline)
	}
	if c.Revealed != nil {
		parse.checkRevealed(t, c)
	}
}

func (parse Parser) checkRevealed(t *testing.T, c Case) {
	args := sdktest.Args{"include_hidden": true}
	maps.Copy(args, c.Args)
	reply, err := parse(c.File, []byte(c.Input), args)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range c.Revealed {
		if got := Markdown(reply); !strings.Contains(got, text) {
			t.Errorf("include_hidden does not bring out %q: %q", text, got)
		}
	}
	if all := strings.Join(reply.Warnings, "\n"); strings.Contains(all, "hidden text") {
		t.Errorf("include_hidden still warns: %s", all)
	}
}

// Markdown returns a reply's text as [Case.Want] has it.
func Markdown(reply *wire.Reply) string {
	var text []byte
	from := 0
	for _, part := range reply.Parts {
		text, from = append(append(append(text, reply.Text[from:part.Offset]...), '{'), part.Name...), part.Offset
		if part.Kind == wire.Attachment {
			text = append(append(text, ": "...), bytes.TrimPrefix(part.Data, []byte("\uFEFF"))...)
		}
		text = append(text, "}\n"...)
	}
	return strings.TrimRight(string(append(text, reply.Text[from:]...)), "\n")
}

// Fuzz checks that any bytes give clean UTF-8, or a failure that names its cause. wrap, unless it is
// nil, puts them in their container, whose checksums would otherwise stop nearly every change.
func (parse Parser) Fuzz(f *testing.F, file string, wrap func(string) string, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		args := sdktest.Args{"max_expanded_bytes": 1 << 20, "main_content": len(data)%2 == 1}
		if wrap != nil {
			data = []byte(wrap(string(data)))
		}
		reply, err := parse(file, data, args)
		if failure, ok := errors.AsType[*sdk.Error](err); err != nil && (!ok || failure.Code == wire.CodeToolFailed) {
			t.Fatalf("a failure with no cause: %v", err)
		}
		if err == nil && (!utf8.Valid(reply.Text) || bytes.ContainsAny(reply.Text, "\x00\x1b\U000E0041")) {
			t.Fatalf("unclean text: %q", reply.Text)
		}
	})
}

// Inputs returns the cases' files that are small enough to be a fuzzer's seeds.
func Inputs(cases []Case) (inputs []string) {
	for _, c := range cases {
		if len(c.Input) < 16<<10 {
			inputs = append(inputs, c.Input)
		}
	}
	return inputs
}

// Zip returns an archive of members, each given as a name and its content. Small ones are stored.
func Zip(members ...string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for pair := range slices.Chunk(members, 2) {
		header := &zip.FileHeader{Name: pair[0]}
		if len(pair[1]) > 64<<10 {
			header.Method = zip.Deflate
		}
		member, err := w.CreateHeader(header)
		if err == nil {
			_, err = member.Write([]byte(pair[1]))
		}
		if err != nil {
			panic(err)
		}
	}
	if err := w.Close(); err != nil {
		panic(err)
	}
	return archive.String()
}

// Inflated returns an archive whose last member claims to expand to 3 GiB, as a zip bomb's does.
func Inflated(archive string) string {
	at := strings.LastIndex(archive, "PK\x01\x02") + 24
	return archive[:at] + "\x00\x00\x00\xC0" + archive[at+4:]
}

// Nested returns text within so many levels of a pair of tags.
func Nested(opener, text, closer string, levels int) string {
	return strings.Repeat(opener, levels) + text + strings.Repeat(closer, levels)
}

// UTF16 returns text as little-endian UTF-16.
func UTF16(text string) string {
	data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text))) // Units have a fixed size.
	return string(data)
}
