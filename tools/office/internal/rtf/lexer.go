package rtf

// token is the kind of a piece of RTF.
type token uint8

const (
	endOfFile token = iota
	openGroup
	closeGroup
	controlWord
	// plainBytes are text in the current font's encoding.
	plainBytes
)

// lexer cuts RTF into tokens.
type lexer struct {
	src []byte
	pos int
	// value is the text, or the name of a control word or symbol.
	value []byte
	// number is the control word's parameter. It is 1 when there is none, which turns a property on.
	number   int
	numbered bool
	escaped  [1]byte
}

var endsText = [256]uint8{'\\': 1, '{': 1, '}': 1, '\r': 1, '\n': 1, 0: 1}

var hexValues = func() (values [256]byte) {
	for i := range values {
		values[i] = 0xFF
	}
	for i, c := range []byte("0123456789abcdef") {
		values[c] = byte(i)
		if c >= 'a' {
			values[c-'a'+'A'] = byte(i)
		}
	}
	return values
}()

func (l *lexer) next() token {
	src, i := l.src, l.pos
	for i < len(src) && (src[i] == '\r' || src[i] == '\n' || src[i] == 0) {
		i++
	}
	if l.pos = i + 1; i >= len(src) {
		return endOfFile
	}
	switch src[i] {
	case '{':
		return openGroup
	case '}':
		return closeGroup
	case '\\':
		return l.control(i + 1)
	}
	start := i
	for ; i+8 <= len(src); i += 8 {
		b := (*[8]byte)(src[i:])
		if endsText[b[0]]|endsText[b[1]]|endsText[b[2]]|endsText[b[3]]|endsText[b[4]]|endsText[b[5]]|endsText[b[6]]|endsText[b[7]] != 0 {
			break
		}
	}
	for i < len(src) && endsText[src[i]] == 0 {
		i++
	}
	l.value, l.pos = src[start:i], i
	return plainBytes
}

// control reads what follows a backslash.
func (l *lexer) control(start int) token {
	src, i := l.src, start
	for i < len(src) && src[i]|0x20-'a' < 26 {
		i++
	}
	if l.number, l.numbered = 1, false; i == start {
		return l.symbol(i)
	}
	l.value = src[start:i]
	negative := i+1 < len(src) && src[i] == '-' && src[i+1]-'0' < 10
	if negative {
		i++
	}
	for n := 0; i < len(src) && src[i]-'0' < 10; i++ {
		n = min(n*10+int(src[i]-'0'), 1e9)
		l.number, l.numbered = n, true
	}
	if negative {
		l.number = -l.number
	}
	if i < len(src) && src[i] == ' ' {
		i++
	}
	if l.numbered && string(l.value) == "bin" { // Raw bytes follow, which may look like anything.
		i += max(l.number, 0)
	}
	l.pos = i
	return controlWord
}

func (l *lexer) symbol(i int) token {
	src := l.src
	if i >= len(src) {
		return endOfFile
	}
	switch l.value, l.pos = src[i:i+1], i+1; src[i] {
	case '\\', '{', '}':
		return plainBytes
	case '\'':
		if i+2 < len(src) && hexValues[src[i+1]]|hexValues[src[i+2]] != 0xFF {
			l.escaped[0] = hexValues[src[i+1]]<<4 | hexValues[src[i+2]]
			l.value, l.pos = l.escaped[:], i+3
			return plainBytes
		}
	}
	return controlWord
}

// skipGroup moves past the end of the open group.
func (l *lexer) skipGroup() {
	for depth := 1; depth > 0; {
		switch l.next() {
		case openGroup:
			depth++
		case closeGroup:
			depth--
		case endOfFile:
			return
		}
	}
}

// cutShort reports whether the lexer has looked past the end of its source.
func (l *lexer) cutShort() bool { return l.pos > len(l.src) }
