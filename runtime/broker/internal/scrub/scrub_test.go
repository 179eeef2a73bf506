package scrub

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"html"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

const secret = "tok/en+With=Odd&<chars>_0123456789"

func TestEncodings(t *testing.T) {
	quoted, _ := json.Marshal(secret)
	wide := strings.Join(strings.Split(secret, ""), "\x00")
	for name, text := range map[string]string{
		"raw": secret, "query": url.QueryEscape(secret), "path": url.PathEscape(secret), "html": html.EscapeString(secret),
		"json": strings.Trim(string(quoted), `"`), "php json": strings.ReplaceAll(secret, "/", `\/`),
		"hex": hex.EncodeToString([]byte(secret)), "upper": strings.ToUpper(secret), "utf-16": wide,
		"lower-case escapes": "tok%2fen%2bWith%3dOdd%26%3cchars%3e_0123456789",
	} {
		if got, want := New(secret).String("( "+text+" )"), "( "+strings.Repeat("*", len(text))+" )"; got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestBase64AtEveryOffset(t *testing.T) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for before := range 7 {
			text := encoding.EncodeToString([]byte(strings.Repeat("u", before) + secret + " and more"))
			if hidden := strings.Count(New(secret).String(text), "*"); hidden < len(secret)*4/3-1 {
				t.Errorf("after %d bytes, only %d characters are hidden", before, hidden)
			}
		}
	}
}

type pieces [][]byte

func (p *pieces) Read(into []byte) (int, error) {
	if len(*p) == 0 {
		return 0, io.EOF
	}
	n := copy(into, (*p)[0])
	if (*p)[0] = (*p)[0][n:]; len((*p)[0]) == 0 {
		*p = (*p)[1:]
	}
	return n, nil
}

func TestAStreamIsScrubbedLikeTheWhole(t *testing.T) {
	set := New("abababab").Union(New("babXYZ0123"))
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.SampledFrom([]string{"ab", "abababab", "babXYZ0123", "XYZ0123", "\n", "6162616261626162", "....."}), 0, 60)
		whole := []byte(strings.Join(words.Draw(t, "words"), ""))
		var source pieces
		for rest := bytes.Clone(whole); len(rest) > 0; {
			n := rapid.IntRange(1, min(30, len(rest))).Draw(t, "piece")
			source, rest = append(source, rest[:n]), rest[n:]
		}
		got, err := io.ReadAll(set.Reader(&source, rapid.Int64Range(0, 40).Draw(t, "hint")))
		if set.Bytes(whole); err != nil || !bytes.Equal(got, whole) {
			t.Fatalf("got %q, %v; want %q", got, err, whole)
		}
	})
}

func TestSamplingMissesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching("[a-z/+]{8,90}").Draw(t, "secret")
		set := New(secret)
		form := string(rapid.SampledFrom(set.forms).Draw(t, "form"))
		before, after := strings.Repeat(" ", rapid.IntRange(0, 200).Draw(t, "before")), strings.Repeat(" ", rapid.IntRange(0, 5).Draw(t, "after"))
		if got := set.String(before + form + after); got != before+strings.Repeat("*", len(form))+after {
			t.Fatalf("got %q", got)
		}
	})
}

func TestABrokenStreamKeepsItsTail(t *testing.T) {
	broken := errors.New("reset")
	got, err := io.ReadAll(New(secret).Reader(io.MultiReader(strings.NewReader("line\n"+secret[:20]), iotest.ErrReader(broken)), 0))
	if string(got) != "line\n" || !errors.Is(err, broken) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWhatIsHeldBackTellsNothingOfTheSecret(t *testing.T) {
	released := func(guess string) int {
		n, _ := New(secret).Reader(&pieces{[]byte(strings.Repeat(".", 500) + guess), []byte("later")}, 0).Read(make([]byte, 1000))
		return n
	}
	if right, wrong := released("tok/e"), released("tok/x"); right != wrong {
		t.Errorf("a right guess releases %d bytes, and a wrong one %d", right, wrong)
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte("a"+secret+"\n"+secret), uint8(3))
	set := New(secret)
	f.Fuzz(func(t *testing.T, data []byte, hint uint8) {
		got, err := io.ReadAll(set.Reader(iotest.HalfReader(bytes.NewReader(data)), int64(hint)))
		if err != nil || string(got) != set.String(string(data)) || bytes.Contains(got, []byte(secret)) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
