package layout

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A hyphen at a line's end either breaks a word or belongs to it. The document's own words tell
// which more often than any dictionary of one language would.

// vocabulary is a Bloom filter of a document's words, and of its pairs of words joined by a hyphen.
type vocabulary []uint64

const hashStart, hashPrime = 2166136261, 16777619

func hashOf(word string) uint32 {
	hash := uint32(hashStart)
	for i := range len(word) {
		hash = (hash ^ uint32(word[i]|0x20)) * hashPrime
	}
	return hash
}

func (v vocabulary) slot(hash uint32) (*uint64, uint64) {
	return &v[int(hash>>8)&(len(v)-1)], 1<<(hash&63) | 1<<(hash*hashPrime>>26)
}

func (v vocabulary) has(word string) bool {
	slot, bits := v.slot(hashOf(word))
	return *slot&bits == bits
}

// inWord takes the bytes of most other scripts for letters, but not those of general punctuation.
func inWord(c byte) bool { return (c|0x20)-'a' < 26 || c >= 0x80 && c != 0xE2 && c != linkByte }

// learn adds the words of a text, less the halves of those that a line's end cuts.
func (v vocabulary) learn(text Text) {
	var previous uint32
	for i := 0; i < len(text); i++ {
		if c := text[i]; !inWord(c) {
			switch c {
			case 0xE2:
				i += 2
			case linkByte:
				i += 3
			}
			continue
		}
		from := i
		word, pair := uint32(hashStart), (previous^'-')*hashPrime
		for ; i < len(text) && inWord(text[i]); i++ {
			c := uint32(text[i] | 0x20)
			word, pair = (word^c)*hashPrime, (pair^c)*hashPrime
		}
		if (from == 0 || text[from-1] != breakHyphen) && (i == len(text) || text[i] != breakHyphen) {
			slot, bits := v.slot(word)
			*slot |= bits
		}
		if from > 0 && text[from-1] == '-' {
			slot, bits := v.slot(pair)
			*slot |= bits
		}
		previous = word
		i--
	}
}

// halves returns the letters on either side of the hyphen at i, and whether more hyphens join them to others.
func halves(text string, i int) (left, right string, chained bool) {
	const longest = 60
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	left, right = text[max(i-longest, 0):i], text[i+1:min(i+longest, len(text))]
	if j := strings.LastIndexFunc(left, notLetter); j >= 0 {
		_, size := utf8.DecodeRuneInString(left[j:])
		left, chained = left[j+size:], left[j] == '-'
	}
	if j := strings.IndexFunc(right, notLetter); j >= 0 {
		right, chained = right[:j], chained || right[j] == '-'
	}
	return left, right, chained
}

func resolveHyphens(pages, all []*Page) {
	var broken []*Text
	size := 0
	for _, p := range pages {
		for i := range p.Blocks {
			for text := range p.Blocks[i].texts {
				if size += len(*text); strings.IndexByte(string(*text), breakHyphen) >= 0 {
					broken = append(broken, text)
				}
			}
		}
	}
	if broken == nil {
		return
	}
	slots := 1 << 11
	for slots < size/8 && slots < 1<<18 {
		slots *= 2
	}
	words := make(vocabulary, slots)
	for _, p := range all {
		for i := range p.Blocks {
			for text := range p.Blocks[i].texts {
				words.learn(*text)
			}
		}
	}
	// Many documents break lines only at hyphens that are there anyway.
	breaks := 0
	for _, text := range broken {
		for i := range len(*text) {
			if (*text)[i] == breakHyphen {
				if left, right, _ := halves(string(*text), i); words.has(left + "-" + right) {
					breaks--
				} else if words.has(left+right) || !words.has(left) && !words.has(right) {
					breaks++
				}
			}
		}
	}
	for _, text := range broken {
		resolved := make([]byte, 0, len(*text))
		for i := range len(*text) {
			if c := (*text)[i]; c != breakHyphen {
				resolved = append(resolved, c)
			} else {
				resolved = append(resolved, words.joint(string(*text), i, breaks > 0)...)
			}
		}
		*text = Text(resolved)
	}
}

// joint returns what stands for the line-end hyphen at i.
func (v vocabulary) joint(text string, i int, hyphenates bool) string {
	left, right, chained := halves(text, i)
	first, _ := utf8.DecodeRuneInString(right)
	last, _ := utf8.DecodeLastRuneInString(left)
	switch {
	case v.has(left + "-" + right):
		return "-"
	case v.has(left + right):
		return ""
	case right == "and" || right == "or" || right == "und" || right == "oder":
		if v.has(left) || len(right) > 2 && len(left) > 4 {
			return "- " // As in "short- and long-term".
		}
	case unicode.IsUpper(first) != unicode.IsUpper(last), len(left) < 2, len(right) < 2:
		return "-"
	case chained && (v.has(left) || v.has(right)):
		return "-"
	case len(left) >= 4 && len(right) >= 4 && v.has(left) && v.has(right):
		return "-"
	case !hyphenates && len(left) >= 3 && len(right) >= 4 && v.has(right):
		return "-"
	}
	switch strings.ToLower(left) {
	case "self", "well", "non", "cross", "high", "low", "long", "third", "twenty":
		if len(right) > 3 {
			return "-"
		}
	}
	return ""
}
