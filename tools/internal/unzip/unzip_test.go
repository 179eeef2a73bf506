package unzip

import (
	"archive/zip"
	"bytes"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/wire"
)

var content = strings.Repeat("some text to pack, ", 500)

func archive(names ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i, name := range names {
		header := &zip.FileHeader{Name: name}
		if i == 0 {
			header.Method = zip.Deflate
		}
		if member, _ := w.CreateHeader(header); i < 2 {
			_, _ = member.Write([]byte(content))
		}
	}
	_ = w.SetComment(strings.Repeat("comment ", 100))
	_ = w.Close()
	return out.Bytes()
}

func extract(data []byte, name string) ([]byte, error) {
	a, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return a.Find(name).Bytes()
}

func TestReadsMembers(t *testing.T) {
	names := []string{`Word\Document.xml`, "stored"}
	plain := archive(names...)
	for i := range 70_000 {
		names = append(names, strconv.Itoa(i))
	}
	for label, data := range map[string][]byte{
		"plain": plain, "prefixed": append([]byte("a stub"), plain...), "zip64": archive(names...),
	} {
		for _, name := range []string{"/word/document.xml", "stored"} {
			if got, err := extract(data, name); err != nil || string(got) != content {
				t.Errorf("%s, %s: %d bytes, %v", label, name, len(got), err)
			}
		}
	}
}

func TestNamesTheCause(t *testing.T) {
	patch := func(offset int, value uint32) []byte {
		data := archive("a")
		le.PutUint32(data[bytes.Index(data, []byte(centralSignature))+offset:], value)
		return data
	}
	for _, c := range []struct {
		data       []byte
		code, text string
	}{
		{archive("a")[:60], wire.CodeInvalidInput, "truncated"},
		{patch(8, 8<<16|1), wire.CodeUnsupported, "password"},
		{patch(8, 14<<16), wire.CodeUnsupported, "method 14"},
		{patch(16, 1), wire.CodeInvalidInput, "checksum"},
		{patch(20, 9), wire.CodeInvalidInput, "cut short"},
		{patch(24, 10), wire.CodeInvalidInput, "declared size"},
		{patch(24, 1<<30), wire.CodeLimitExceeded, "zip bomb"},
		{patch(42, 3), wire.CodeInvalidInput, "not where"},
	} {
		_, err := extract(c.data, "a")
		if got, ok := errors.AsType[*sdk.Error](err); !ok || got.Code != c.code || !strings.Contains(got.Message, c.text) {
			t.Errorf("want %s with %q, got %v", c.code, c.text, err)
		}
	}
}

func TestEveryReadIsCharged(t *testing.T) {
	data := archive("a")
	a, _ := Open(bytes.NewReader(data), int64(len(data)))
	a.Budget = int64(2 * len(content))
	for i := range 3 {
		if _, err := a.Files[0].Bytes(); (err != nil) != (i == 2) {
			t.Fatalf("read %d: %v", i, err)
		}
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(archive("a", "b", "c"))
	f.Fuzz(func(t *testing.T, data []byte) {
		a, err := Open(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		a.Budget = 1 << 20
		for _, file := range a.Files {
			if got, err := file.Bytes(); err == nil && int64(len(got)) != file.Size {
				t.Fatalf("%d bytes for a size of %d", len(got), file.Size)
			}
		}
	})
}
