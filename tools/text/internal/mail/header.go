package mail

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/tools/internal/charset"
)

// field is one header, unfolded and otherwise as written. Its name is in lower case.
type field struct{ name, value string }

type header []field

func (h header) get(name string) string {
	for _, f := range h {
		if f.name == name {
			return f.value
		}
	}
	return ""
}

// cutLine returns the first line, whatever ends it, and the rest.
func cutLine(text []byte) (line, rest []byte) {
	for i, c := range text {
		if c == '\r' && i+1 < len(text) && text[i+1] == '\n' {
			return text[:i], text[i+2:]
		} else if c == '\n' || c == '\r' {
			return text[:i], text[i+1:]
		}
	}
	return text, nil
}

// cutHeader splits an entity at the blank line, or else at the first line that cannot be a header's.
func cutHeader(entity []byte) (h header, body []byte) {
	for len(entity) > 0 {
		line, rest := cutLine(entity)
		name, value, found := bytes.Cut(line, []byte(":"))
		if name = bytes.TrimRight(name, " "); len(bytes.TrimSpace(line)) == 0 {
			return h, rest
		} else if !found || len(name) == 0 || bytes.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
			// Mailers break long values without indenting. A true body has no header after it.
			if next, _ := cutLine(rest); len(h) == 0 || !knownField(next) {
				return h, entity
			}
			entity = rest
			continue
		}
		value = value[:len(value):len(value)]
		for len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t') {
			line, rest = cutLine(rest)
			value = append(value, line...)
		}
		h, entity = append(h, field{strings.ToLower(string(name)), string(bytes.TrimSpace(value))}), rest
	}
	return h, nil
}

var transportFields = strings.Fields("received return-path message-id mime-version delivered-to content-type content-transfer-encoding dkim-signature")

func knownField(line []byte) bool {
	name, _, found := bytes.Cut(line[:min(len(line), 32)], []byte(":"))
	lower := strings.ToLower(string(name))
	return found && (slices.Contains(transportFields, lower) || slices.ContainsFunc(shownFields, func(shown string) bool { return strings.EqualFold(shown, lower) }))
}

// decodeWords returns a header's value as UTF-8, with RFC 2047's encoded words resolved. Bare bytes
// beyond ASCII are tried as fallback, which may be nil.
func decodeWords(value string, fallback *charset.Charset) string {
	var text, pending []byte
	var encoding *charset.Charset
	// Neighbouring words are decoded together, since mailers split characters between them.
	flush := func(next *charset.Charset) {
		if len(pending) > 0 {
			text = charset.Resolve(encoding, pending).Append(text, pending)
		}
		pending, encoding = pending[:0], next
	}
	encoding = fallback
	for afterWord := false; value != ""; {
		before, rest, found := strings.Cut(value, "=?")
		label, rest, _ := strings.Cut(rest, "?")
		end := -1
		if len(rest) >= 4 && rest[1] == '?' && len(label) < 40 {
			end = strings.Index(rest[2:], "?=")
		}
		if found && end < 0 {
			before = value[:len(before)+2]
		}
		if before != "" && (!afterWord || end < 0 || strings.TrimSpace(before) != "") {
			if afterWord {
				flush(fallback)
			}
			pending, afterWord = append(pending, before...), false
		}
		if end < 0 {
			value = value[len(before):]
			continue
		}
		label, _, _ = strings.Cut(label, "*")
		if named := charset.Named(label); !afterWord || named != encoding || named == charset.CodePage(50220) {
			flush(named)
		}
		if data := rest[2 : 2+end]; rest[0]|0x20 == 'b' {
			pending = append(pending, decodeBase64([]byte(data))...)
		} else {
			pending = append(pending, decodeQuoted([]byte(strings.ReplaceAll(data, "_", "=20")))...)
		}
		value, afterWord = rest[end+4:], true
	}
	flush(nil)
	return string(text)
}

// parameters holds a header's parameters, by their names in lower case.
type parameters map[string]string

// cutParameters splits a value such as `text/plain; charset="utf-8"`, however sloppily it is written.
func cutParameters(value string) (kind string, all parameters) {
	end := strings.IndexAny(value+";", "; \t(")
	kind, value, all = strings.ToLower(value[:end]), value[end:], parameters{}
	for {
		name, rest, found := strings.Cut(value, "=")
		if !found {
			return kind, all
		}
		name = strings.TrimSpace(name)
		name, rest = strings.ToLower(name[strings.LastIndexAny(name, "; \t")+1:]), strings.TrimLeft(rest, " \t")
		var text []byte
		if strings.HasPrefix(rest, `"`) {
			i := 1
			for ; i < len(rest) && rest[i] != '"'; i++ {
				if rest[i] == '\\' && i+1 < len(rest) && (rest[i+1] == '"' || rest[i+1] == '\\') {
					i++
				}
				text = append(text, rest[i])
			}
			value = rest[min(i+1, len(rest)):]
		} else {
			rest, value, _ = strings.Cut(rest, ";")
			text = []byte(strings.TrimSpace(rest))
		}
		if _, repeated := all[name]; !repeated {
			all[name] = string(text)
		}
	}
}

// text returns a parameter as UTF-8, from RFC 2231's pieces and encodings if it has them.
func (p parameters) text(name string) string {
	var data []byte
	var encoding *charset.Charset
	for i := 0; ; i++ {
		key := name + "*" + strconv.Itoa(i)
		piece, encoded := p[key+"*"]
		if i == 0 && !encoded {
			piece, encoded = p[name+"*"]
		}
		if !encoded {
			piece, found := p[key]
			if data = append(data, piece...); !found {
				break
			}
			continue
		}
		if parts := strings.SplitN(piece, "'", 3); i == 0 && len(parts) == 3 {
			encoding, piece = charset.Named(parts[0]), parts[2]
		}
		data = append(data, decodeQuoted([]byte(strings.ReplaceAll(strings.ReplaceAll(piece, "=", "=3D"), "%", "=")))...)
	}
	if len(data) == 0 {
		return decodeWords(p[name], nil)
	}
	return decodeWords(string(data), encoding)
}
