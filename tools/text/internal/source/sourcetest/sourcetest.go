// Package sourcetest runs a format of the text module in a test.
package sourcetest

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// Format converts one format.
type Format func(*source.File) error

// Reply converts a file that must convert.
func (convert Format) Reply(t testing.TB, name, content string, options sdktest.Args) *wire.Reply {
	t.Helper()
	reply, err := sdktest.Parse(source.Parser(convert), name, []byte(content), options)
	if err != nil {
		t.Fatalf("%.200q: %v", content, err)
	}
	return reply
}

// Want checks a file's whole Markdown, less its last line end, and returns the reply.
func (convert Format) Want(t testing.TB, name, content, want string) *wire.Reply {
	t.Helper()
	reply := convert.Reply(t, name, content, nil)
	if got := strings.TrimSuffix(string(reply.Text), "\n"); got != want {
		t.Errorf("%.300q\n got %.600q\nwant %.600q", content, got, want)
	}
	return reply
}

// Fails checks that a file is refused with a code, and a message that has cause in it.
func (convert Format) Fails(t testing.TB, name, content string, options sdktest.Args, code, cause string) {
	t.Helper()
	_, err := sdktest.Parse(source.Parser(convert), name, []byte(content), options)
	if failure, ok := errors.AsType[*sdk.Error](err); !ok || failure.Code != code || !strings.Contains(failure.Message, cause) {
		t.Errorf("%.100q: got %#v, want %s with %q", content, err, code, cause)
	}
}

// Warns checks that one of a reply's warnings has part in it.
func Warns(t testing.TB, reply *wire.Reply, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(reply.Warnings, "\n"), part) {
		t.Errorf("no warning has %q: %q", part, reply.Warnings)
	}
}

// Fuzz checks that any bytes give clean UTF-8 or a failure with a cause.
func (convert Format) Fuzz(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		reply, err := sdktest.Parse(source.Parser(convert), name, data, sdktest.Args{"max_expanded_bytes": 1 << 20, "main_content": len(data)%2 == 1})
		if failure, ok := errors.AsType[*sdk.Error](err); err != nil && (!ok || failure.Code == wire.CodeToolFailed) {
			t.Fatalf("a failure with no code: %v", err)
		}
		if err == nil && (!utf8.Valid(reply.Text) || strings.ContainsAny(string(reply.Text), "\x00\x1b\U000E0041")) {
			t.Fatalf("unclean text: %q", reply.Text)
		}
	})
}
