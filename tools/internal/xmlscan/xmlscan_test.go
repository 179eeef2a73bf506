package xmlscan

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf16"
)

// tiny claims a size that gives the scanner a small buffer, so that tokens straddle refills.
type tiny struct {
	io.Reader
	size int64
}

func (t tiny) Size() int64 { return t.size }

func trace(src io.Reader) (string, error) {
	var out strings.Builder
	s := New(src, "test")
	for {
		switch s.Next() {
		case Start:
			fmt.Fprintf(&out, "(%s|%s", s.Space(), s.Name())
			for i := range s.NumAttrs() {
				_, name, value := s.AttrAt(i)
				fmt.Fprintf(&out, " %s=%s", name, value)
			}
			out.WriteByte(':')
		case End:
			fmt.Fprintf(&out, ":%s)", s.Name())
		case Text:
			out.Write(s.Text())
		case EOF:
			return out.String(), s.Err()
		}
	}
}

const sample = "\ufeff<?xml version='1.0'?>\n<!DOCTYPE r [<!-- it's --><!ENTITY co \"A&amp;B>\"><!ENTITY ext SYSTEM 'secret'>]>" +
	`<r xmlns="one" xmlns:w='two'><w:p2 w:val = "a>b &quot;c&quot;" é='' >x &lt; &#x1F600;&#233; &co; &ext; & y` + "\r\n" +
	`</w:p2 ><!-- <no> --><e xmlns="three"/><averylongelementname><![CDATA[<&amp;>]]>😀</averylongelementname></r>` + "\n"

const sampleTrace = `(one|r:(two|p2 val=a>b "c" é=:x < 😀é A&B> &ext; & y` + "\n" +
	`:p2)(three|e::e)(one|averylongelementname:<&amp;>😀:averylongelementname):r)`

func TestTokensAtEveryBufferBoundary(t *testing.T) {
	for size := range int64(len(sample) + 2) {
		if got, err := trace(tiny{strings.NewReader(sample), size}); err != nil || got != sampleTrace {
			t.Fatalf("buffer of %d: %q, %v", size, got, err)
		}
	}
}

func TestUTF16(t *testing.T) {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, text := range []string{sample, sample[3:]} {
			data, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
			if got, err := trace(tiny{bytes.NewReader(data), 70}); err != nil || got != sampleTrace {
				t.Errorf("%v: %q, %v", order, got, err)
			}
		}
	}
}

func TestEveryTruncationFails(t *testing.T) {
	for size := range len(sample) - 1 {
		if _, err := trace(strings.NewReader(sample[:size])); err == nil {
			t.Fatalf("no error for %q", sample[:size])
		}
	}
}

func TestNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"<a></b>": "does not match", "<a b></a>": "broken", "</a>": "no start", "words": "no element",
		strings.Repeat("<a>", MaxDepth+1):                "1000 levels of nesting",
		"<a" + strings.Repeat(" b=''", MaxAttrs+1) + ">": "4096 attributes",
	} {
		if _, err := trace(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestEntitiesAreBounded(t *testing.T) {
	text := `<!DOCTYPE a [<!ENTITY e0 "laugh">`
	for i := range 7 {
		text += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 50))
	}
	s := New(strings.NewReader(text+"]><a>&e7;</a>"), "test")
	s.Root()
	if got := s.AppendText(nil); len(got) > MaxExpansion || !bytes.HasPrefix(got, []byte("laugh")) || !s.Unexpanded() {
		t.Errorf("%d bytes, unexpanded %v", len(got), s.Unexpanded())
	}
}

func TestWalking(t *testing.T) {
	s := New(strings.NewReader(`<r xmlns:q="x/rels"><a id="-7" q:id="r1"><b/></a><c>t<d>u</d></c><e/></r>`), "test")
	s.Root()
	var got []string
	for depth := s.Depth(); s.Child(depth); {
		got = append(got, fmt.Sprintf("%s %d %s", s.Name(), s.Int("id", 1), s.AttrIn("/rels", "id")))
		if s.Is("c") {
			got = append(got, string(s.AppendText(nil)))
		}
	}
	if joined := strings.Join(got, ","); joined != "a -7 r1,c 1 ,tu,e 1 " {
		t.Error(joined)
	}
}

func TestCaptureAcrossRefills(t *testing.T) {
	element := `<q:a k="v">` + strings.Repeat("<b>text</b>", 40) + `</q:a>`
	s := New(tiny{strings.NewReader(`<r xmlns:q="space">` + element + `<c/></r>`), 0}, "test")
	s.Root()
	s.Child(1)
	captured, space := s.Capture(), ""
	s.Replay(captured, func(inner *Scanner) { space = string(inner.Space()) })
	if string(captured) != element || space != "space" || !s.Child(1) || string(s.Capture()) != "<c/>" {
		t.Errorf("%q in %q, %v", captured, space, s.Err())
	}
}

func FuzzBufferSizeDoesNotMatter(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, wholeErr := trace(bytes.NewReader(data))
		pieces, piecesErr := trace(tiny{bytes.NewReader(data), 0})
		if whole != pieces || (wholeErr == nil) != (piecesErr == nil) {
			t.Fatalf("%q, %v at once; %q, %v in pieces", whole, wholeErr, pieces, piecesErr)
		}
	})
}
