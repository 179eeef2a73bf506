package wasi

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// MaxEntries bounds the files and folders that a module makes.
const MaxEntries = 100_000

// Tree is a file system in memory. It has no links, and nothing above its root.
type Tree struct {
	// Full says that a write was refused for lack of space.
	Full bool

	root    *node
	space   int64
	entries int
	inodes  uint64
}

// node is a folder if it has children, and otherwise a file.
type node struct {
	inode    uint64
	writable bool
	children map[string]*node
	// parent is nil once the node is removed. The root is its own.
	parent *node
	data   []byte
	opened int
	times
}

func (n *node) isDir() bool { return n.children != nil }

// lookup returns what a name in a folder stands for, or nil. A removed folder has no names at all.
func (n *node) lookup(name string) *node {
	switch {
	case n.parent == nil || name == "..":
		return n.parent
	case name == ".":
		return n
	}
	return n.children[name]
}

// NewTree returns a tree with a read-only root, whose files may grow to space bytes in all.
func NewTree(space int64) *Tree {
	t := &Tree{space: space}
	t.root = t.newNode(true)
	t.root.parent = t.root
	return t
}

// AddFolder adds a folder to the root.
func (t *Tree) AddFolder(name string, writable bool) {
	t.attach(t.root, name, true).writable = writable
}

// AddFile adds a read-only file at a clean, relative path, with the folders above it. It shares data.
func (t *Tree) AddFile(path string, data []byte) error {
	at, names := t.root, strings.Split(path, "/")
	for i, name := range names {
		next, isDir := at.children[name], i < len(names)-1
		if next == nil {
			next = t.attach(at, name, isDir)
		} else if !isDir || !next.isDir() {
			return fmt.Errorf("two input files claim the name /%s", strings.Join(names[:i+1], "/"))
		}
		at = next
	}
	at.data, at.writable = data, false
	return nil
}

// Files yields the files under a folder of the root, in order of their relative paths. At a folder
// whose path is longer than maxPath, it yields that path with no data and goes no deeper.
func (t *Tree) Files(folder string, maxPath int) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) { walk(t.root.children[folder], "", maxPath, yield) }
}

func walk(dir *node, prefix string, maxPath int, yield func(string, []byte) bool) bool {
	for _, name := range slices.Sorted(maps.Keys(dir.children)) {
		child, path := dir.children[name], prefix+name
		if child.isDir() && len(path) <= maxPath {
			if !walk(child, path+"/", maxPath, yield) {
				return false
			}
		} else if !yield(path, child.data) {
			return false
		}
	}
	return true
}

func (t *Tree) newNode(isDir bool) *node {
	t.inodes++
	made := now(clockRealtime)
	n := &node{inode: t.inodes, times: times{made, made, made}}
	if isDir {
		n.children = map[string]*node{}
	}
	return n
}

func (t *Tree) attach(dir *node, name string, isDir bool) *node {
	child := t.newNode(isDir)
	child.writable, child.parent = dir.writable, dir
	dir.children[strings.Clone(name)] = child
	dir.touch()
	return child
}

func (t *Tree) create(at place, isDir bool) (*node, errno) {
	switch {
	case at.node != nil:
		return nil, errExists
	case at.slash && !isDir:
		return nil, errIsDir
	case !at.dir.writable:
		return nil, errReadOnly
	case at.dir.parent == nil:
		return nil, errNoEntry
	case t.entries >= MaxEntries:
		t.Full = true
		return nil, errNoSpace
	}
	t.entries++
	return t.attach(at.dir, at.name, isDir), success
}

func (t *Tree) remove(at place) {
	delete(at.dir.children, at.name)
	at.dir.touch()
	at.node.parent = nil
	t.release(at.node)
}

// release gives back what a node holds, once it has neither a name nor a descriptor.
func (t *Tree) release(n *node) {
	if n.parent == nil && n.opened == 0 {
		t.entries--
		t.resize(n, 0)
	}
}

func (t *Tree) resize(n *node, size uint64) errno {
	old := uint64(len(n.data))
	if size > old+uint64(t.space) {
		t.Full = true
		return errNoSpace
	}
	t.space -= int64(size) - int64(old)
	n.touch()
	switch {
	case size >= old:
		n.data = append(n.data, make([]byte, size-old)...)
	case size < uint64(cap(n.data))/2:
		n.data = slices.Clone(n.data[:size:size]) // A shorter slice would keep the whole array.
		if size == 0 {
			n.data = nil
		}
	default:
		n.data = n.data[:size]
	}
	return success
}
