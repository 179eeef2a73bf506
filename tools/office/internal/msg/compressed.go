package msg

// dictionary is what the window holds before the first byte (MS-OXRTFCP).
const dictionary = `{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript \fdecor MS Sans SerifSymbolArial` +
	`Times New RomanCourier{\colortbl\red0\green0\blue0` + "\r\n" + `\par \pard\plain\f0\fs20\b\i\u\tab\tx`

const compressedHead, windowSize = 16, 4096

// decompress returns the RTF in a compressed body, or nil. It is at most nine times as large.
func decompress(data []byte) []byte {
	if len(data) < compressedHead {
		return nil
	}
	if method := string(data[8:12]); method == "MELA" {
		return data[compressedHead:]
	} else if method != "LZFu" {
		return nil
	}
	out := append(make([]byte, 0, len(dictionary)+min(int(le.Uint32(data[4:])), 9*len(data))), dictionary...)
	// Each bit of a control byte tells a literal from a reference. The bit above them marks their end.
	for i, control := compressedHead, 1; i < len(data); control >>= 1 {
		if control == 1 {
			control, i = int(data[i])|0x100, i+1
		}
		if control&1 == 0 && i < len(data) {
			out, i = append(out, data[i]), i+1
			continue
		}
		if i+2 > len(data) {
			break
		}
		offset, size := int(data[i])<<4|int(data[i+1])>>4, int(data[i+1])&15+2
		back := (len(out) - offset) & (windowSize - 1)
		if i += 2; back == 0 || back > len(out) { // A reference to the next byte ends the stream.
			break
		}
		for range size {
			out = append(out, out[len(out)-back])
		}
	}
	return out[len(dictionary):]
}
