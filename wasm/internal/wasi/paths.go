package wasi

import (
	"slices"
	"strings"
)

const (
	maxPath = 4096
	maxName = 255
)

// place is where a path leads. The node is nil if nothing has that name, and the name is empty
// for "." and "..".
type place struct {
	dir  *node
	name string
	node *node
	// slash says that the path ends in one, and so can name only a folder.
	slash bool
}

// find follows a path from an open folder, which it may not leave. The parent of the root is the root.
func (s *System) find(fd uint64, needed rights, path []byte) (place, errno) {
	d := s.descriptor(fd)
	switch failure := d.allows(needed); {
	case failure != success:
		return place{}, failure
	case len(path) > maxPath:
		return place{}, errLongName
	case len(path) == 0:
		return place{}, errNoEntry
	case slices.Contains(path, 0):
		return place{}, errInvalid
	case path[0] == '/' && d.node != s.tree.root:
		return place{}, errNotCapable
	}
	at := place{dir: d.node, node: d.node}
	for name := range strings.FieldsFuncSeq(string(path), func(r rune) bool { return r == '/' }) {
		switch dir := at.node; {
		case dir == nil || dir.parent == nil:
			return place{}, errNoEntry
		case !dir.isDir():
			return place{}, errNotDir
		case len(name) > maxName && dir.children[name] == nil:
			return place{}, errLongName
		case name == ".." && dir == d.node && dir != s.tree.root:
			return place{}, errNotCapable
		case name == "." || name == "..":
			at = place{dir: dir, node: dir.lookup(name)}
		default:
			at = place{dir: dir, name: name, node: dir.lookup(name)}
		}
	}
	if at.slash = path[len(path)-1] == '/'; at.slash && at.node != nil && !at.node.isDir() {
		return place{}, errNotDir
	}
	return at, success
}

type pathFunc func(*System, place, Memory, []uint64) errno

// onPath adapts a function whose first argument is a folder with some rights, and whose path is at another.
func onPath(needed rights, argument int, call pathFunc) func(*System, Memory, []uint64) errno {
	return func(s *System, m Memory, a []uint64) errno {
		at, failure := s.find(a[0], needed, m.Slice(a[argument], a[argument+1]))
		if failure != success {
			return failure
		}
		return call(s, at, m, a)
	}
}

func pathReadlink(_ *System, at place, _ Memory, _ []uint64) errno {
	if at.node == nil {
		return errNoEntry
	}
	return errInvalid
}

func pathCreateDirectory(s *System, at place, _ Memory, _ []uint64) errno {
	_, failure := s.tree.create(at, true)
	return failure
}

func pathOpen(s *System, at place, m Memory, a []uint64) errno {
	const create, directory, exclusive, truncate = 1, 2, 4, 8
	from, how, writes := s.open[a[0]], a[4], a[5]&rightWrite != 0
	switch {
	case how >= 2*truncate || a[7] > allFlags || how&create != 0 && how&directory != 0:
		return errInvalid
	case how&create != 0 && from.rights&rightCreateFile == 0,
		how&truncate != 0 && from.rights&rightPathSetSize == 0,
		a[5]&(rightRead|rightWrite)&^from.inheriting != 0:
		return errNotCapable
	}
	fd := slices.Index(s.open, nil)
	if fd < 0 && len(s.open) == maxOpen {
		return errOpenFiles
	} else if fd < 0 {
		fd, s.open = len(s.open), append(s.open, nil)
	}
	if how&create != 0 && (at.node == nil || how&exclusive != 0) {
		var failure errno
		if at.node, failure = s.tree.create(at, false); failure != success {
			return failure
		}
	}
	switch n := at.node; {
	case n == nil:
		return errNoEntry
	case n.isDir() && (how&(create|truncate) != 0 || writes):
		return errIsDir
	case !n.isDir() && how&directory != 0:
		return errNotDir
	case (writes || how&truncate != 0) && !n.writable:
		return errReadOnly
	case how&truncate != 0:
		s.tree.resize(n, 0)
	}
	at.node.opened++
	s.open[fd] = &descriptor{node: at.node, rights: granted(at.node, a[5]) & from.inheriting, flags: uint16(a[7])}
	if at.node.isDir() {
		s.open[fd].inheriting = from.inheriting
	}
	return m.put32(a[8], uint64(fd))
}

// removable says why a node, expected to be a folder or not, cannot be removed or replaced.
func removable(at place, isDir bool) errno {
	switch {
	case at.node == nil:
		return errNoEntry
	case at.name == "":
		return errInvalid
	case at.node.isDir() && !isDir:
		return errIsDir
	case !at.node.isDir() && isDir:
		return errNotDir
	case !at.dir.writable:
		return errReadOnly
	case len(at.node.children) > 0:
		return errNotEmpty
	}
	return success
}

func pathRemove(isDir bool) pathFunc {
	return func(s *System, at place, _ Memory, _ []uint64) errno {
		failure := removable(at, isDir)
		if failure == success {
			s.tree.remove(at)
		}
		return failure
	}
}

func pathRename(s *System, from place, m Memory, a []uint64) errno {
	to, failure := s.find(a[3], rightRenameTo, m.Slice(a[4], a[5]))
	switch {
	case failure != success:
		return failure
	case from.node == nil:
		return errNoEntry
	case from.name == "" || to.name == "":
		return errInvalid
	case to.slash && !from.node.isDir():
		return errNotDir
	case !from.dir.writable || !to.dir.writable:
		return errReadOnly
	case from.node == to.node:
		return success
	}
	for above := to.dir; above != s.tree.root; above = above.parent {
		if above == from.node {
			return errInvalid
		}
	}
	if to.node != nil {
		if failure := removable(to, from.node.isDir()); failure != success {
			return failure
		}
		s.tree.remove(to)
	}
	delete(from.dir.children, from.name)
	to.dir.children[strings.Clone(to.name)], from.node.parent = from.node, to.dir
	from.dir.touch()
	to.dir.touch()
	from.node.changed = to.dir.changed
	return success
}
