package mail

import (
	"bytes"
	"strings"
)

const notDigit = 0xFF

var base64Digits, hexDigits = digits("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"), digits("0123456789ABCDEF", "0123456789abcdef")

func digits(alphabets ...string) (values [256]byte) {
	for i := range values {
		values[i] = notDigit
	}
	for _, alphabet := range alphabets {
		for value, c := range []byte(alphabet) {
			values[c] = byte(value)
		}
	}
	return values
}

func decodeTransfer(encoding string, body []byte) []byte {
	switch strings.ToLower(strings.Trim(encoding, `"; `)) {
	case "base64":
		return decodeBase64(body)
	case "quoted-printable":
		return decodeQuoted(body)
	}
	return body
}

// decodeBase64 skips what is not a digit, as RFC 2045 asks, and starts afresh after padding.
func decodeBase64(text []byte) []byte {
	data, n := make([]byte, len(text)/4*3+3), 0
	var pending, bits uint
	for i := 0; i < len(text); i++ {
		for ; bits == 0 && i+4 < len(text); i += 4 {
			four := (*[4]byte)(text[i:])
			a, b, c, d := base64Digits[four[0]], base64Digits[four[1]], base64Digits[four[2]], base64Digits[four[3]]
			if a|b|c|d == notDigit {
				break
			}
			three := (*[3]byte)(data[n:])
			three[0], three[1], three[2] = a<<2|b>>4, b<<4|c>>2, c<<6|d
			n += 3
		}
		if digit := base64Digits[text[i]]; digit != notDigit {
			if pending, bits = pending<<6|uint(digit), bits+6; bits >= 8 {
				bits -= 8
				data[n] = byte(pending >> bits)
				n++
			}
		} else if text[i] == '=' {
			bits = 0
		}
	}
	return data[:n]
}

// decodeQuoted decodes quoted-printable text. An "=" that starts nothing stays.
func decodeQuoted(text []byte) []byte {
	data := make([]byte, 0, len(text))
	for {
		n := bytes.IndexByte(text, '=')
		if n < 0 {
			return append(data, text...)
		}
		data, text = append(data, text[:n]...), text[n+1:]
		if len(text) >= 2 && hexDigits[text[0]]|hexDigits[text[1]] != notDigit {
			data, text = append(data, hexDigits[text[0]]<<4|hexDigits[text[1]]), text[2:]
			continue
		}
		blank := 0
		for blank < len(text) && (text[blank] == ' ' || text[blank] == '\t') {
			blank++
		}
		if blank == len(text) || text[blank] == '\r' || text[blank] == '\n' {
			_, text = cutLine(text)
		} else {
			data = append(data, '=')
		}
	}
}

// unflow joins the lines that RFC 3676's format=flowed broke.
func unflow(text []byte, deleteSpace bool) []byte {
	joined := make([]byte, 0, len(text))
	openDepth := -1 // The quote depth of a line that goes on.
	for len(text) > 0 {
		var line []byte
		line, text = cutLine(text)
		depth := len(line) - len(bytes.TrimLeft(line, ">"))
		content := bytes.TrimPrefix(line[depth:], []byte(" "))
		if depth != openDepth {
			if joined = append(append(joined, '\n'), line[:depth]...); depth > 0 {
				joined = append(joined, ' ')
			}
		}
		if openDepth = -1; bytes.HasSuffix(content, []byte(" ")) && string(content) != "-- " {
			if openDepth = depth; deleteSpace {
				content = content[:len(content)-1]
			}
		}
		joined = append(joined, content...)
	}
	return joined
}
