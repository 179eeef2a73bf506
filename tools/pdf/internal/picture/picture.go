// Package picture packs a rendered page into a small PNG file for OCR.
package picture

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// Encoder keeps its buffers from one page to the next.
type Encoder struct {
	rows       []byte
	compressed bytes.Buffer
	deflate    *zlib.Writer
}

// Encode returns a bitmap as a PNG file of 16 greys, or of black and white if that would be longer
// than budget. It returns nil for a blank page.
func (e *Encoder) Encode(b *page.Bitmap, dotsPerInch float32, budget int) []byte {
	threshold, paper, blank := levels(b.Pixels)
	if blank {
		return nil
	}
	// Whitening the paper removes the scanner's noise, which is most of what would not compress.
	var grey, mono [256]byte
	for level := range grey {
		grey[level] = byte(min(level*16/(paper+1), 15))
		if level > threshold {
			mono[level] = 1
		}
	}
	if file := e.png(b, 4, &grey, dotsPerInch); len(file) <= budget {
		return file
	}
	return e.png(b, 1, &mono, dotsPerInch)
}

// levels splits the pixels into dark and light by Otsu's method. paper is the level from which on a
// pixel counts as white.
func levels(pixels []byte) (threshold, paper int, blank bool) {
	const stride, leastContrast, leastInk = 3, 24, 12
	var counts [256]int
	for i := 0; i < len(pixels); i += stride {
		counts[pixels[i]]++
	}
	var all, sum, dark, darkSum, best, contrast float64
	for level, count := range &counts {
		all, sum = all+float64(count), sum+float64(level*count)
	}
	ink := 0.0
	for level, count := range counts[:255] {
		if dark, darkSum = dark+float64(count), darkSum+float64(level*count); dark == 0 || dark == all {
			continue
		}
		light := (sum - darkSum) / (all - dark)
		apart := light - darkSum/dark
		if spread := dark * (all - dark) * apart * apart; spread > best {
			best, threshold, contrast, ink, paper = spread, level, apart, min(dark, all-dark), int(light)
		}
	}
	if contrast >= leastContrast {
		return threshold, paper - (paper-threshold)/6, ink < leastInk
	}
	// The split may have fallen within the paper's grain, and missed a few words.
	threshold, ink = max(threshold-3*leastContrast, 0), 0
	for _, count := range counts[:threshold] {
		ink += float64(count)
	}
	return threshold, max(paper-leastContrast, 1), ink < leastInk
}

// png packs the pixels, through a table, at the given bits each.
func (e *Encoder) png(b *page.Bitmap, bits int, table *[256]byte, dotsPerInch float32) []byte {
	perByte := 8 / bits
	stride := 1 + (b.Width+perByte-1)/perByte // Each row starts with its filter, which is none.
	e.rows = append(e.rows[:0], make([]byte, stride*b.Height)...)
	for y := range b.Height {
		from, to := b.Pixels[y*b.Width:(y+1)*b.Width], e.rows[y*stride+1:(y+1)*stride]
		packed, held, n := byte(0), 0, 0
		for _, level := range from {
			packed = packed<<(bits&7) | table[level]
			if held++; held == perByte {
				to[n], held, n = packed, 0, n+1
			}
		}
		if held > 0 {
			to[n] = packed << (bits * (perByte - held))
		}
	}
	e.compressed.Reset()
	if e.deflate == nil {
		e.deflate, _ = zlib.NewWriterLevel(&e.compressed, zlib.BestSpeed) // The level is valid.
	} else {
		e.deflate.Reset(&e.compressed)
	}
	_, _ = e.deflate.Write(e.rows) // A bytes.Buffer does not fail.
	_ = e.deflate.Close()

	pair := func(a, b int, rest ...byte) []byte {
		return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(a)), uint32(b)), rest...)
	}
	perMetre := int(dotsPerInch/0.0254 + 0.5)
	file := append(make([]byte, 0, e.compressed.Len()+100), "\x89PNG\r\n\x1a\n"...)
	file = appendChunk(file, "IHDR", pair(b.Width, b.Height, byte(bits), 0, 0, 0, 0))
	file = appendChunk(file, "pHYs", pair(perMetre, perMetre, 1))
	file = appendChunk(file, "IDAT", e.compressed.Bytes())
	return appendChunk(file, "IEND", nil)
}

func appendChunk(file []byte, kind string, data []byte) []byte {
	file = binary.BigEndian.AppendUint32(file, uint32(len(data)))
	start := len(file)
	file = append(append(file, kind...), data...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[start:]))
}
