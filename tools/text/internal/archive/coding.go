package archive

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"errors"
	"slices"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// maxCodings bounds the content codings that lie one over another.
const maxCodings = 4

// ConvertCoded undoes the codings that a download's Content-Encoding lists, and hands on the result.
// Brotli and zstd are left out: Cordon asks for no coding, and zstd alone makes the module a fifth larger.
func ConvertCoded(f *source.File, header string) error {
	codings := strings.Split(strings.ToLower(header), ",")
	if len(codings) > maxCodings {
		return sdk.LimitExceeded("the download has more than %d content codings, the fixed limit; fetch it another way, and give the file", maxCodings)
	}
	data := f.Bytes()
	for _, coding := range slices.Backward(codings) {
		e, coding := expansion{limit: budget(f)}, strings.TrimSpace(coding)
		switch err := e.decode(coding, data); {
		case errors.Is(err, errForeignCoding):
			return sdk.Unsupported("the server sent the Content-Encoding %.40q, and Cordon reads only gzip and deflate; fetch it another way, and give the file", coding)
		case errors.Is(err, errTooLarge):
			return sdk.LimitExceeded("the download expands to more than the %d bytes allowed; if it is sound, raise documents.expanded", e.limit)
		case err != nil:
			return sdk.InvalidInput("the server sent the Content-Encoding %s, but the download is not that, or is damaged (%v); try again", coding, err)
		}
		data = e.data
	}
	unwrap(f, "", data)
	return nil
}

var errForeignCoding = errors.New("the coding cannot be undone")

func (e *expansion) decode(coding string, packed []byte) error {
	switch coding {
	case "gzip", "x-gzip":
		if !IsGzip(packed) {
			return errors.New("it has no gzip header")
		}
		_, err := e.gunzip(packed)
		return err
	case "deflate":
		r, err := zlib.NewReader(bytes.NewReader(packed))
		if err != nil { // Some servers leave out zlib's frame, and browsers allow it.
			r = flate.NewReader(bytes.NewReader(packed))
		}
		return e.readFrom(r)
	case "br", "brotli", "zstd", "compress", "x-compress", "dcb", "dcz", "aes128gcm", "aesgcm", "exi", "pack200-gzip", "sdch",
		"xz", "lzma", "lz4", "snappy", "x-snappy-framed":
		return errForeignCoding
	}
	// Servers also write "none", a charset, or how the file was uploaded. Browsers take such a body as it is.
	e.data = packed
	return nil
}
