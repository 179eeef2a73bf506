package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func TestFramesSurviveAStream(t *testing.T) {
	source := rand.NewChaCha8([32]byte{7})
	random := rand.New(source)
	var stream []byte
	payloads := make([][]byte, 200)
	for i := range payloads {
		payloads[i] = make([]byte, random.IntN(1<<random.IntN(12)))
		_, _ = source.Read(payloads[i])
		stream = AppendFrame(stream, Kind(i), payloads[i])
	}
	reader := NewReader(iotest.HalfReader(bytes.NewReader(append(stream, 'T', 1, 0, 0, 0))))
	for i, want := range payloads {
		if kind, got, err := reader.Next(); err != nil || kind != Kind(i) || !bytes.Equal(got, want) {
			t.Fatalf("frame %d is %c %x, %v", i, kind, got, err)
		}
	}
	if _, _, err := reader.Next(); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a cut frame gives %v", err)
	}
	if _, _, err := NewReader(strings.NewReader("T\x01\x00\x10\x00")).Next(); !errors.Is(err, ErrMalformed) {
		t.Errorf("a frame beyond the limit gives %v", err)
	}
}

func FuzzDecoder(f *testing.F) {
	var all []byte
	for _, frame := range []string{"Ttext", "Sheading\x002\x00Title", "Fdir/a", "Ddata", "Aa.zip", "Npage 1", "V{}", "W\xff", "Ititle\x00T", "P1\x00-2", "Ecode"} {
		all = AppendFrame(all, Kind(frame[0]), []byte(frame[1:]))
	}
	f.Add(all)
	for _, name := range []string{"../x", "/etc/x", "a/../../x", `a\b`, "a\x00b", "", ".", "a//b"} {
		f.Add(AppendFrame(nil, File, []byte(name)))
	}
	f.Add(bytes.Repeat(AppendFrame(nil, File, []byte("a")), 3))
	f.Add(bytes.Repeat(AppendFrame(nil, Text, make([]byte, 100)), 5))
	f.Fuzz(func(t *testing.T, stream []byte) {
		decoder := Decoder{MaxBytes: 300, MaxFiles: 2}
		for reader := NewReader(bytes.NewReader(stream)); ; {
			kind, payload, err := reader.Next()
			if err != nil || decoder.Add(kind, payload) != nil {
				break
			}
		}
		reply := decoder.Reply
		size, files, offset := len(reply.Text)+len(reply.Value), 0, 0
		for _, part := range reply.Parts {
			if size += len(part.Data); part.Offset < offset || part.Offset > len(reply.Text) || !utf8.ValidString(part.Name) {
				t.Fatalf("%+v", part)
			}
			if offset = part.Offset; part.Kind != File {
				continue
			}
			if files++; !filepath.IsLocal(part.Name) || path.Clean(part.Name) != part.Name || part.Name == "." || strings.ContainsAny(part.Name, "\\\x00\n") {
				t.Fatalf("a file is named %q", part.Name)
			}
		}
		if size > 300 || files > 2 || !utf8.ValidString(strings.Join(reply.Warnings, "")) {
			t.Fatalf("%d bytes, %d files, warnings %q", size, files, reply.Warnings)
		}
	})
}
