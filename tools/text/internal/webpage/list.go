package webpage

import (
	"strconv"
	"strings"

	"github.com/cordon/cordon/tools/internal/label"
)

// numbering is the state of the innermost list.
type numbering struct {
	// form is 0 for bullets, or one of "1aAiI".
	form       byte
	next, step int
	// adopted is the index of a list that was written within the item before it.
	adopted int32
}

func (r *renderer) listOf(i int32) {
	outer := r.list
	r.list = numbering{}
	if r.nodes[i].tag == olTag {
		r.list = numbering{form: '1', next: 1, step: 1}
		if form := r.attribute(i, "type"); len(form) == 1 && strings.Contains("aAiI", string(form)) {
			r.list.form = form[0]
		}
		if r.attribute(i, "reversed") != nil {
			r.list.next, r.list.step = 0, -1
			for child := i + 1; child < r.nodes[i].after; child = r.nodes[child].after {
				if r.nodes[child].tag == liTag {
					r.list.next++
				}
			}
		}
		r.list.next = r.number(i, "start", r.list.next)
	}
	r.block(i)
	r.list = outer
}

func (r *renderer) item(i int32) {
	marker := ""
	if r.list.form != 0 {
		number := r.number(i, "value", r.list.next)
		marker, r.list.next = spell(number, r.list.form)+".", number+r.list.step
	}
	r.w.BeginItem(marker)
	r.spaced = true
	r.children(i)
	// Editors nest a list by putting it after an item, not within it.
	next := r.nodes[i].after
	if len(r.path) > 1 {
		parent := r.path[len(r.path)-2].index
		if next < r.nodes[parent].after && r.nodes[next].tag == textTag && isBlank(r.src[r.nodes[next].start:r.nodes[next].end]) {
			next++
		}
		if next < r.nodes[parent].after && kinds[r.nodes[next].tag].role == list && kinds[r.nodes[parent].tag].role == list {
			r.node(next)
			r.list.adopted = next
		}
	}
	r.w.EndItem()
	r.spaced = true
}

func spell(number int, form byte) string {
	text := ""
	switch {
	case form == '1' || number < 1 || number > 3999:
		return strconv.Itoa(number)
	case form|0x20 == 'a':
		for ; number > 0; number = (number - 1) / 26 {
			text = string(rune('a'+(number-1)%26)) + text
		}
	default:
		text = label.Number("lowerRoman", number)
	}
	if form < 'a' {
		return strings.ToUpper(text)
	}
	return text
}
