package layout_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/tools/pdf/internal/layout"
	"github.com/cordon/cordon/tools/pdf/internal/page"
)

var words = []string{"quay", "Pilot board:", "1.", "•", "12,5", "long words that fill a line of prose", "north-", "שלום", "港口", "(a)", "$", "End."}

// drawn makes a page of any bytes. Each four are a word or a rule, and its place.
func drawn(data []byte) *page.Page {
	p := &page.Page{Width: 612, Height: 792}
	for step := range slices.Chunk(data[:min(len(data), 1600)&^3], 4) {
		x, y, size := 2.4*float32(step[0]), 3*float32(step[1]), float32(6+step[3]&7*2)
		switch step[2] >> 6 {
		case 2:
			p.Rules = append(p.Rules, page.Box{X0: x, Y0: y, X1: x + 2.4*float32(step[3]), Y1: y})
			continue
		case 3:
			p.Rules = append(p.Rules, page.Box{X0: x, Y0: y, X1: x, Y1: y + 3*float32(step[3])})
			continue
		}
		p.Runs = append(p.Runs, page.Run{
			Size: size, Bold: step[3]&8 != 0, Mono: step[3]&16 != 0, Direction: page.Direction(max(int(step[3]>>5)-3, 0)),
		})
		for _, r := range words[int(step[2])%len(words)] {
			box := page.Box{X0: x, Y0: y - 0.8*size, X1: x + size/2, Y1: y + 0.2*size}
			p.Glyphs, x = append(p.Glyphs, page.Glyph{Rune: r, Run: int32(len(p.Runs) - 1), X: x, Y: y, Box: box}), box.X1
		}
	}
	return p
}

// FuzzLayoutKeepsEveryLetter counts one letter, which no label, page number or hyphen can hold.
func FuzzLayoutKeepsEveryLetter(f *testing.F) {
	f.Add([]byte("\x10\x40\x05\x02\x10\x44\x00\x02\x90\x40\x05\x02\x90\x44\x00\x02\x10\x48\x06\x02\x10\x4C\x00\x02"))
	f.Add([]byte("\x10\x40\x80\x60\x10\x48\x80\x60\x10\x50\x80\x60\x10\x40\xC0\x10\x40\x40\xC0\x10\x70\x40\xC0\x10" +
		"\x12\x46\x00\x02\x42\x46\x04\x02\x12\x4E\x00\x02\x42\x4E\x07\x02"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, want := drawn(data), 0
		for _, g := range p.Glyphs {
			if g.Rune == 'q' {
				want++
			}
		}
		out := new(layout.Engine).Page(1, p)
		// Finish leaves out what repeats in a margin, and says so.
		dropped, got := layout.Finish([]*layout.Page{out}, nil, nil), 0
		for _, b := range out.Blocks {
			got += strings.Count(b.Label+b.Text.String(), "q")
			for _, cell := range slices.Concat(b.Rows...) {
				got += strings.Count(cell.Text.String(), "q")
			}
		}
		if got > want || got < want && dropped == 0 {
			t.Errorf("the page has the letter %d times, and its blocks %d", want, got)
		}
	})
}
