package xmlscan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// The searches below look at eight bytes at a time. ones*c repeats the byte c through a word.
const ones = 0x0101010101010101

func word(buf []byte, i int) uint64 { return binary.LittleEndian.Uint64(buf[i : i+8]) }

// zeros flags the first zero byte of w with its top bit. Flags after the first may be false.
func zeros(w uint64) uint64 { return (w - ones) &^ w & (ones * 0x80) }

// first returns the index of the first flagged byte, or 8.
func first(flags uint64) int { return bits.TrailingZeros64(flags) >> 3 }

// nonLetters flags every byte that could end a name: they all lack the bit that letters have.
func nonLetters(w uint64) uint64 { return ^w & (ones * 0x40) }

// endsName holds a bit for each byte below 64 that cannot be part of a name.
const endsName uint64 = 1<<(' '+1) - 1 | 1<<'/' | 1<<'>' | 1<<'=' | 1<<'<' | 1<<'"' | 1<<'\''

// Next moves to the next token.
func (s *Scanner) Next() Kind {
	if s.empty {
		s.empty = false
		s.open = s.open[:len(s.open)-1]
		return End
	}
	for {
		buf, i := s.buf, s.pos
		var kind Kind
		switch {
		case i >= s.end:
			kind = short
		case buf[i] != '<':
			kind = s.scanText()
		case buf[i+1] == '/':
			kind = s.scanEnd()
		case buf[i+1] == '!' || buf[i+1] == '?':
			kind = s.scanSpecial()
		default:
			kind = s.scanStart()
		}
		if kind < short {
			return kind
		}
		if kind == short {
			if s.drained {
				return s.finish()
			}
			s.fill()
		}
	}
}

func (s *Scanner) finish() Kind {
	if s.err == nil && (len(s.open) > 0 || s.pos < s.end) {
		return s.malformed("it is cut short")
	} else if s.err == nil && !s.rooted {
		return s.malformed("it has no element")
	}
	return EOF
}

func (s *Scanner) scanText() Kind {
	buf, i, escaped := s.buf, s.pos, false
	for {
		w := word(buf, i)
		n := first(zeros(w^ones*'<') | zeros(w^ones*'&') | zeros(w^ones*'\r'))
		if i += n; n < 8 {
			if buf[i] == '<' {
				break
			}
			i, escaped = i+1, true
		}
	}
	if i >= s.end && !s.drained {
		return short
	}
	s.text, s.escaped, s.pos, s.decoded = buf[s.pos:i], escaped, i, s.decoded[:0]
	if len(s.open) == 0 {
		return skipped
	}
	return Text
}

// scanStart reads the element's name and then each attribute's with the same loop.
func (s *Scanner) scanStart() Kind {
	buf, i, end := s.buf, s.pos+1, s.end
	attrs, named, declares := s.attrs[:0], false, false
	for {
		start, local := i, i
		for {
			n := first(nonLetters(word(buf, i)))
			if i += n; n < 8 {
				c := buf[i]
				if c < 64 && endsName>>(c&63)&1 != 0 {
					break
				}
				if i++; c == ':' {
					local = i
				}
			}
		}
		if i == start {
			return s.broken(i)
		}
		if !named {
			s.name, named = span{start, local, i}, true
		} else {
			nameEnd := i
			for buf[i] <= ' ' {
				i++
			}
			if buf[i] != '=' {
				return s.broken(i)
			}
			for i++; buf[i] <= ' '; {
				i++
			}
			quote := buf[i]
			if quote != '"' && quote != '\'' {
				return s.broken(i)
			}
			i++
			value, escaped := i, false
			for {
				w := word(buf, i)
				n := first(zeros(w^ones*uint64(quote)) | zeros(w^ones*'&'))
				if i += n; n < 8 {
					if buf[i] == quote {
						break
					}
					i, escaped = i+1, true
				}
			}
			if i >= end {
				return short
			}
			if len(attrs) == MaxAttrs {
				return s.beyond("attributes on one element", MaxAttrs)
			}
			attrs = append(attrs, attribute{span{start, local, nameEnd}, value, i, escaped})
			declares = declares || buf[start] == 'x'
			i++
		}
		for buf[i] <= ' ' {
			i++
		}
		if buf[i] == '>' {
			break
		}
		if buf[i] == '/' {
			if i++; buf[i] != '>' {
				return s.broken(i)
			}
			s.empty = true
			break
		}
	}
	if len(s.open) == MaxDepth {
		return s.beyond("levels of nesting", MaxDepth)
	}
	size := s.name.end - s.name.start
	s.open = append(s.open, element{nameHead(buf, s.name.start, size), s.name.local - s.name.start, size})
	s.attrs, s.pos, s.decoded, s.rooted = attrs, i+1, s.decoded[:0], true
	if last := len(s.bindings) - 1; declares || last >= 0 && s.bindings[last].depth >= len(s.open) {
		return s.bind()
	}
	return Start
}

func nameHead(buf []byte, i, size int) uint64 { return word(buf, i) << (uint(8-min(size, 8)) * 8 & 63) }

// broken handles an unexpected byte at i, which may only be the sentinel.
func (s *Scanner) broken(i int) Kind {
	if i >= s.end {
		return short
	}
	return s.malformed("a tag is broken")
}

func (s *Scanner) scanEnd() Kind {
	if len(s.open) == 0 {
		return s.malformed("an end tag has no start")
	}
	buf, start, top := s.buf, s.pos+2, &s.open[len(s.open)-1]
	i := start + top.size
	for i < s.end && buf[i] <= ' ' {
		i++
	}
	if i >= s.end && !s.drained {
		return short
	}
	if i >= s.end || buf[i] != '>' || nameHead(buf, start, top.size) != top.head {
		return s.malformed("an end tag is cut short or does not match its start")
	}
	s.name, s.pos, s.open = span{start, start + top.local, start + top.size}, i+1, s.open[:len(s.open)-1]
	return End
}

// scanSpecial reads a comment, an instruction, a CDATA section or a document type.
func (s *Scanner) scanSpecial() Kind {
	const cdata = "<![CDATA["
	rest := s.buf[s.pos:s.end]
	var opener, closer string
	switch {
	case len(rest) < len(cdata) && !s.drained:
		return short
	case rest[1] == '?':
		opener, closer = "<?", "?>"
	case bytes.HasPrefix(rest, []byte("<!--")):
		opener, closer = "<!--", "-->"
	case bytes.HasPrefix(rest, []byte(cdata)):
		opener, closer = cdata, "]]>"
	default:
		return s.scanDoctype(rest)
	}
	size := bytes.Index(rest[len(opener):], []byte(closer))
	if size < 0 {
		return short
	}
	s.pos += len(opener) + size + len(closer)
	if opener != cdata || len(s.open) == 0 {
		return skipped
	}
	s.text, s.escaped = rest[len(opener):len(opener)+size], false
	return Text
}
