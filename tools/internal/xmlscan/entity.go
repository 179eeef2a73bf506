package xmlscan

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

const (
	maxEntityName  = 64
	maxEntityDepth = 8
)

// Unexpanded reports whether an entity was left as written, because it is undeclared, external, or
// past MaxExpansion.
func (s *Scanner) Unexpanded() bool { return s.unexpanded }

// decode adds to s.decoded, so that several attributes of one element can be held at once.
func (s *Scanner) decode(raw []byte) []byte {
	start := len(s.decoded)
	if s.decoded = s.appendDecoded(s.decoded, raw, 0); len(s.decoded) == start {
		return raw[:0]
	}
	return s.decoded[start:]
}

func (s *Scanner) appendDecoded(dst, raw []byte, depth int) []byte {
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; c {
		case '\r':
			if i+1 == len(raw) || raw[i+1] != '\n' {
				dst = append(dst, '\n')
			}
		case '&':
			size := bytes.IndexByte(raw[i:min(i+maxEntityName, len(raw))], ';')
			if size > 1 {
				if grown, ok := s.appendEntity(dst, raw[i+1:i+size], depth); ok {
					dst, i = grown, i+size
					continue
				}
				s.unexpanded = true
			}
			dst = append(dst, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func (s *Scanner) appendEntity(dst, name []byte, depth int) ([]byte, bool) {
	switch string(name) {
	case "amp":
		return append(dst, '&'), true
	case "lt":
		return append(dst, '<'), true
	case "gt":
		return append(dst, '>'), true
	case "quot":
		return append(dst, '"'), true
	case "apos":
		return append(dst, '\''), true
	}
	if name[0] == '#' {
		digits, base := name[1:], 10
		if len(digits) > 0 && digits[0]|0x20 == 'x' {
			digits, base = digits[1:], 16
		}
		code, err := strconv.ParseUint(string(digits), base, 31)
		return utf8.AppendRune(dst, rune(code)), err == nil
	}
	value, ok := s.entities[string(name)]
	if !ok || depth == maxEntityDepth || s.expanded+len(value) >= MaxExpansion {
		return dst, false
	}
	s.expanded += len(value) + 1
	return s.appendDecoded(dst, []byte(value), depth+1), true
}

// scanDoctype skips a document type, and notes the entities whose text it spells out.
func (s *Scanner) scanDoctype(rest []byte) Kind {
	nesting := 0
	for i := 0; i < len(rest); i++ {
		closer := ""
		switch c := rest[i]; {
		case c == '"' || c == '\'':
			closer = string(c)
		case bytes.HasPrefix(rest[i:], []byte("<!--")):
			closer = "-->"
		case c == '<':
			nesting++
			if declaration, ok := bytes.CutPrefix(rest[i:], []byte("<!ENTITY")); ok {
				s.declare(declaration)
			}
		case c == '>':
			if nesting--; nesting == 0 {
				s.pos += i + 1
				return skipped
			}
		}
		if closer != "" {
			size := bytes.Index(rest[i+1:], []byte(closer))
			if size < 0 {
				break
			}
			i += size + len(closer)
		}
	}
	return short
}

func (s *Scanner) declare(declaration []byte) {
	quote := bytes.IndexAny(declaration[:min(len(declaration), 2*maxEntityName)], `"'`)
	if quote < 0 || len(s.entities) >= MaxAttrs {
		return
	}
	// Parameter and external entities have a second word before the quote.
	words := bytes.Fields(declaration[:quote])
	value, _, closed := bytes.Cut(declaration[quote+1:], declaration[quote:quote+1])
	if len(words) == 1 && closed {
		if s.entities == nil {
			s.entities = map[string]string{}
		}
		s.entities[string(words[0])] = string(value)
	}
}
