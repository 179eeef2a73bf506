// Package watch describes a command that the agent sets the stage for and observes. It is how
// third-party servers are installed, examined and served.
//
// The agent does the observing as root in a VM, so the program can neither stop it nor forge its record.
package watch

import (
	"archive/tar"
	"io"
	"io/fs"
	"os"
	"path"
)

// Language marks a command whose source is a [Plan] in JSON. Its program is killed shortly after its
// standard input ends, and its output files are the two below, not those of the output folder.
const Language = "watched"

// The output files.
const (
	// RecordFile holds a [Record] in JSON, when the plan asks for one.
	RecordFile = "record.json"
	// PackageFile is a tar archive of the plan's folder, when the plan asks for one.
	PackageFile = "package.tar"
)

// MaxEntries bounds each list of a [Record].
const MaxEntries = 500

// Plan says what to run, and what to put around it.
type Plan struct {
	Argv []string
	// Dir is the working folder.
	Dir string
	// Path holds folders to search for programs before the image's.
	Path []string
	// Archives are unpacked first.
	Archives []Archive
	// Decoys maps the paths of files to plant to their content.
	Decoys map[string]string
	// Observe asks for a Record. Changes under the Ignore folders stay out of it.
	Observe bool
	Ignore  []string
	// Pack asks for Dir as the program leaves it.
	Pack bool
}

// Archive names an input file in tar format, and the folder that takes its content.
type Archive struct{ File, Dir string }

// Record is what the program did.
type Record struct {
	// Read lists the decoys that were opened.
	Read []string
	// Changes lists files that differ at the end, and MoreChanges counts those past the bound.
	Changes     []Change
	MoreChanges int
	// Lookups are names asked of DNS, and Dials the addresses tried, both past the proxy.
	Lookups, Dials []string
}

// Change is a file that was "created", "modified" or "deleted".
type Change struct {
	Path string `json:"path"`
	Kind string `json:"change"`
	Size int64  `json:"size"`
}

// Pack writes a folder as a tar archive that depends only on names, content and execute bits. Links
// are stored and never followed. Special files are left out, as is what skip accepts.
func Pack(w io.Writer, dir string, skip func(name string) bool) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	archive := tar.NewWriter(w)
	if err := packFolder(archive, root, ".", skip); err != nil {
		return err
	}
	return archive.Close()
}

func packFolder(archive *tar.Writer, root *os.Root, prefix string, skip func(string) bool) error {
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		header := &tar.Header{Name: path.Join(prefix, entry.Name()), Mode: 0o755}
		switch {
		case skip != nil && skip(header.Name):
		case entry.IsDir():
			err = packSubfolder(archive, root, header, skip)
		case entry.Type() == fs.ModeSymlink:
			header.Typeflag = tar.TypeSymlink
			if header.Linkname, err = root.Readlink(entry.Name()); err == nil {
				err = archive.WriteHeader(header)
			}
		case entry.Type().IsRegular():
			err = packFile(archive, root, header)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func packSubfolder(archive *tar.Writer, parent *os.Root, header *tar.Header, skip func(string) bool) error {
	root, err := parent.OpenRoot(path.Base(header.Name))
	if err != nil {
		return err
	}
	defer root.Close()
	header.Typeflag = tar.TypeDir
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	return packFolder(archive, root, header.Name, skip)
}

func packFile(archive *tar.Writer, root *os.Root, header *tar.Header) error {
	file, err := root.Open(path.Base(header.Name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if info.Mode()&0o100 == 0 {
		header.Mode = 0o644
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(archive, file, header.Size)
	return err
}
