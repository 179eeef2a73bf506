package gotune

import (
	"slices"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// In a segment's code, a branch with this Y leaves the segment, for the one whose number is in X.
const leaves = 1

// unwind, in place of a segment's number, is the exit that returns 1 to unwind the stack.
const unwind = ^uint32(0)

// segment is code that is entered only at its top. It always ends by leaving.
type segment struct {
	code []bin.Instr
	// firstPC and lastPC are the values of the PC parameter that enter here.
	firstPC, lastPC int32
	// resumed says that the runtime may enter here.
	resumed bool

	next, previous []*segment
	// rank counts from 1 in reverse postorder. It is 0 where nothing leads here.
	rank int
	// header begins the innermost loop around this segment, other than one that this segment begins.
	header   *segment
	isHeader bool
	// body holds, in order, the segments whose header this is.
	body []*segment
}

// graph is a function's flow of control.
type graph struct {
	segments []*segment
	// top holds, in order, the segments that have no header.
	top []*segment
}

var loadSP = []bin.Instr{bin.With(bin.GlobalGet, globalSP), set(localSP)}

// parse reads the layout that cmd/internal/obj/wasm gives a function, or returns nil:
//
//	loadSP [block $unwind] [loop $jump] block... local.get PC; br_table; end
//	segment; end; ...; segment [end $jump] unreachable [end $unwind; i32.const 1] end
func parse(code []bin.Instr) *graph {
	if !begins(code, loadSP...) {
		return nil
	}
	code = code[len(loadSP):]
	opened := slices.IndexFunc(code, func(in bin.Instr) bool { return in.Op != bin.Block && in.Op != bin.Loop || in.Value != bin.Void })
	if opened < 2 || !begins(code[opened:], get(localPC), bin.Do(bin.BrTable), bin.Do(bin.End)) {
		return nil
	}
	table := code[opened+1].Targets
	count := int(table[len(table)-1].Label) + 1
	outer := opened - count
	if outer < 0 || outer > 2 {
		return nil
	}
	p := parser{table: table, code: code[opened+3:], jump: -1, unwind: -1}
	for level, in := range code[:opened] {
		switch {
		case in.Op == bin.Loop && level == outer-1:
			p.jump = level
		case in.Op == bin.Block && level == 0 && outer > 0:
			p.unwind = level
		case in.Op == bin.Loop || level < outer:
			return nil
		}
	}
	g := &graph{}
	for number := range count {
		s := p.segment(uint32(number), opened-1-number, number == count-1)
		if s == nil {
			return nil
		}
		g.segments = append(g.segments, s)
	}
	if !p.atEpilogue() || !g.assignPCs(table) {
		return nil
	}
	g.link()
	return g
}

type parser struct {
	table []bin.Target
	code  []bin.Instr
	// jump and unwind are the levels of those labels, from the outside, or -1.
	jump, unwind int
}

// segment reads up to the end of a segment that has so many blocks around it.
func (p *parser) segment(number uint32, around int, last bool) *segment {
	s := &segment{}
	for depth := 0; len(p.code) > 0; {
		in := p.code[0]
		p.code = p.code[1:]
		switch {
		case in.Op == bin.Nop:
			continue
		case in.Op == bin.End && depth == 0:
			if last {
				s.code = append(s.code, bin.Do(bin.Unreachable))
			} else if !endsByLeaving(s.code) {
				s.code = append(s.code, bin.Instr{Op: bin.Br, X: number + 1, Y: leaves})
			}
			return s
		case in.Op == bin.End:
			depth--
		case in.Op == bin.BrTable || in.Op == bin.TryTable:
			return nil
		case in.Op.Opens():
			depth++
		case (in.Op == bin.Br || in.Op == bin.BrIf) && int(in.X) >= depth:
			level, size := around+depth-1-int(in.X), len(s.code)
			switch {
			case level < 0:
				return nil
			case level == p.unwind:
				in.X = unwind
			case level == p.jump && in.Op == bin.Br && size >= 2 && s.code[size-2].Op == bin.I32Const && begins(s.code[size-1:], set(localPC)):
				in.X = p.table[min(uint64(s.code[size-2].Value), uint64(len(p.table)-1))].Label
				s.code = s.code[:size-2]
			default:
				return nil
			}
			in.Y = leaves
		}
		s.code = append(s.code, in)
	}
	return nil
}

func endsByLeaving(code []bin.Instr) bool {
	return len(code) > 0 && slices.Contains([]bin.Op{bin.Br, bin.Return, bin.Unreachable}, code[len(code)-1].Op)
}

// atEpilogue checks what follows the last segment. Without the loop, that segment took the unreachable.
func (p *parser) atEpilogue() bool {
	var want []bin.Instr
	if p.jump >= 0 {
		want = []bin.Instr{bin.Do(bin.Unreachable), bin.Do(bin.End)}
	}
	if p.unwind >= 0 {
		want = append(want, bin.Const(1), bin.Do(bin.End))
	}
	return len(p.code) == len(want) && begins(p.code, want...)
}

func (g *graph) assignPCs(table []bin.Target) bool {
	number := uint32(0)
	for pc, target := range table {
		if target.Label != number {
			if number++; target.Label != number || int(number) == len(g.segments) || pc == 0 {
				return false
			}
			g.segments[number].firstPC = int32(pc)
		}
		g.segments[number].lastPC = int32(pc)
	}
	g.segments[number].lastPC = 0xffff
	return true
}

// link finds the edges, and the segments that the runtime resumes: the first, after it grows the
// stack; one that follows a call; and one that begins with the call of deferreturn, after a recover.
func (g *graph) link() {
	g.segments[0].resumed = true
	for number, s := range g.segments {
		for i, in := range s.code {
			if in.Y != leaves || in.Op != bin.Br && in.Op != bin.BrIf {
				continue
			}
			if in.X != unwind {
				s.next = append(s.next, g.segments[in.X])
			} else if i == len(s.code)-2 && number+1 < len(g.segments) {
				g.segments[number+1].resumed = true
				s.resumed = s.resumed || begins(s.code, get(localSP), bin.Const(8), bin.Do(bin.I32Sub))
			}
		}
	}
}

// findLoops orders the segments and nests them. It fails on a loop that has two ways in.
func (g *graph) findLoops() bool {
	var order []*segment
	var visit func(*segment)
	visit = func(s *segment) {
		if s.rank != 0 {
			return
		}
		s.rank = -1
		// Later segments go first, so that the order stays close to the one that the compiler chose.
		slices.SortFunc(s.next, func(a, b *segment) int { return int(b.firstPC - a.firstPC) })
		for _, next := range s.next {
			next.previous = append(next.previous, s)
			visit(next)
		}
		order = append(order, s)
	}
	// Only the runtime leads to some segments. They rank before the entry, so their edges run forward.
	for _, s := range g.segments {
		if s.resumed {
			visit(s)
		}
	}
	ranked := slices.Clone(order)
	slices.Reverse(ranked)
	for i, s := range ranked {
		s.rank = i + 1
	}
	for _, header := range order { // Inner loops come first.
		if !header.gather() {
			return false
		}
	}
	for _, s := range ranked {
		if s.header == nil {
			g.top = append(g.top, s)
		} else {
			s.header.body = append(s.header.body, s)
		}
	}
	return true
}

// gather makes h the header of all that lies on a way from h back to it.
func (h *segment) gather() bool {
	var pending []*segment
	for _, from := range h.previous {
		if from.rank >= h.rank {
			h.isHeader, pending = true, append(pending, from)
		}
	}
	for len(pending) > 0 {
		s := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for s.header != nil {
			s = s.header
		}
		if s.rank < h.rank {
			return false
		}
		if s != h {
			s.header, pending = h, append(pending, s.previous...)
		}
	}
	return true
}
