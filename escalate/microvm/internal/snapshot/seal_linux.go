package snapshot

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	formatVersion = 1
	manifestName  = "manifest.json"
	pageSize      = 4096
)

// manifest guards against accidents. The folder's permissions guard against other users.
type manifest struct {
	Version int                 `json:"version"`
	Files   map[string]contents `json:"files"`
}

type contents struct {
	Size  int64  `json:"size"`
	CRC32 uint32 `json:"crc32c"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal makes the files sparse and read-only, and records what they hold. It does not wait for the
// disk: what a crash loses, the checksums catch.
func seal(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if err := errors.Join(punchHoles(path), os.Chmod(path, 0o444)); err != nil {
			return err
		}
	}
	files, err := measure(dir)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(manifest{formatVersion, files})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, manifestName), encoded, 0o400)
}

func intact(dir string) bool {
	var recorded manifest
	encoded, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil || json.Unmarshal(encoded, &recorded) != nil || recorded.Version != formatVersion {
		return false
	}
	files, err := measure(dir)
	return err == nil && maps.Equal(files, recorded.Files)
}

func measure(dir string) (map[string]contents, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files := map[string]contents{}
	for _, entry := range entries {
		if entry.Name() == manifestName {
			continue
		}
		if files[entry.Name()], err = measureFile(filepath.Join(dir, entry.Name())); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// measureFile sums the pages that are not all zero, with their offsets. So it gives the same sum
// however the file system lays them out.
func measureFile(path string) (found contents, err error) {
	file, err := os.Open(path)
	if err != nil {
		return found, err
	}
	defer func() { _ = file.Close() }()
	place := make([]byte, 8)
	found.Size, err = eachUsedPage(file, func(offset int64, page []byte) {
		binary.LittleEndian.PutUint64(place, uint64(offset))
		found.CRC32 = crc32.Update(crc32.Update(found.CRC32, castagnoli, place), castagnoli, page)
	})
	return found, err
}

// punchHoles frees the pages that are all zero, as most of a guest's memory is.
func punchHoles(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	var from int64
	freeUpTo := func(end int64) {
		if end > from {
			// Where the file system has no holes, the zeros only take room.
			_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, from, end-from)
		}
	}
	size, err := eachUsedPage(file, func(offset int64, _ []byte) {
		freeUpTo(offset)
		from = offset + pageSize
	})
	if err == nil {
		freeUpTo(size)
	}
	return errors.Join(err, file.Close())
}

// eachUsedPage visits the pages that are not all zero, without reading holes. It returns the file's size.
func eachUsedPage(file *os.File, visit func(offset int64, page []byte)) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	buffer, zeros := make([]byte, 64*pageSize), make([]byte, pageSize)
	for offset := int64(0); offset < info.Size(); offset += int64(len(buffer)) {
		if next, err := file.Seek(offset, unix.SEEK_DATA); err == nil {
			offset = next &^ (pageSize - 1)
		} else if errors.Is(err, unix.ENXIO) {
			break
		}
		n, err := file.ReadAt(buffer, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		for at := 0; at < n; at += pageSize {
			if page := buffer[at:min(at+pageSize, n)]; !bytes.Equal(page, zeros[:len(page)]) {
				visit(offset+int64(at), page)
			}
		}
	}
	return info.Size(), nil
}

// fingerprint changes whenever a file in the folder is written, replaced or removed.
func fingerprint(dir string) string {
	var all strings.Builder
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var file unix.Stat_t
		_ = unix.Lstat(filepath.Join(dir, entry.Name()), &file)
		fmt.Fprintln(&all, entry.Name(), file.Ino, file.Size, file.Ctim)
	}
	return all.String()
}
