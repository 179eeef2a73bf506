package webpage

import (
	"bytes"
	"strconv"
)

// skipToken returns the index after the string or the escape that starts at i, or else i+1.
func skipToken(css []byte, i int) int {
	switch quote := css[i]; quote {
	case '\\':
		i++
	case '"', '\'':
		for i++; i < len(css) && css[i] != quote && css[i] != '\n'; i++ {
			if css[i] == '\\' {
				i++
			}
		}
	}
	return min(i+1, len(css))
}

// cutOutside cuts CSS at the first separator that is outside strings and brackets.
func cutOutside(css []byte, separator byte) (before, after []byte) {
	for i, depth := 0, 0; i < len(css); i = skipToken(css, i) {
		switch c := css[i]; {
		case c == separator && depth <= 0:
			return css[:i], css[i+1:]
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		}
	}
	return css, nil
}

// cutStatement cuts CSS at the first brace or semicolon outside strings. Its end counts as a semicolon.
func cutStatement(css []byte) (before []byte, mark byte, after []byte) {
	for i := 0; i < len(css); i++ {
		switch c := css[i]; c {
		case '{', '}', ';':
			return css[:i], c, css[i+1:]
		case '"', '\'', '\\':
			i = skipToken(css, i) - 1
		}
	}
	return css, ';', nil
}

// cutName returns the identifier that starts CSS, which may be empty, and the rest.
func cutName(css []byte) (name string, rest []byte) {
	i := 0
	for i < len(css) && (isLetter(css[i]) || css[i]-'0' < 10 || css[i] == '-' || css[i] == '_' || css[i] == '\\' || css[i] >= 0x80) {
		if digits := hexDigits(css[i+1:]); css[i] != '\\' || len(digits) == 0 {
			i = skipToken(css, i)
		} else if i += 1 + len(digits); i < len(css) && css[i] == ' ' {
			i++
		}
	}
	return string(unescapeCSS(css[:i])), css[i:]
}

// hexDigits returns the code that starts the rest of an escape.
func hexDigits(css []byte) []byte {
	n := 0
	for n < min(len(css), 6) && (css[n]-'0' < 10 || css[n]|0x20-'a' < 6) {
		n++
	}
	return css[:n]
}

func stripComments(css []byte) []byte {
	if !bytes.Contains(css, []byte("/*")) {
		return css
	}
	kept, from := make([]byte, 0, len(css)), 0
	for i := 0; i < len(css); {
		if css[i] != '/' || i+1 == len(css) || css[i+1] != '*' {
			i = skipToken(css, i)
			continue
		}
		_, rest, _ := bytes.Cut(css[i+2:], []byte("*/"))
		kept = append(kept, css[from:i]...)
		i, from = len(css)-len(rest), len(css)-len(rest)
	}
	return append(kept, css[from:]...)
}

// unescapeCSS resolves escapes such as "\6e " and "\:".
func unescapeCSS(css []byte) []byte {
	if bytes.IndexByte(css, '\\') < 0 {
		return css
	}
	plain := make([]byte, 0, len(css))
	for i := 0; i < len(css); i++ {
		if css[i] != '\\' || i+1 == len(css) {
			plain = append(plain, css[i])
			continue
		}
		digits := hexDigits(css[i+1:])
		if code, err := strconv.ParseUint(string(digits), 16, 31); err == nil {
			plain = append(plain, string(rune(code))...)
			if i += len(digits); i+1 < len(css) && css[i+1] == ' ' {
				i++
			}
		} else {
			i++
			plain = append(plain, css[i])
		}
	}
	return plain
}
