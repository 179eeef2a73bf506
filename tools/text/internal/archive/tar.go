package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/text/internal/source"
)

const blockSize = 512

// IsTar reports whether a file starts with a tar header. Old ones have no magic, but all have a checksum.
func IsTar(head []byte) bool {
	if len(head) < blockSize {
		return len(head) >= 262 && string(head[257:262]) == "ustar" && head[99] == 0
	}
	stated, err := strconv.ParseUint(strings.Trim(string(head[148:156]), " \x00"), 8, 32)
	if err != nil {
		return false
	}
	sum := uint64(8 * ' ')
	for i, c := range head[:blockSize] {
		if i < 148 || i >= 156 {
			sum += uint64(c)
		}
	}
	return sum == stated
}

// ConvertTar writes the members of a tar archive.
func ConvertTar(f *source.File) error { return convertTar(f, f.Bytes(), false) }

// convertTar writes an archive. broken says that it came out of a file that is cut short.
func convertTar(f *source.File, data []byte, broken bool) error {
	f.Format = "tar"
	src := bytes.NewReader(data)
	reader := tar.NewReader(src)
	var members []member
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && len(members) == 0 {
			return sdk.InvalidInput("the tar archive is damaged or truncated; get a fresh copy of the file")
		} else if err != nil {
			broken = true
			break
		}
		if header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		name, rest := []byte(header.Name), data[len(data)-src.Len():]
		members = append(members, member{strings.TrimPrefix(charset.Detect(name).String(name), "./"), min(header.Size, int64(len(rest))), func() ([]byte, error) {
			_, sparse := header.PAXRecords["GNU.sparse.major"]
			_, oldSparse := header.PAXRecords["GNU.sparse.size"]
			switch {
			case header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink:
				return nil, sdk.Unsupported("it is only a link to %q", header.Linkname)
			case header.Typeflag != tar.TypeReg || sparse || oldSparse:
				return nil, sdk.Unsupported("it is a device, a pipe or a sparse file; pack it as an ordinary file")
			case header.Size > int64(len(rest)):
				return nil, sdk.InvalidInput("the tar archive ends within %q, so it is truncated; get a fresh copy of the file", name)
			}
			return rest[:header.Size], nil
		}})
	}
	err := write(f, members)
	if broken {
		f.Out.Unread("the rest of the archive", "it is damaged or truncated; get a fresh copy of the file")
	}
	return err
}
