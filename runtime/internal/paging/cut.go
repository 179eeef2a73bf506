// Package paging splits a long text into replies, and keeps it so that a later page costs no work.
package paging

import (
	"strings"
	"unicode/utf8"
)

// DefaultTokens is the estimated size of a page. A reply holds its text twice, as content and as
// structured content, and clients stop at 25,000 tokens.
const DefaultTokens = 9000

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

// Head returns the length of the longest start of text that is estimated at no more than tokens.
func Head(text string, tokens int) int {
	left := 10 * tokens
	for i := range len(text) {
		if left -= cost(text[i]); left < 0 {
			return runeStart(text, i)
		}
	}
	return len(text)
}

// Tail returns where the longest end of text begins that is estimated at no more than tokens.
func Tail(text string, tokens int) int {
	left := 10 * tokens
	for i := len(text) - 1; i >= 0; i-- {
		if left -= cost(text[i]); left < 0 {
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

// Cut returns the length of text's first page: at most maxChars characters, or about DefaultTokens
// when that is 0. A page ends with a line where one ends in its second half. text is valid UTF-8.
func Cut(text string, maxChars int) int {
	end := len(text)
	if maxChars <= 0 {
		end = Head(text, DefaultTokens)
	} else {
		for at := range text {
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
