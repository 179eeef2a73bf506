package formats

import (
	"bytes"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// signature is the bytes that a kind of file has at an offset.
type signature struct {
	offset      int
	magic, name string
}

func identify(head []byte, signatures []signature) string {
	for _, s := range signatures {
		if end := s.offset + len(s.magic); end <= len(head) && string(head[s.offset:end]) == s.magic {
			return s.name
		}
	}
	return ""
}

var pictures = []signature{
	{0, "\x89PNG\r\n\x1a\n", "png"}, {0, "\xFF\xD8\xFF", "jpeg"}, {0, "II*\x00", "tiff"}, {0, "MM\x00*", "tiff"},
	{0, "GIF87a", "gif"}, {0, "GIF89a", "gif"}, {8, "WEBPVP8", "webp"},
}

func pictureFormat(head []byte) string {
	// "BM" starts text too, but not with the size of a bitmap's header after it.
	if len(head) >= 18 && string(head[:2]) == "BM" && head[14] >= 12 && string(head[15:18]) == "\x00\x00\x00" {
		return "bmp"
	}
	return identify(head, pictures)
}

const (
	unpack  = "; unpack it, or pack it as ZIP or tar.gz"
	noText  = ", which has no text to read"
	convert = "; export it as PDF or another supported format"
)

var unreadable = []signature{
	{0, "\xD0\xCF\x11\xE0", "an OLE file, such as a Word or PowerPoint 97-2003 document; save it as DOCX, PPTX or PDF"},
	{0, "7z\xBC\xAF", "a 7-Zip archive" + unpack}, {0, "Rar!\x1A", "a RAR archive" + unpack}, {0, "\xFD\x37zXZ", "an xz file" + unpack},
	{0, "\x28\xB5\x2F\xFD", "a Zstandard file" + unpack}, {0, "MSCF\x00", "a cabinet archive" + unpack},
	{0, "\x7FELF", "a program" + noText}, {0, "MZ", "a Windows program" + noText}, {0, "\xCF\xFA\xED\xFE", "a macOS program" + noText},
	{0, "\xCA\xFE\xBA\xBE", "a program" + noText}, {0, "\x00asm", "a WebAssembly module" + noText},
	{4, "ftyphei", "a HEIC picture; save it as PNG or JPEG"}, {4, "ftypavif", "an AVIF picture; save it as PNG or JPEG"},
	{4, "ftyp", "video or audio" + noText}, {0, "ID3", "audio" + noText}, {0, "OggS", "audio" + noText}, {0, "fLaC", "audio" + noText},
	{0, "RIFF", "video or audio" + noText}, {0, "\x1A\x45\xDF\xA3", "video" + noText}, {0, "wOF", "a font" + noText},
	{0, "SQLite format 3", "an SQLite database; export its tables as CSV"}, {0, "PAR1", "a Parquet file; export it as CSV"},
	{0, "\x78\x9F\x3E\x22", "Outlook's winmail.dat; ask for the mail in another format"}, {0, "!BDN", "an Outlook mailbox; export its mail as EML or MSG"},
	{60, "BOOKMOBI", "a Kindle book; convert it to EPUB"}, {0, "AT&TFORM", "a DjVu document" + convert}, {0, "\xFFWPC", "a WordPerfect document" + convert},
}

// refuseBinary returns an error, which says what the file seems to be, unless head is text.
func refuseBinary(f *source.File, head []byte) error {
	// Text has few controls, apart from those of terminals, printers and separators. Padding is no evidence.
	const textual = 1<<'\b' | 1<<'\t' | 1<<'\n' | 1<<'\v' | 1<<'\f' | 1<<'\r' | 1<<0x1A | 1<<0x1B | 1<<0x1E | 1<<0x1F
	sample := bytes.TrimRight(head[:min(len(head), 2048)], "\x00")
	controls := 0
	for _, c := range sample {
		if c < ' ' && uint32(textual)>>c&1 == 0 {
			controls++
		}
	}
	seems := identify(head, unreadable)
	switch isText := len(sample) > 0 && (controls <= 1 || controls*40 < len(sample)); {
	case isText && (seems == "" || controls == 0 && head[0] < 0x7F && len(sample) == min(len(head), 2048)):
		return nil
	case seems != "":
		return sdk.Unrecognized("the file seems to be %s", seems)
	case families[f.Extension] != unnamed:
		return sdk.InvalidInput("the file is named %s, but holds binary data of no known format; it may be damaged or encrypted, so get a fresh copy", f.Extension)
	}
	return sdk.Unrecognized("the file holds binary data of no known format%s", convert)
}
