package roots

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// MaxEntries is the length of the longest listing.
const MaxEntries = 100_000

// Entries returns what a folder holds, by name, and whether it holds more than [MaxEntries]. Links
// are not followed.
func (p *Place) Entries() (entries []fs.FileInfo, more bool, err error) {
	folder, err := p.open()
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = folder.Close() }()
	names, err := folder.Readdirnames(MaxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, pathError(p.given, err)
	}
	for _, name := range names[:min(len(names), MaxEntries)] {
		// An entry that has gone since it was listed is left out.
		if info, err := p.root.handle.Lstat(filepath.Join(p.Relative, name)); err == nil {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, len(names) > MaxEntries, nil
}
