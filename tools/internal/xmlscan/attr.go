package xmlscan

import "bytes"

// binding is a namespace declaration. Its prefix is spaces[start:uri], and its URI spaces[uri:end].
type binding struct{ depth, start, uri, end int }

// bind drops the declarations that have left scope, and adds those of the element just started.
func (s *Scanner) bind() Kind {
	for last := len(s.bindings) - 1; last >= 0 && s.bindings[last].depth >= len(s.open); last-- {
		s.bindings, s.spaces = s.bindings[:last], s.spaces[:s.bindings[last].start]
	}
	kept := s.attrs[:0]
	for _, a := range s.attrs {
		prefix := s.buf[a.local:a.end]
		if string(s.buf[a.start:a.end]) == "xmlns" {
			prefix = nil
		} else if string(s.buf[a.start:a.local]) != "xmlns:" {
			kept = append(kept, a)
			continue
		}
		start := len(s.spaces)
		s.spaces = append(append(s.spaces, prefix...), s.value(&a)...)
		s.bindings = append(s.bindings, binding{len(s.open), start, start + len(prefix), len(s.spaces)})
	}
	if s.attrs = kept; len(s.bindings) > MaxAttrs {
		return s.beyond("namespace prefixes", MaxAttrs)
	}
	return Start
}

// Resolve returns the namespace that a prefix stands for at the element that has just started.
func (s *Scanner) Resolve(prefix []byte) []byte {
	for i := len(s.bindings) - 1; i >= 0; i-- {
		if b := &s.bindings[i]; bytes.Equal(s.spaces[b.start:b.uri], prefix) {
			return s.spaces[b.uri:b.end]
		}
	}
	if s.outer != nil {
		return s.outer.Resolve(prefix)
	}
	return nil
}

// Space returns the namespace of the element that has just started.
func (s *Scanner) Space() []byte { return s.Resolve(s.Prefix()) }

// Attr returns the first attribute with a local name, of the element that has just started.
// It is nil when there is none, and empty but not nil when its value is empty.
func (s *Scanner) Attr(name string) []byte {
	for i := range s.attrs {
		if a := &s.attrs[i]; a.end-a.local == len(name) && s.buf[a.local] == name[0] &&
			(len(name) == 1 || string(s.buf[a.local:a.end]) == name) {
			return s.value(a)
		}
	}
	return nil
}

// AttrIn is Attr for an attribute whose namespace ends with spaceSuffix. A suffix covers formats
// with several namespaces for one vocabulary, such as strict and transitional Office Open XML.
func (s *Scanner) AttrIn(spaceSuffix, name string) []byte {
	for i := range s.attrs {
		if a := &s.attrs[i]; a.local > a.start && string(s.buf[a.local:a.end]) == name &&
			bytes.HasSuffix(s.Resolve(s.prefix(a.span)), []byte(spaceSuffix)) {
			return s.value(a)
		}
	}
	return nil
}

// Int returns an attribute as a decimal integer, or fallback when it is absent or not one.
// Values beyond a billion either way are clamped, so that sums of a few cannot overflow.
func (s *Scanner) Int(name string, fallback int) int {
	digits, sign := s.Attr(name), 1
	if len(digits) > 0 && digits[0] == '-' {
		digits, sign = digits[1:], -1
	}
	n := 0
	for _, c := range digits {
		if c-'0' > 9 {
			return fallback
		}
		n = min(n*10+int(c-'0'), 1e9)
	}
	if len(digits) == 0 {
		return fallback
	}
	return sign * n
}

// NumAttrs counts the attributes of the element that has just started, without namespace declarations.
func (s *Scanner) NumAttrs() int { return len(s.attrs) }

// AttrAt returns the attribute at an index below NumAttrs.
func (s *Scanner) AttrAt(i int) (prefix, name, value []byte) {
	a := &s.attrs[i]
	return s.prefix(a.span), s.buf[a.local:a.end], s.value(a)
}

func (s *Scanner) value(a *attribute) []byte {
	if a.escaped {
		return s.decode(s.buf[a.value:a.valueEnd])
	}
	return s.buf[a.value:a.valueEnd]
}
