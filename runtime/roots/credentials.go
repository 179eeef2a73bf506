package roots

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/internal/credential"
)

// Withhold replaces the list of the files that no tool gets. Call it before the roots are in use.
func (r *Roots) Withhold(list credential.List) { r.credentials = list }

// Credentials returns that list, knowing the links that give files other names: those by which the
// roots were named and these places reached, and the dotfiles at the top of each root.
func (r *Roots) Credentials(reached ...*Place) credential.List {
	list := r.credentials
	for _, root := range r.roots {
		list = list.Linked(root.given, root.Path)
		for path, target := range root.dotLinks() {
			list = list.Linked(path, target)
		}
	}
	for _, place := range reached {
		for _, alias := range place.aliases {
			list = list.Linked(alias, place.Path())
		}
	}
	return list
}

// isCredential counts a folder, such as .ssh, when a file of any name in it would be one.
func (r *Roots) isCredential(place *Place) bool {
	path := place.Path()
	if place.IsDir() {
		path = filepath.Join(path, "file")
	}
	return r.Credentials(place).Has(path)
}

// dotLinks names the links among a folder's dotfiles, as of the folder's last change.
type dotLinks struct {
	of    fs.FileInfo
	paths []string
}

// dotLinks maps each of them that leads below the root to its target.
func (r *root) dotLinks() map[string]string {
	info, err := os.Lstat(r.Path)
	if err != nil {
		return nil
	}
	known := r.links.Load()
	if known == nil || !os.SameFile(info, known.of) || !info.ModTime().Equal(known.of.ModTime()) {
		known = &dotLinks{of: info}
		entries, _ := os.ReadDir(r.Path) // A root may be closed to listing, and open to reading.
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink && entry.Name()[0] == '.' {
				known.paths = append(known.paths, filepath.Join(r.Path, entry.Name()))
			}
		}
		r.links.Store(known)
	}
	targets := map[string]string{}
	for _, path := range known.paths {
		if target, err := filepath.EvalSymlinks(path); err == nil && strings.HasPrefix(target, r.Path+string(filepath.Separator)) {
			targets[path] = target
		}
	}
	return targets
}
