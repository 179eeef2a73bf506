package inflate

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
)

func deflate(data []byte, level int) []byte {
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, level)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

// sample mixes repeats at every distance with bytes skewed enough to need long codes.
func sample(random *rand.Rand, size int) []byte {
	var data []byte
	for len(data) < size {
		if len(data) > 0 && random.IntN(4) == 0 {
			distance := 1 + random.IntN(min(len(data), 1<<random.IntN(16)))
			for range random.IntN(1 << random.IntN(10)) {
				data = append(data, data[len(data)-distance])
			}
		}
		data = append(data, byte(random.ExpFloat64()*12))
	}
	return data
}

func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 120 {
		data := sample(random, random.IntN(1<<(i%21)))
		packed := append(deflate(data, []int{0, 1, 6, 9, flate.HuffmanOnly}[i%5]), "trailer"...)
		source := bytes.NewReader(packed)
		var r Reader
		r.Reset(source, int64(random.IntN(2*len(data)+1)))
		got, err := io.ReadAll(&r)
		if err != nil || !bytes.Equal(got, data) {
			t.Fatalf("case %d: %d of %d bytes, %v", i, len(got), len(data), err)
		}
		if rest, _ := io.ReadAll(source); string(r.Unread())+string(rest) != "trailer" {
			t.Fatalf("case %d: %q and %q follow the stream", i, r.Unread(), rest)
		}
	}
}

func TestEveryTruncationFails(t *testing.T) {
	data := sample(rand.New(rand.NewPCG(3, 4)), 3000)
	var r Reader
	for _, level := range []int{0, 6} {
		packed := deflate(data, level)
		for size := range len(packed) {
			r.Reset(bytes.NewReader(packed[:size]), 0)
			if got, err := io.ReadAll(&r); !errors.Is(err, io.ErrUnexpectedEOF) || !bytes.HasPrefix(data, got) {
				t.Fatalf("level %d cut at %d: %v", level, size, err)
			}
		}
	}
}

func FuzzAgreesWithStandardLibrary(f *testing.F) {
	f.Add(deflate(sample(rand.New(rand.NewPCG(5, 6)), 5000), 9))
	f.Add(deflate([]byte("aaaaaaaaaaab"), 6))
	f.Fuzz(func(t *testing.T, packed []byte) {
		var r Reader
		r.Reset(bytes.NewReader(packed), 1)
		got, err := io.ReadAll(&r)
		want, wantErr := io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
		if wantErr == nil && (err != nil || !bytes.Equal(got, want)) {
			t.Fatalf("got %d bytes and %v, want %d bytes", len(got), err, len(want))
		}
	})
}
