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
}

// find follows a path from an open folder. The parent of the root is the root.
func (s *System) find(fd uint64, path []byte) (place, errno) {
	d := s.descriptor(fd)
	switch {
	case d == nil || d.node == nil:
		return place{}, errBadFile
	case len(path) > maxPath:
		return place{}, errLongName
	case len(path) == 0:
		return place{}, errNoEntry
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
		case name == ".":
			at = place{dir: dir, node: dir}
		case name == "..":
			at = place{dir: dir, node: dir.parent}
		default:
			at = place{dir, name, dir.children[name]}
		}
	}
	return at, success
}

type pathFunc func(*System, place, Memory, []uint64) errno

// onPath adapts a function whose first argument is a folder, and whose path is at another.
func onPath(argument int, call pathFunc) func(*System, Memory, []uint64) errno {
	return func(s *System, m Memory, a []uint64) errno {
		at, failure := s.find(a[0], m.Slice(a[argument], a[argument+1]))
		if failure != success {
			return failure
		}
		return call(s, at, m, a)
	}
}

func ifFound(result errno) pathFunc {
	return func(_ *System, at place, _ Memory, _ []uint64) errno {
		if at.node == nil {
			return errNoEntry
		}
		return result
	}
}

func pathCreateDirectory(s *System, at place, _ Memory, _ []uint64) errno {
	_, failure := s.tree.create(at, true)
	return failure
}

func pathFilestatGet(_ *System, at place, m Memory, a []uint64) errno {
	if at.node == nil {
		return errNoEntry
	}
	return putFilestat(m.Slice(a[4], 64), at.node)
}

func pathOpen(s *System, at place, m Memory, a []uint64) errno {
	const create, directory, exclusive, truncate, rightToWrite = 1, 2, 4, 8, 1 << 6
	how, writes := a[4], a[5]&rightToWrite != 0
	fd := slices.Index(s.open, nil)
	if fd < 0 && len(s.open) == maxOpen {
		return errOpenFiles
	} else if fd < 0 {
		fd, s.open = len(s.open), append(s.open, nil)
	}
	if how&create != 0 && how&directory == 0 && (at.node == nil || how&exclusive != 0) {
		var failure errno
		if at.node, failure = s.tree.create(at, false); failure != success {
			return failure
		}
	}
	switch n := at.node; {
	case n == nil:
		return errNoEntry
	case n.isDir() && (how&(create|truncate) != 0 || writes && how&directory == 0):
		return errIsDir
	case n.isDir():
		writes = false
	case how&directory != 0:
		return errNotDir
	case (writes || how&truncate != 0) && !n.writable:
		return errReadOnly
	case how&truncate != 0:
		s.tree.resize(n, 0)
	}
	at.node.opened++
	s.open[fd] = &descriptor{node: at.node, writable: writes, flags: uint16(a[7])}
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
	to, failure := s.find(a[3], m.Slice(a[4], a[5]))
	switch {
	case failure != success:
		return failure
	case from.node == nil:
		return errNoEntry
	case from.name == "" || to.name == "":
		return errInvalid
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
	return success
}
