package doc

import (
	"strconv"
	"strings"
)

// tally counts one kind of thing that was left out.
type tally struct {
	what  string
	count int
}

// OmitHidden reports whether to leave out a piece of text that a reader would not see, which is so
// unless the caller asked for hidden text. It counts the piece for one warning, under a plural such
// as "hidden runs".
func (w *Writer) OmitHidden(what string) bool {
	if !w.includeHidden {
		w.hidden = count(w.hidden, what)
	}
	return !w.includeHidden
}

// Omit counts something that is left out for one warning, under a plural such as "embedded objects".
func (w *Writer) Omit(what string) { w.omitted = count(w.omitted, what) }

func count(tallies []tally, what string) []tally {
	for i := range tallies {
		if tallies[i].what == what {
			tallies[i].count++
			return tallies
		}
	}
	return append(tallies, tally{what, 1})
}

func (w *Writer) warn() {
	if w.invisible > 0 {
		w.hidden = append(w.hidden, tally{"invisible Unicode characters", w.invisible})
	}
	if len(w.hidden) > 0 {
		w.call.Warn("left out hidden text: " + list(w.hidden) + "; set include_hidden to keep it")
	}
	if len(w.omitted) > 0 {
		w.call.Warn("left out: " + list(w.omitted))
	}
	w.hidden, w.omitted, w.invisible = nil, nil, 0
}

func list(tallies []tally) string {
	items := make([]string, len(tallies))
	for i, t := range tallies {
		items[i] = t.what + " (" + strconv.Itoa(t.count) + ")"
	}
	return strings.Join(items, ", ")
}
