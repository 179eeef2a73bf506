package wasi

// times are when a node was last read, written, and changed in any way. A read leaves them as they are.
type times struct{ accessed, modified, changed uint64 }

// touch records a change of content.
func (t *times) touch() {
	t.modified = now(clockRealtime)
	t.changed = t.modified
}

func fdFilestatGet(_ *System, d *descriptor, m Memory, a []uint64) errno {
	return putFilestat(m.Slice(a[1], 64), d.node)
}

func pathFilestatGet(_ *System, at place, m Memory, a []uint64) errno {
	if at.node == nil {
		return errNoEntry
	}
	return putFilestat(m.Slice(a[4], 64), at.node)
}

func putFilestat(stat []byte, n *node) errno {
	clear(stat)
	if stat[16] = fileType(n); n == nil || n.parent != nil {
		stat[24] = 1 // One link.
	}
	if n != nil {
		le.PutUint64(stat[8:], n.inode)
		for i, value := range [...]uint64{uint64(len(n.data)), n.accessed, n.modified, n.changed} {
			le.PutUint64(stat[32+8*i:], value)
		}
	}
	return success
}

func fdSetTimes(_ *System, d *descriptor, _ Memory, a []uint64) errno {
	return setTimes(d.node, a[1], a[2], a[3])
}

func pathSetTimes(_ *System, at place, _ Memory, a []uint64) errno {
	return setTimes(at.node, a[4], a[5], a[6])
}

// setTimes takes two flags for each time, which exclude each other.
func setTimes(n *node, accessed, modified, flags uint64) errno {
	const given, current, both = 1, 2, 3
	forAccessed, forModified := flags&both, flags>>2
	switch {
	case forAccessed == both || forModified >= both:
		return errInvalid
	case n == nil:
		return errNoEntry
	case !n.writable:
		return errReadOnly
	}
	n.changed = now(clockRealtime)
	n.accessed = [...]uint64{n.accessed, given: accessed, current: n.changed}[forAccessed]
	n.modified = [...]uint64{n.modified, given: modified, current: n.changed}[forModified]
	return success
}
