package wasi

import (
	"maps"
	"math"
	"slices"
)

// maxOpen bounds the open descriptors, and the buffers in one read or write.
const maxOpen = 1024

// The kinds of file, and a descriptor's flags.
const (
	typeUnknown   = 0
	typeDirectory = 3
	typeRegular   = 4
	flagAppend    = 1
	allFlags      = 1<<5 - 1
)

// descriptor is an open file or folder if it has a node, and otherwise a standard stream.
type descriptor struct {
	node   *node
	stream *Stream
	offset uint64
	flags  uint16

	// inheriting bounds the rights of what is opened through a folder.
	rights, inheriting rights
	preopened          bool
	// listing keeps a folder's names in place between calls of fd_readdir.
	listing []string
}

// Mount opens a tree's root as "/", the only folder that the module is given.
func (s *System) Mount(tree *Tree) {
	s.descriptor(0)
	s.tree, s.open = tree, append(s.open, &descriptor{node: tree.root, rights: folderRights, inheriting: folderRights | fileRights, preopened: true})
}

func (s *System) descriptor(fd uint64) *descriptor {
	if s.open == nil {
		s.open = []*descriptor{
			{rights: commonRights | rightRead},
			{rights: commonRights | rightWrite, stream: &s.Stdout},
			{rights: commonRights | rightWrite, stream: &s.Stderr},
		}
	}
	if fd >= uint64(len(s.open)) {
		return nil
	}
	return s.open[fd]
}

// onDescriptor adapts a function whose first argument is a descriptor with some rights.
func onDescriptor(needed rights, call func(*System, *descriptor, Memory, []uint64) errno) func(*System, Memory, []uint64) errno {
	return func(s *System, m Memory, a []uint64) errno {
		d := s.descriptor(a[0])
		if failure := d.allows(needed); failure != success {
			return failure
		}
		return call(s, d, m, a)
	}
}

func nothingToDo(*System, *descriptor, Memory, []uint64) errno { return success }

func notSocket(*System, *descriptor, Memory, []uint64) errno { return errNotSocket }

func fdAdvise(_ *System, _ *descriptor, _ Memory, a []uint64) errno {
	const lastAdvice = 5
	if a[3] > lastAdvice {
		return errInvalid
	}
	return success
}

func fdClose(s *System, d *descriptor, _ Memory, a []uint64) errno {
	if s.open[a[0]] = nil; d.node != nil {
		d.node.opened--
		s.tree.release(d.node)
	}
	return success
}

func fdRenumber(s *System, d *descriptor, m Memory, a []uint64) errno {
	replaced := s.descriptor(a[1])
	if replaced == nil {
		return errBadFile
	}
	if replaced != d {
		fdClose(s, replaced, m, a[1:])
		s.open[a[0]], s.open[a[1]] = nil, d
	}
	return success
}

func fileType(n *node) byte {
	switch {
	case n == nil:
		return typeUnknown
	case n.isDir():
		return typeDirectory
	}
	return typeRegular
}

func fdStatGet(_ *System, d *descriptor, m Memory, a []uint64) errno {
	stat := m.Slice(a[1], 24)
	clear(stat)
	stat[0] = fileType(d.node)
	le.PutUint16(stat[2:], d.flags)
	return m.put64(a[1]+8, d.rights) | m.put64(a[1]+16, d.inheriting)
}

func fdSetFlags(_ *System, d *descriptor, _ Memory, a []uint64) errno {
	if a[1] > allFlags {
		return errInvalid
	}
	d.flags = uint16(a[1])
	return success
}

func fdSetSize(s *System, d *descriptor, _ Memory, a []uint64) errno {
	if a[1] > math.MaxInt64 {
		return errInvalid
	}
	return s.tree.resize(d.node, a[1])
}

func fdAllocate(s *System, d *descriptor, _ Memory, a []uint64) errno {
	if a[1] > math.MaxInt64 || a[2] > math.MaxInt64 {
		return errInvalid
	}
	return s.tree.resize(d.node, max(a[1]+a[2], uint64(len(d.node.data))))
}

func fdPrestatGet(_ *System, d *descriptor, m Memory, a []uint64) errno {
	if !d.preopened {
		return errBadFile
	}
	return m.put32(a[1], 0) | m.put32(a[1]+4, uint64(len("/")))
}

func fdPrestatDirName(_ *System, d *descriptor, m Memory, a []uint64) errno {
	if !d.preopened {
		return errBadFile
	}
	if copy(m.Slice(a[1], a[2]), "/") == 0 {
		return errLongName
	}
	return success
}

func fdSeek(_ *System, d *descriptor, m Memory, a []uint64) errno {
	bases := [...]uint64{0, d.offset, uint64(len(d.node.data))}
	if a[2] >= uint64(len(bases)) || bases[a[2]]+a[1] > math.MaxInt64 {
		return errInvalid
	}
	d.offset = bases[a[2]] + a[1]
	return m.put64(a[3], d.offset)
}

func fdTell(_ *System, d *descriptor, m Memory, a []uint64) errno {
	return m.put64(a[1], d.offset)
}

func fdRead(s *System, d *descriptor, m Memory, a []uint64) errno {
	return s.transfer(m, a, a[3], func(into []byte) (int, errno) { return s.read(d, &d.offset, into) })
}

func fdPread(s *System, d *descriptor, m Memory, a []uint64) errno {
	return s.transfer(m, a, a[4], func(into []byte) (int, errno) { return s.read(d, &a[3], into) })
}

func fdWrite(s *System, d *descriptor, m Memory, a []uint64) errno {
	if d.node != nil && d.flags&flagAppend != 0 {
		d.offset = uint64(len(d.node.data))
	}
	return s.transfer(m, a, a[3], func(from []byte) (int, errno) { return s.write(d, &d.offset, from) })
}

func fdPwrite(s *System, d *descriptor, m Memory, a []uint64) errno {
	return s.transfer(m, a, a[4], func(from []byte) (int, errno) { return s.write(d, &a[3], from) })
}

// transfer moves the buffers listed in arguments 1 and 2, in pieces, and stores the count at result.
func (s *System) transfer(m Memory, a []uint64, result uint64, move func([]byte) (int, errno)) errno {
	var total uint64
	for i := range min(a[2], maxOpen) {
		buffer := m.Slice(m.u32(a[1]+8*i), min(m.u32(a[1]+8*i+4), math.MaxInt32-total))
		for piece := range slices.Chunk(buffer, 1<<20) {
			s.Caller.Poll()
			n, failure := move(piece)
			if total += uint64(n); failure != success && total == 0 {
				return failure
			} else if n < len(piece) {
				return m.put32(result, total)
			}
		}
	}
	return m.put32(result, total)
}

func (s *System) read(d *descriptor, offset *uint64, into []byte) (int, errno) {
	data := s.Stdin
	if d.node != nil {
		data = d.node.data
	}
	n := copy(into, data[min(*offset, uint64(len(data))):])
	*offset += uint64(n)
	return n, success
}

func (s *System) write(d *descriptor, offset *uint64, from []byte) (int, errno) {
	switch {
	case d.stream != nil:
		d.stream.write(from)
		return len(from), success
	case *offset > math.MaxInt64:
		return 0, errInvalid
	}
	if failure := s.tree.resize(d.node, max(*offset+uint64(len(from)), uint64(len(d.node.data)))); failure != success {
		return 0, failure
	}
	*offset += uint64(copy(d.node.data[*offset:], from))
	return len(from), success
}

func fdReaddir(s *System, d *descriptor, m Memory, a []uint64) errno {
	buffer, cookie := m.Slice(a[1], a[2]), a[3]
	if cookie == 0 || d.listing == nil {
		s.forgetListings()
		d.listing = append([]string{".", ".."}, slices.Sorted(maps.Keys(d.node.children))...)
	}
	used := 0
	for ; cookie < uint64(len(d.listing)) && used < len(buffer); cookie++ {
		name := d.listing[cookie]
		if child := d.node.lookup(name); child != nil {
			entry := le.AppendUint64(le.AppendUint64(nil, cookie+1), child.inode)
			entry = append(le.AppendUint32(entry, uint32(len(name))), fileType(child), 0, 0, 0)
			used += copy(buffer[used:], append(entry, name...))
		}
	}
	return m.put32(a[4], uint64(used))
}

// forgetListings keeps many descriptors on one large folder from each holding all its names.
func (s *System) forgetListings() {
	held := 0
	for _, d := range s.open {
		if d == nil {
			continue
		}
		if held += len(d.listing); held > 2*MaxEntries {
			d.listing = nil
		}
	}
}
