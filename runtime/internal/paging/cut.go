// Package paging splits a long text into replies, and keeps it so that a later page costs no work.
package paging

import (
	"strings"
	"unicode/utf8"
)

// Clients stop at 25,000 tokens, and some show the text of a reply twice: as content and as structured
// content. DefaultTokens is the estimated size of a page, and MostTokens of one that was asked to be larger.
const (
	DefaultTokens = 9000
	MostTokens    = 20_000
)

// Room is the space for a text, in estimated tokens and in the bytes of a JSON string. A zero sets no bound.
type Room struct{ Tokens, Bytes int }

// Share returns a fraction of the room.
func (r Room) Share(parts, of int) Room { return Room{r.Tokens * parts / of, r.Bytes * parts / of} }

// meter adds up a text, byte by byte.
type meter struct {
	Room
	tenths, bytes int
}

func (m *meter) fits(c byte) bool {
	switch m.tenths += cost(c); {
	case c >= ' ' && c != '"' && c != '\\':
		m.bytes++
	case c >= ' ' || c == '\n' || c == '\t' || c == '\r':
		m.bytes += len(`\n`)
	default:
		m.bytes += len(`\u0000`)
	}
	return (m.Tokens == 0 || m.tenths <= 10*m.Tokens) && (m.Bytes == 0 || m.bytes <= m.Bytes)
}

// cost overestimates a byte's share of a token, in tenths. A page of prose is then about 28,000
// characters, and one of figures or Chinese a good deal fewer.
func cost(c byte) int {
	switch {
	case c >= utf8.RuneSelf:
		return 6
	case c == ' ' || 'a' <= c && c <= 'z':
		return 3
	case 'A' <= c && c <= 'Z':
		return 6
	}
	return 10
}

// Head returns the length of the longest start of text that fits.
func Head(text string, room Room) int {
	used := meter{Room: room}
	for i := range len(text) {
		if !used.fits(text[i]) {
			return runeStart(text, i)
		}
	}
	return len(text)
}

// Tail returns where the longest end of text begins that fits.
func Tail(text string, room Room) int {
	used := meter{Room: room}
	for i := len(text) - 1; i >= 0; i-- {
		if !used.fits(text[i]) {
			for i++; i < len(text) && !utf8.RuneStart(text[i]); i++ {
			}
			return i
		}
	}
	return 0
}

func runeStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// Cut returns the length of text's first page. It fits the room, and has at most maxChars characters
// unless that is 0. A page ends with a line where one ends in its second half. text is valid UTF-8.
func Cut(text string, room Room, maxChars int) int {
	end := Head(text, room)
	if maxChars > 0 {
		for at := range text[:end] {
			if maxChars--; maxChars < 0 {
				end = at
				break
			}
		}
	}
	if line := strings.LastIndexByte(text[:end], '\n'); end < len(text) && line >= end/2 {
		return line + 1
	}
	return end
}
