package roots

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/credential"
	"github.com/cordon/cordon/internal/pathname"
	"github.com/cordon/cordon/runtime"
)

// The limits of one path.
const (
	maxPath  = 4096
	maxLinks = 40
)

// Place is a regular file or a folder under a root.
type Place struct {
	// Root is the real path of the outermost root that holds the place, and Relative the way from
	// there, with no link in it.
	Root, Relative string
	// Origin is the least trusted label among the roots that the path passed through.
	Origin runtime.Origin

	roots *Roots
	given string
	// aliases are the whole path as it stood before each link on the way.
	aliases []string
	root    *folder
	info    fs.FileInfo
}

// IsDir reports whether the place is a folder.
func (p *Place) IsDir() bool { return p.info.IsDir() }

// Path returns the place's real path.
func (p *Place) Path() string { return filepath.Join(p.Root, p.Relative) }

// A scheme has at least two letters, so that C://data is a path.
var url = regexp.MustCompile(`^(?i:[a-z][a-z0-9+.-]+://|file:|data:)`)

var (
	errOutside = errors.New("outside the roots")
	errGone    = errors.New("the root is gone")
)

// Find resolves a path that leads to one place.
func (r *Roots) Find(path string) (*Place, error) {
	places, err := r.FindAll(path)
	if err != nil {
		return nil, err
	}
	if len(places) > 1 {
		return nil, ambiguous(places)
	}
	return places[0], nil
}

func (r *Roots) setting() string {
	if r == nil || r.Setting == "" {
		return "--root"
	}
	return r.Setting
}

func ambiguous(places []*Place) error {
	return runtime.Errorf(runtime.ErrInvalidInput, "%s is under several roots: give its whole path, such as %s or %s", places[0].given, places[0].Path(), places[1].Path())
}

// FindAll returns the file that a path leads to, or the folders. A relative path is tried
// under each root, and then under the working folder, which counts only where it leads into a root.
func (r *Roots) FindAll(path string) (places []*Place, _ error) {
	switch {
	case len(path) > maxPath || strings.ContainsRune(path, 0):
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "a path has at most %d bytes, and no NUL", maxPath)
	case url.MatchString(path):
		return nil, runtime.Errorf(runtime.ErrDenied, "%.200q is a URL: pass the path of a file under a root", path)
	case len(r.all()) == 0:
		return nil, runtime.Errorf(runtime.ErrDenied, "there is no root, so no file can be read: name a folder with %s, or pass the content inline", r.setting())
	case slices.Contains(elements(path), ".."):
		return nil, runtime.Errorf(runtime.ErrDenied, `%s holds "..": name the file by its path under a root`, path)
	}
	candidates := []string{path}
	if !filepath.IsAbs(path) {
		candidates = nil
		for _, root := range r.roots {
			candidates = append(candidates, filepath.Join(root.Path, path))
		}
	}
	var missing, gone error
	for _, candidate := range candidates {
		place, err := r.find(path, candidate)
		switch {
		case errors.Is(err, errGone):
			gone = err
		case errors.Is(err, fs.ErrNotExist):
			missing = err
		case err != nil && places == nil:
			return nil, err
		case err != nil: // What cannot be read is no rival to what an earlier root has.
		case !slices.ContainsFunc(places, func(other *Place) bool { return other.Path() == place.Path() }):
			places = append(places, place)
		}
	}
	// Without one root, a listing or a search would pass for the whole.
	if gone != nil && (places == nil || places[0].IsDir()) {
		return nil, gone
	}
	if len(places) > 1 && slices.ContainsFunc(places, func(place *Place) bool { return !place.IsDir() }) {
		return nil, ambiguous(places)
	}
	if places != nil {
		return places, nil
	}
	if absolute, err := filepath.Abs(path); err == nil {
		if place, err := r.find(path, absolute); err == nil {
			return []*Place{place}, nil
		}
	}
	return nil, missing
}

func (r *Roots) find(given, absolute string) (*Place, error) {
	place, err := r.walk(absolute)
	switch {
	case errors.Is(err, errOutside):
		var paths []string
		for _, root := range r.roots {
			paths = append(paths, root.Path)
			if root.current() == nil && pathname.Within(root.Path, absolute) {
				return nil, runtime.Errorf(runtime.ErrInvalidInput, "the root %s is gone, or is now a link: make that folder again, or give a whole path under another root", root.Path).Because(errGone)
			}
		}
		return nil, runtime.Errorf(runtime.ErrDenied, "%s leads outside the roots (%s): move the file there, or name its folder with %s",
			given, strings.Join(paths, ", "), r.setting())
	case err != nil:
		return nil, pathError(given, err)
	case !place.info.Mode().IsRegular() && !place.IsDir():
		return nil, runtime.Errorf(runtime.ErrDenied, "%s is a device, a pipe or a socket: only regular files and folders are read", given)
	case r.isCredential(place):
		return nil, runtime.Errorf(runtime.ErrDenied, "%s is a well-known place for credentials, so no tool reads it. If it holds none, the operator can add to the configuration: %s = [%q]",
			given, credential.Setting, place.Path())
	}
	place.roots, place.given = r, given
	return place, nil
}

// walk follows an absolute path one element at a time, to see every root and link on the way. It
// knows a root by its identity and not its name, which letter case or a bind mount could disguise.
// Whatever goes wrong outside the roots is errOutside, so that errors say nothing of what is there.
func (r *Roots) walk(absolute string) (*Place, error) {
	place := &Place{Origin: runtime.Internal}
	folders := make([]*folder, len(r.labels))
	for i, root := range r.labels {
		folders[i] = root.current()
	}
	current, pending := top(absolute)
	// entered is the walked path at which place.root begins.
	entered, links := "", 0
	fail := func(err error) (*Place, error) {
		if place.root == nil {
			return nil, errOutside
		}
		return nil, err
	}
	for {
		info, err := os.Lstat(current)
		if err != nil {
			return fail(err)
		}
		if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			if target, err := os.Readlink(current); err == nil {
				if links++; links > maxLinks {
					return fail(errors.New("its links go round in a circle"))
				}
				if place.root == nil && entered != "" {
					// A link from a root has led to one that nobody labelled.
					place.Origin = max(place.Origin, runtime.External)
				}
				place.aliases = append(place.aliases, filepath.Join(current, filepath.Join(pending...)))
				if !filepath.IsAbs(target) {
					target = filepath.Dir(current) + string(filepath.Separator) + target
				}
				var ahead []string
				current, ahead = top(target)
				pending, place.root = append(ahead, pending...), nil
				continue
			}
		}
		for i, root := range r.labels {
			if folders[i] != nil && os.SameFile(info, folders[i].info) {
				if place.Origin = max(place.Origin, root.Origin); place.root == nil && i < len(r.roots) {
					place.root, entered = folders[i], current
				}
			}
		}
		if place.info = info; len(pending) == 0 {
			break
		}
		if !info.IsDir() {
			return fail(fs.ErrNotExist)
		}
		if pending[0] == ".." && current == entered {
			place.root = nil
		}
		current, pending = filepath.Join(current, pending[0]), pending[1:]
	}
	if place.root == nil {
		return nil, errOutside
	}
	var err error
	place.Root = place.root.path
	place.Relative, err = filepath.Rel(entered, current)
	return place, err
}

// top splits an absolute path into the top of its volume and the elements below.
func top(absolute string) (string, []string) {
	volume := filepath.VolumeName(absolute)
	return volume + string(filepath.Separator), elements(absolute[len(volume):])
}

func elements(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == filepath.Separator })
}

// Reach returns the least trusted origin of anything at or under a place.
func (r *Roots) Reach(place *Place) runtime.Origin {
	origin := place.Origin
	for _, root := range r.labels {
		for dir, parent := root.Path, ""; dir != parent; dir, parent = filepath.Dir(dir), dir {
			if info, err := os.Stat(dir); err != nil || os.SameFile(info, place.info) {
				origin = max(origin, root.Origin)
			}
		}
	}
	return origin
}
