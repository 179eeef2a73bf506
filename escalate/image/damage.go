package image

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/internal/atomicfile"
)

// These checks guard against accidents, such as a copy to a disk that filled up.

const checksumsName = "checksums"

// complete checks that a content folder has all of its parts, and the disk all of its blocks. It is
// quick enough for a call.
func complete(dir string) error {
	for _, part := range []string{"root", "in-use"} {
		if _, err := os.Stat(filepath.Join(dir, part)); err != nil {
			return err
		}
	}
	disk, err := os.Open(filepath.Join(dir, "root.ext4"))
	if err != nil {
		return err
	}
	defer func() { _ = disk.Close() }()
	info, err := disk.Stat()
	if err != nil {
		return err
	}
	// ext4's superblock has the count of blocks here. Every disk of the store has blocks of 4 KiB.
	const blockCountAt, blockSize = 1028, 4096
	var count [4]byte
	if _, err := disk.ReadAt(count[:], blockCountAt); err != nil || info.Size() != blockSize*int64(binary.LittleEndian.Uint32(count[:])) {
		return errors.New("its disk is damaged")
	}
	return nil
}

// intact also compares the content with its checksums, where it has them.
func intact(dir string) error {
	if err := complete(dir); err != nil {
		return err
	}
	recorded, err := os.ReadFile(filepath.Join(dir, checksumsName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	sums, err := checksums(dir)
	if err == nil && sums != string(recorded) {
		err = errors.New("its files are damaged")
	}
	return err
}

// keep is intact for content that setup means to go on using. It records the checksums where there are none.
func keep(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, checksumsName)); errors.Is(err, fs.ErrNotExist) && complete(dir) == nil {
		return recordChecksums(dir)
	}
	return intact(dir)
}

func recordChecksums(dir string) error {
	sums, err := checksums(dir)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, checksumsName), []byte(sums), 0o644)
}

// checksums covers every byte of the disk, and the name, kind and size of each file in the folder.
func checksums(dir string) (string, error) {
	table := crc32.MakeTable(crc32.Castagnoli)
	ofDisk, ofFolder := crc32.New(table), crc32.New(table)
	disk, err := os.Open(filepath.Join(dir, "root.ext4"))
	if err != nil {
		return "", err
	}
	defer func() { _ = disk.Close() }()
	if _, err := io.Copy(ofDisk, disk); err != nil {
		return "", err
	}
	root := filepath.Join(dir, "root")
	err = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			_, _ = fmt.Fprintf(ofFolder, "%q %d %d\n", path[len(root):], info.Mode().Type(), info.Size())
		}
		return err
	})
	return fmt.Sprintf("disk %08x\nfolder %08x\n", ofDisk.Sum32(), ofFolder.Sum32()), err
}
