package gotune

import (
	"slices"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// label is an open block: the one that ends before a segment, or the loop that a segment begins.
type label struct {
	segment *segment
	loop    bool
}

type emitter struct {
	*graph
	code   []bin.Instr
	labels []label
	// resume is a local that holds the PC while the function is on its way to that PC, and 0 otherwise.
	resume uint32
}

// emit writes the function with a loop for each of its loops, and a block for each forward jump.
// The way to a resumed segment goes down through the headers of the loops around it.
func (g *graph) emit(resume uint32) []bin.Instr {
	e := &emitter{graph: g, resume: resume}
	e.add(get(localPC), set(resume))
	e.open(bin.Block, label{})
	e.scope(nil, g.top)
	e.add(bin.Do(bin.End), bin.Const(1), bin.Do(bin.End))
	return e.code
}

func (e *emitter) add(instrs ...bin.Instr) { e.code = append(e.code, instrs...) }

func (e *emitter) open(op bin.Op, l label) {
	e.add(bin.Do(op))
	e.labels = append(e.labels, l)
}

func (e *emitter) close() {
	e.add(bin.Do(bin.End))
	e.labels = e.labels[:len(e.labels)-1]
}

// depth returns the number of a label, or -1 if it is not open.
func (e *emitter) depth(l label) int {
	for i, open := range slices.Backward(e.labels) {
		if open == l {
			return len(e.labels) - 1 - i
		}
	}
	return -1
}

// scope writes the inside of a header's loop, or, for nil, the function.
func (e *emitter) scope(header *segment, members []*segment) {
	if header != nil {
		members = append([]*segment{header}, members...)
	}
	first := header
	if header == nil {
		first = e.segments[0]
	}
	labelled := make([]bool, len(members))
	var resumed []*segment
	for i, s := range slices.Backward(members) {
		inner := s.isHeader && s != header
		if s.resumed || inner && len(s.resumedInside(nil)) > 0 {
			resumed, labelled[i] = append(resumed, s), true
		}
		// A segment that only the one before it leads to just continues that one.
		if s != header && (inner || i == 0 || len(s.previous) != 1 || !members[i-1].fallsInto(s, e.graph) || members[i-1].isHeader && members[i-1] != header) {
			labelled[i] = true
		}
		if labelled[i] {
			e.open(bin.Block, label{segment: s})
		}
	}
	if len(resumed) > 0 {
		e.dispatch(header, first, resumed)
	}
	for i, s := range members {
		if labelled[i] {
			e.close()
		}
		if s.isHeader && s != header {
			e.open(bin.Loop, label{s, true})
			e.scope(s, s.body)
			e.close()
			continue
		}
		code := s.code
		if i+1 < len(members) && s.fallsInto(members[i+1], e.graph) {
			code = code[:len(code)-1]
		}
		e.segment(s, code)
	}
}

func (s *segment) fallsInto(next *segment, g *graph) bool {
	last := s.code[len(s.code)-1]
	return last.Op == bin.Br && last.Y == leaves && last.X != unwind && g.segments[last.X] == next
}

// resumedInside appends the resumed segments of the loop that s begins, s included.
func (s *segment) resumedInside(found []*segment) []*segment {
	if s.resumed {
		found = append(found, s)
	}
	for _, inner := range s.body {
		found = inner.resumedInside(found)
	}
	return found
}

// dispatch goes to first in the ordinary case, and otherwise to the member that holds the PC.
func (e *emitter) dispatch(header, first *segment, members []*segment) {
	e.add(get(e.resume))
	e.open(bin.If, label{loop: true})
	for _, member := range members {
		targets := []*segment{member}
		if member != header {
			targets = member.resumedInside(nil)
		}
		for _, target := range targets {
			e.add(get(e.resume), bin.Const(target.firstPC), bin.Do(bin.I32Sub), bin.Const(target.lastPC-target.firstPC), bin.Do(bin.I32LeU),
				bin.With(bin.BrIf, uint32(e.depth(label{segment: member}))))
		}
	}
	e.add(bin.Do(bin.Unreachable))
	e.close()
	if depth := e.depth(label{segment: first}); depth > 0 {
		e.add(bin.With(bin.Br, uint32(depth)))
	}
}

func (e *emitter) segment(s *segment, code []bin.Instr) {
	if s.resumed {
		// No local lives across a call, so this is all the state that the two ways in have to agree on.
		e.add(bin.Const(0), set(e.resume))
		e.add(loadSP...)
	}
	nested := 0
	for _, in := range code {
		switch {
		case in.Op.Opens():
			nested++
		case in.Op == bin.End:
			nested--
		case in.Y == leaves && (in.Op == bin.Br || in.Op == bin.BrIf):
			var target label
			if in.X != unwind {
				target.segment = e.segments[in.X]
				target.loop = target.segment.rank <= s.rank
			}
			in = bin.With(in.Op, uint32(nested+e.depth(target)))
		}
		e.add(in)
	}
}
