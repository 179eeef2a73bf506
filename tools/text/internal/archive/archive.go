// Package archive hands the members of ZIP, tar, gzip and bzip2 files to the host, which converts
// each in a sandbox of its own.
package archive

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/internal/unzip"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// defaultBudget is how far members may expand when the host does not say.
const defaultBudget = 256 << 20

func budget(f *source.File) int64 {
	if limit, err := strconv.ParseInt(f.Call.Arg("max_expanded_bytes"), 10, 64); err == nil {
		return limit
	}
	return defaultBudget
}

func overBudget(limit int64) error {
	size := strconv.FormatInt(limit, 10) + " bytes"
	if limit >= 1<<20 {
		size = strconv.FormatInt(limit>>20, 10) + " MiB"
	}
	return sdk.LimitExceeded("the archive expands to more than the %s allowed, as a zip bomb does; if it is sound, select fewer members or raise documents.expanded", size)
}

// member is a file within an archive.
type member struct {
	name string
	size int64
	read func() ([]byte, error)
}

// ConvertZIP writes the members of a ZIP archive.
func ConvertZIP(f *source.File, a *unzip.Archive) error {
	f.Format = "zip"
	// One name is too short to tell its encoding by.
	var legacy []byte
	for i := range a.Files {
		if !a.Files[i].UTF8 {
			legacy = append(append(legacy, a.Files[i].Name...), '\n')
		}
	}
	encoding := charset.Detect(legacy)
	var members []member
	for i := range a.Files {
		file := &a.Files[i]
		name := file.Name
		if !file.UTF8 {
			name = encoding.String([]byte(name))
		}
		if !strings.HasSuffix(name, "/") {
			members = append(members, member{name, file.Size, file.Bytes})
		}
	}
	return write(f, members)
}

// isLitter reports whether a member is what a file manager keeps for itself.
func isLitter(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(name, "__MACOSX/") || strings.HasPrefix(base, "._") || base == ".DS_Store" || base == "Thumbs.db"
}

// write attaches the selected members under their names. It fails only if it can read none.
func write(f *source.File, all []member) error {
	var members []member
	var names []string
	for _, m := range all {
		if isLitter(m.name) {
			f.Out.Omit("files of Finder and Explorer")
		} else {
			members, names = append(members, m), append(names, m.name)
		}
	}
	f.Selects = true
	selection, err := doc.Select(f.Select, "member", len(members), names)
	if err != nil {
		return err
	}
	limit, total, count := budget(f), int64(0), 0
	for i, m := range members {
		if !selection.Has(i + 1) {
			continue
		}
		if total += m.size; total > limit {
			return overBudget(limit)
		}
		count++
	}
	if count > wire.MaxParts {
		return sdk.LimitExceeded("the archive has %d members, and the fixed limit for one call is %d; select some, as in \"1-1000\"", count, wire.MaxParts)
	}
	if most, err := strconv.Atoi(f.Call.Arg("max_members")); err == nil && count > most {
		return sdk.LimitExceeded("the archive has %d members, and the limit is %d; select some, as in \"1-%[2]d\", or raise documents.members", count, most)
	}
	if count == 0 {
		f.Call.Warn("the archive has no files")
	}
	var firstFault error
	for i, m := range members {
		if !selection.Has(i + 1) {
			continue
		}
		f.Out.Heading(2)
		f.Out.Text(m.name)
		data, err := m.read()
		if err != nil {
			f.Out.Unread(m.name, err.Error())
			firstFault, count = cmp.Or(firstFault, err), count-1
		} else if len(data) > 0 {
			f.Out.Attach(m.name, data)
		}
	}
	if count == 0 {
		return firstFault
	}
	return nil
}
