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

func checksumOf(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// seal makes the files read-only, and records what they hold. It does not wait for the disk: what a
// crash loses, the checksums catch.
func seal(dir string) error {
	files, err := measure(dir)
	if err != nil {
		return err
	}
	for name := range files {
		if err := os.Chmod(filepath.Join(dir, name), 0o444); err != nil {
			return err
		}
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

// measureFile sums the pages that are not all zero, with their offsets. So it can skip holes, and
// gives the same sum however the file system lays them out.
func measureFile(path string) (contents, error) {
	file, err := os.Open(path)
	if err != nil {
		return contents{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return contents{}, err
	}
	found := contents{Size: info.Size()}
	buffer, zeros, place := make([]byte, 64*pageSize), make([]byte, pageSize), make([]byte, 8)
	for offset := int64(0); offset < found.Size; offset += int64(len(buffer)) {
		if next, err := file.Seek(offset, unix.SEEK_DATA); err == nil {
			offset = next &^ (pageSize - 1)
		} else if errors.Is(err, unix.ENXIO) {
			break
		}
		n, err := file.ReadAt(buffer, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return contents{}, err
		}
		for at := 0; at < n; at += pageSize {
			if page := buffer[at:min(at+pageSize, n)]; !bytes.Equal(page, zeros[:len(page)]) {
				binary.LittleEndian.PutUint64(place, uint64(offset)+uint64(at))
				found.CRC32 = crc32.Update(crc32.Update(found.CRC32, castagnoli, place), castagnoli, page)
			}
		}
	}
	return found, nil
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
