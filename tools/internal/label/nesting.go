package label

// Nesting finds the depth of list items in formats where a list is a run of indented paragraphs.
// Authors nest by starting a new list further in as often as by raising the level.
type Nesting struct{ open []item }

type item struct{ list, level, indent int }

// minStep is the least difference in indentation, in twentieths of a point, that reads as nesting.
const minStep = 120

// Reset ends the run of items.
func (n *Nesting) Reset() { n.open = n.open[:0] }

// Depth takes the next item's list, its level in that list, and its indentation, or 0 if unknown.
func (n *Nesting) Depth(list, level, indent int) int {
	for last := len(n.open) - 1; last >= 0; last-- {
		above := n.open[last]
		inside := above.level < level
		if (above.list != list || above.level == level) && above.indent > 0 && indent > 0 {
			inside = above.indent+minStep <= indent
		}
		if inside {
			break
		}
		n.open = n.open[:last]
	}
	n.open = append(n.open, item{list, level, indent})
	return len(n.open) - 1
}
