package layout

import (
	"slices"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// rule is a line at a position on one axis, between two on the other.
type rule struct{ at, from, to float32 }

const (
	// touch is how near, in points, two rules come to count as meeting.
	touch = 2.6
	// maxRules and maxCells bound a table. More make a drawing.
	maxRules = 4000
	maxCells = 100_000
)

// mergeRules joins the page's rules into the longest lines that they form, sorted by position.
func mergeRules(p *page.Page, direction page.Direction) (horizontal, vertical []rule) {
	for _, box := range p.Rules {
		box = turnBox(box, direction, p)
		switch {
		case !(box.X0 > -far && box.X1 < far && box.Y0 > -far && box.Y1 < far):
		case box.Width() > box.Height():
			horizontal = append(horizontal, rule{(box.Y0 + box.Y1) / 2, box.X0, box.X1})
		default:
			vertical = append(vertical, rule{(box.X0 + box.X1) / 2, box.Y0, box.Y1})
		}
	}
	return merge(horizontal), merge(vertical)
}

func merge(rules []rule) []rule {
	const sameLine, shortest = 1.2, 5
	slices.SortFunc(rules, func(a, b rule) int { return compare(a.at, b.at) })
	merged := rules[:0]
	for from, to := 0, 0; from < len(rules); from = to {
		at := rules[from].at
		for to = from + 1; to < len(rules) && rules[to].at-at < sameLine; {
			to++
		}
		slices.SortFunc(rules[from:to], func(a, b rule) int { return compare(a.from, b.from) })
		first := len(merged)
		for _, r := range rules[from:to] {
			if n := len(merged); n > first && r.from-merged[n-1].to <= touch {
				merged[n-1].to = page.Max(merged[n-1].to, r.to)
			} else {
				merged = append(merged, rule{at, r.from, r.to})
			}
		}
	}
	return slices.DeleteFunc(merged, func(r rule) bool { return r.to-r.from < shortest })
}

// grid is the lattice of a group of rules that meet.
type grid struct {
	xs, ys []float32
	// wallLeft and wallAbove say which sides of each slot are drawn, row after row.
	wallLeft, wallAbove []bool
}

func (g *grid) box() page.Box {
	return page.Box{X0: g.xs[0], Y0: g.ys[0], X1: g.xs[len(g.xs)-1], Y1: g.ys[len(g.ys)-1]}
}

// findGrids returns the grids of at least two columns, the smallest first.
func findGrids(horizontal, vertical []rule, effort *int) []*grid {
	const mostGrids = 200
	if len(vertical) == 0 || len(horizontal) > maxRules || len(vertical) > maxRules {
		return nil
	}
	parent := make([]int, len(horizontal)+len(vertical))
	for i := range parent {
		parent[i] = i
	}
	root := func(i int) int {
		for parent[i] != i {
			parent[i] = parent[parent[i]]
			i = parent[i]
		}
		return i
	}
	for j, v := range vertical {
		i, _ := slices.BinarySearchFunc(horizontal, v.from-touch, func(h rule, y float32) int { return compare(h.at, y) })
		for ; i < len(horizontal) && horizontal[i].at <= v.to+touch; i++ {
			if h := &horizontal[i]; v.at >= h.from-touch && v.at <= h.to+touch {
				parent[root(i)] = root(len(horizontal) + j)
			}
		}
	}
	groups := make([][2][]rule, len(parent))
	for i, h := range horizontal {
		groups[root(i)][0] = append(groups[root(i)][0], h)
	}
	for j, v := range vertical {
		group := &groups[root(len(horizontal)+j)]
		group[1] = append(group[1], v)
	}
	var grids []*grid
	for _, group := range groups {
		if len(group[0]) == 0 || len(group[1]) == 0 || len(grids) == mostGrids || *effort < 0 {
			continue
		}
		if g := newGrid(group[0], group[1]); g != nil {
			grids = append(grids, g)
			*effort -= len(g.wallLeft)
		}
	}
	slices.SortStableFunc(grids, func(a, b *grid) int { return compare(a.box().Area(), b.box().Area()) })
	return grids
}

func newGrid(horizontal, vertical []rule) *grid {
	g := &grid{xs: positions(vertical, horizontal), ys: positions(horizontal, vertical)}
	columns, rows := len(g.xs)-1, len(g.ys)-1
	if columns < 2 || rows < 1 || columns*rows > maxCells {
		return nil
	}
	g.wallLeft, g.wallAbove = make([]bool, columns*rows), make([]bool, columns*rows)
	for _, v := range vertical {
		if column := slot(g.xs, v.at+0.01); v.at < g.xs[columns]-0.01 {
			for row := slot(g.ys, v.from); row < rows && (g.ys[row]+g.ys[row+1])/2 <= v.to; row++ {
				if (g.ys[row]+g.ys[row+1])/2 >= v.from {
					g.wallLeft[row*columns+column] = true
				}
			}
		}
	}
	for _, h := range horizontal {
		if row := slot(g.ys, h.at+0.01); h.at < g.ys[rows]-0.01 {
			for column := slot(g.xs, h.from); column < columns && (g.xs[column]+g.xs[column+1])/2 <= h.to; column++ {
				if (g.xs[column]+g.xs[column+1])/2 >= h.from {
					g.wallAbove[row*columns+column] = true
				}
			}
		}
	}
	return g
}

// positions returns where the rules lie, with a double rule counted once. A table may have no outer
// border, so the ends of the rules across them count too.
func positions(rules, across []rule) []float32 {
	const double = 3.5
	low, high := across[0].from, across[0].to
	for _, r := range across {
		low, high = page.Min(low, r.from), page.Max(high, r.to)
	}
	var all []float32
	if low < rules[0].at-2*double {
		all = append(all, low)
	}
	for _, r := range rules {
		if len(all) == 0 || r.at-all[len(all)-1] > double {
			all = append(all, r.at)
		}
	}
	if high > all[len(all)-1]+2*double {
		all = append(all, high)
	}
	return all
}

// slot returns the index of the interval between two edges that holds v, or the nearest one.
func slot(edges []float32, v float32) int {
	low, high := 0, len(edges)-2
	for low < high {
		if middle := (low + high + 1) / 2; edges[middle] <= v {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low
}

// ruleBetween reports whether a horizontal rule runs between two baselines, over a share of a width.
func (e *Engine) ruleBetween(upper, lower float32, span page.Box, share float32) bool {
	i, _ := slices.BinarySearchFunc(e.rules, upper, func(h rule, y float32) int { return compare(h.at, y) })
	covered := float32(0)
	for _, h := range e.rules[i:min(i+64, len(e.rules))] {
		if h.at >= lower {
			break
		}
		covered += page.Max(page.Min(h.to, span.X1)-page.Max(h.from, span.X0), 0)
	}
	return covered > share*span.Width()
}
