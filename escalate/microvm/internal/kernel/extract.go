package kernel

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os/exec"
	"regexp"

	"github.com/containerd/containerd/v2/pkg/archive/compression"
	"github.com/pierrec/lz4/v4"

	"github.com/cordon/cordon/internal/bounded"
)

// maxUnpacked bounds a decompressed kernel or module. Distributions' kernels are under 100 MiB.
const maxUnpacked = 512 << 20

// elfImage is an uncompressed kernel.
type elfImage struct {
	elf     []byte
	release string
	pvh     bool
}

var banner = regexp.MustCompile(`^Linux version (\d[\w.+~-]*) \(`)

// extract takes an ELF kernel, or a bzImage with one inside.
func extract(ctx context.Context, data []byte) (*elfImage, error) {
	if isBzImage(data) {
		packed, err := payload(data)
		if err != nil {
			return nil, err
		}
		if data, err = decompress(ctx, packed); err != nil {
			return nil, fmt.Errorf("cannot unpack the bzImage: %w", err)
		}
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, errors.New("it is not an ELF kernel, a bzImage or a .deb package")
	}
	if file.Machine != elf.EM_X86_64 {
		return nil, fmt.Errorf("it is built for %s, and guests are x86-64", file.Machine)
	}
	for _, rest := range bytes.SplitAfter(data, []byte("Linux version "))[1:] {
		if match := banner.FindSubmatch(append([]byte("Linux version "), rest[:min(len(rest), 80)]...)); match != nil {
			return &elfImage{elf: data, release: string(match[1]), pvh: hasPVHEntry(file)}, nil
		}
	}
	return nil, errors.New("it is an ELF file, but not a Linux kernel")
}

// Offsets in the setup header of the x86 boot protocol, version 2.08 and later.
const (
	setupSectorsAt  = 0x1f1
	headerMagicAt   = 0x202
	payloadOffsetAt = 0x248
	payloadLengthAt = 0x24c
)

func isBzImage(data []byte) bool {
	return len(data) >= payloadLengthAt+4 && string(data[headerMagicAt:headerMagicAt+4]) == "HdrS"
}

// payload returns the compressed kernel inside a bzImage.
func payload(image []byte) ([]byte, error) {
	start := (int64(image[setupSectorsAt])+1)*512 + int64(binary.LittleEndian.Uint32(image[payloadOffsetAt:]))
	end := start + int64(binary.LittleEndian.Uint32(image[payloadLengthAt:]))
	if end > int64(len(image)) || end-start < 8 {
		return nil, errors.New("the bzImage is cut short")
	}
	packed := image[start:end]
	if compression.DetectCompression(packed) == compression.Gzip || bytes.HasPrefix(packed, []byte(elf.ELFMAG)) {
		return packed, nil
	}
	// The kernel's build appends the unpacked size to the formats that do not end with it.
	return packed[:len(packed)-4], nil
}

var (
	lz4Magic = []byte{0x02, 0x21, 0x4c, 0x18}
	xzMagic  = []byte{0xfd, '7', 'z', 'X', 'Z', 0}
)

// decompress unpacks a kernel or a module, and passes a bare ELF file through.
func decompress(ctx context.Context, data []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(data, []byte(elf.ELFMAG)):
		return data, nil
	case bytes.HasPrefix(data, lz4Magic):
		return bounded.ReadAll(lz4.NewReader(bytes.NewReader(data)), maxUnpacked)
	case compression.DetectCompression(data) != compression.Uncompressed:
		reader, err := compression.DecompressStream(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		return bounded.ReadAll(reader, maxUnpacked)
	case bytes.HasPrefix(data, xzMagic):
		return unxz(ctx, data)
	}
	return nil, errors.New("its compression is none of gzip, LZ4, xz and zstd")
}

// unxz runs the xz program, because kernels use its x86 filter, which the Go libraries lack.
func unxz(ctx context.Context, data []byte) ([]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command := exec.CommandContext(ctx, "xz", "--decompress", "--single-stream")
	command.Stdin = bytes.NewReader(data)
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("it is compressed with xz: install that program (%w)", err)
	}
	unpacked, err := bounded.ReadAll(output, maxUnpacked)
	if err != nil {
		cancel()
	}
	return unpacked, errors.Join(err, command.Wait())
}

// hasPVHEntry looks for the note XEN_ELFNOTE_PHYS32_ENTRY.
func hasPVHEntry(file *elf.File) bool {
	const entryNote = "\x12\x00\x00\x00Xen\x00" // the note's type, then its name
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_NOTE {
			if notes, err := bounded.ReadAll(segment.Open(), maxUnpacked); err == nil && bytes.Contains(notes, []byte(entryNote)) {
				return true
			}
		}
	}
	return false
}
