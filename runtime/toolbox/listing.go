package toolbox

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/roots"
)

// listing describes folders as a CSV file. Names are untrusted text, and so go through a parser as any
// other does. With several folders, each name is a whole path.
func listing(folders []*roots.Place) (runtime.File, error) {
	file, rows := runtime.File{Name: "listing.csv", Origin: runtime.Internal}, [][]string{{"name", "type", "bytes", "modified"}}
	for _, folder := range folders {
		entries, more, err := folder.Entries()
		if err != nil {
			return file, err
		}
		for _, entry := range entries {
			name, kind, size := entry.Name(), "other", ""
			if len(folders) > 1 {
				name = filepath.Join(folder.Path(), name)
			}
			switch {
			case entry.IsDir():
				name, kind = name+"/", "folder"
			case entry.Mode()&fs.ModeSymlink != 0:
				kind = "link"
			case entry.Mode().IsRegular():
				kind, size = "file", strconv.FormatInt(entry.Size(), 10)
			}
			rows = append(rows, []string{spelled(name), kind, size, entry.ModTime().UTC().Format(time.RFC3339)})
		}
		if more {
			rows = append(rows, []string{fmt.Sprintf("(entries beyond %d are left out)", roots.MaxEntries), "", "", ""})
		}
		file.Origin = max(file.Origin, folder.Origin)
	}
	table := bytes.NewBufferString("\uFEFF")
	err := csv.NewWriter(table).WriteAll(rows)
	file.Data = table.Bytes()
	return file, err
}

// spelled returns a name that a reader can pass back. A parser drops what cannot be seen, so a name
// with any such character becomes a JSON string.
func spelled(name string) string {
	unseen := func(r rune) bool {
		return !unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	}
	name = strings.ToValidUTF8(name, "\uFFFD")
	if !strings.ContainsFunc(name, unseen) && strings.TrimSpace(name) == name && name[0] != '"' {
		return name
	}
	var quoted strings.Builder
	for _, r := range name {
		if !unseen(r) && r != '"' && r != '\\' {
			quoted.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&quoted, `\u%04x`, unit)
		}
	}
	return `"` + quoted.String() + `"`
}
