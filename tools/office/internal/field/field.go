// Package field reads the instructions of Word's fields, which DOCX and RTF spell alike.
package field

import "strings"

// maxInstruction bounds what is read of an instruction, and so a link that many runs repeat.
const maxInstruction = 4096

// Parse returns the address that a HYPERLINK field leads to, unless it stays within the document,
// and whether the field shows the content of another file.
func Parse(instruction []byte) (url string, linksFile bool) {
	name, rest := word(string(instruction[:min(len(instruction), maxInstruction)]))
	switch strings.ToUpper(name) {
	case "INCLUDEPICTURE", "INCLUDETEXT", "LINK", "DDE", "DDEAUTO":
		return "", true
	case "HYPERLINK":
		anchor := ""
		for rest != "" {
			var next string
			switch next, rest = word(rest); next {
			case `\l`:
				anchor, rest = word(rest)
			case `\o`, `\t`, `\*`:
				_, rest = word(rest)
			default:
				if url == "" && (len(next) != 2 || next[0] != '\\') {
					url = strings.ReplaceAll(next, `\\`, `\`)
				}
			}
		}
		if strings.HasPrefix(url, "#") {
			return "", false
		} else if url != "" && anchor != "" {
			url += "#" + anchor
		}
	}
	return url, false
}

func word(text string) (first, rest string) {
	text, end := strings.TrimSpace(text), " "
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		text, end = quoted, `"`
	}
	first, rest, _ = strings.Cut(text, end)
	return first, rest
}
