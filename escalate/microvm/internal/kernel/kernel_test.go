package kernel

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/cordon/cordon/runtime"
)

// elfWith returns an ELF file whose .modinfo section holds text.
func elfWith(machine elf.Machine, text string) []byte {
	const names, headerSize, sectionSize = "\x00.modinfo\x00", 64, 64
	var file bytes.Buffer
	for _, part := range []any{
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_REL), Machine: uint16(machine), Version: 1,
			Shoff: headerSize, Ehsize: headerSize, Shentsize: sectionSize, Shnum: 3, Shstrndx: 1,
		},
		[]elf.Section64{
			{},
			{Type: uint32(elf.SHT_STRTAB), Off: headerSize + 3*sectionSize, Size: uint64(len(names))},
			{Name: 1, Type: uint32(elf.SHT_PROGBITS), Off: uint64(headerSize + 3*sectionSize + len(names)), Size: uint64(len(text))},
		},
		[]byte(names + text),
	} {
		_ = binary.Write(&file, binary.LittleEndian, part)
	}
	return file.Bytes()
}

var vmlinux = elfWith(elf.EM_X86_64, "Linux version %s\x00Linux version 6.1.0-test (builder) #1")

func bzImage(packed []byte) []byte {
	image := make([]byte, 1024+16)
	image[setupSectorsAt] = 1
	copy(image[headerMagicAt:], "HdrS")
	binary.LittleEndian.PutUint32(image[payloadOffsetAt:], 16)
	binary.LittleEndian.PutUint32(image[payloadLengthAt:], uint32(len(packed)))
	return slices.Concat(image, packed, []byte("the decompressor"))
}

func pack(format string, data []byte) []byte {
	var packed bytes.Buffer
	var writer io.WriteCloser
	switch format {
	case "gzip":
		writer = gzip.NewWriter(&packed)
	case "zstd":
		writer, _ = zstd.NewWriter(&packed)
	case "lz4":
		legacy := lz4.NewWriter(&packed)
		_ = legacy.Apply(lz4.LegacyOption(true))
		writer = legacy
	case "xz":
		command := exec.Command("xz", "--check=crc32", "--x86", "--lzma2")
		command.Stdin = bytes.NewReader(data)
		output, _ := command.Output()
		return output
	}
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

func TestExtract(t *testing.T) {
	for _, format := range []string{"gzip", "zstd", "lz4", "xz"} {
		t.Run(format, func(t *testing.T) {
			packed := pack(format, vmlinux)
			if len(packed) == 0 {
				t.Skip("no xz program")
			}
			if format != "gzip" {
				packed = binary.LittleEndian.AppendUint32(packed, uint32(len(vmlinux)))
			}
			image, err := extract(t.Context(), bzImage(packed))
			if err != nil || !bytes.Equal(image.elf, vmlinux) || image.release != "6.1.0-test" {
				t.Errorf("got %+v, %v", image, err)
			}
		})
	}
	for want, data := range map[string][]byte{
		"not an ELF":   []byte("hello"),
		"cut short":    bzImage(pack("gzip", vmlinux))[:1050],
		"none of gzip": bzImage([]byte("BZh91AY&SY and so on")),
		"EM_AARCH64":   elfWith(elf.EM_AARCH64, ""),
		"not a Linux":  elfWith(elf.EM_X86_64, ""),
	} {
		if _, err := extract(t.Context(), data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func FuzzExtract(f *testing.F) {
	f.Add(vmlinux)
	f.Add(bzImage(vmlinux))
	f.Add(bzImage(pack("gzip", vmlinux)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if image, err := extract(t.Context(), data); err == nil && (image.release == "" || strings.Contains(image.release, "/")) {
			t.Errorf("the release %q cannot name a folder", image.release)
		}
	})
}

// packageTree is an unpacked kernel package, without the named files.
func packageTree(t *testing.T, without ...string) Source {
	top := t.TempDir()
	const modules = "lib/modules/6.1.0-test/"
	needs := func(list string) []byte { return elfWith(elf.EM_X86_64, "license=GPL\x00depends="+list+"\x00") }
	for name, data := range map[string][]byte{
		"boot/vmlinuz":                       bzImage(pack("gzip", vmlinux)),
		modules + "modules.builtin":          []byte("kernel/fs/ext4/ext4.ko\nkernel/drivers/virtio.ko\n"),
		modules + "kernel/virtio_mmio.ko":    needs("virtio,virtio-ring"),
		modules + "kernel/virtio_blk.ko.zst": pack("zstd", needs("virtio_ring")),
		modules + "kernel/virtio-ring.ko.gz": pack("gzip", needs("")),
		modules + "kernel/fs/overlay.ko":     needs(""),
		modules + "kernel/net/virtio_net.ko": needs("virtio_ring"),
	} {
		if path := filepath.Join(top, name); !slices.Contains(without, filepath.Base(name)) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return Source{File: filepath.Join(top, "boot", "vmlinuz")}
}

func TestPrepare(t *testing.T) {
	dir, source := t.TempDir(), packageTree(t)
	expectRebuild := func(reason string) *Kernel {
		t.Helper()
		if _, err := Get(dir, source); !errors.Is(err, runtime.ErrTierUnavailable) || !strings.Contains(err.Error(), reason) {
			t.Fatalf("the error is %v, want %q", err, reason)
		}
		kernel, err := Prepare(t.Context(), dir, source, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		return kernel
	}
	first := expectRebuild("no guest kernel")
	if want := []string{"virtio_ring.ko", "virtio_mmio.ko", "virtio_blk.ko", "overlay.ko"}; !slices.Equal(first.Modules, want) {
		t.Errorf("the modules are %v, want %v", first.Modules, want)
	}
	if filepath.Base(first.Bootable()) != packedName {
		t.Error("firmware is given an ELF file without a PVH entry")
	}
	if err := os.Truncate(first.ELF(), 10); err != nil {
		t.Fatal(err)
	}
	if expectRebuild("damaged").Digest != first.Digest {
		t.Error("the same kernel has another digest")
	}
	if err := os.WriteFile(source.File, append(slices.Clone(vmlinux), "patched"...), 0o600); err != nil {
		t.Fatal(err)
	}
	if expectRebuild("has changed").Digest == first.Digest {
		t.Error("another kernel has the same digest")
	}
}

func TestPreparesTakeTurnsAndClearWhatAKilledOneLeft(t *testing.T) {
	dir, source := t.TempDir(), packageTree(t)
	if err := os.MkdirAll(filepath.Join(dir, "work", "staged"), 0o700); err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if _, err := Prepare(t.Context(), dir, source, io.Discard); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestMissingDriverIsNamed(t *testing.T) {
	dir := t.TempDir()
	_, err := Prepare(t.Context(), dir, packageTree(t, "overlay.ko"), io.Discard)
	if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "driver overlay") || len(left) != 1 || left[0].Name() != lockName {
		t.Errorf("the error is %v, and %v is left", err, left)
	}
}
