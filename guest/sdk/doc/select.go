package doc

import (
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
)

// Selection is a set of pages, sheets, slides or chapters. The zero value has them all.
type Selection struct{ ranges [][2]int }

// Has reports whether the part with this number, counted from 1, is selected.
func (s Selection) Has(number int) bool {
	for _, r := range s.ranges {
		if number >= r[0] && number <= r[1] {
			return true
		}
	}
	return s.ranges == nil
}

// Select reads a `select` argument, such as "1-3,7", "5-" or "Summary,Q1", for a document with count
// parts. unit is what one part is called, such as "page". names, which may be nil, holds the parts'
// names in order. A name matches in any case, and wins over a number. A range may run past the end.
func Select(spec, unit string, count int, names []string) (Selection, error) {
	var s Selection
	if spec = strings.TrimSpace(spec); spec == "" {
		return s, nil
	}
	items := []string{spec} // A name may have a comma in it.
	if named(spec, names) == 0 {
		items = strings.Split(spec, ",")
	}
	for _, item := range items {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		if n := named(item, names); n > 0 {
			s.ranges = append(s.ranges, [2]int{n, n})
			continue
		}
		first, last, ok := numberRange(item)
		switch {
		case !ok && len(names) > 0:
			return s, sdk.InvalidInput("select: no %s is named %q; use numbers such as \"1-3,7\", or one of %s", unit, item, quoted(names))
		case !ok:
			return s, sdk.InvalidInput("select: %q is not a %s number or range; write it like \"1-3,7\" or \"5-\"", item, unit)
		case first > last:
			return s, sdk.InvalidInput("select: the range %q runs backwards; put the lower number first", item)
		case first < 1 || first > count:
			return s, sdk.InvalidInput("select: there is no %s %d; the document has %d, numbered from 1", unit, first, count)
		}
		s.ranges = append(s.ranges, [2]int{first, last})
	}
	if s.ranges == nil {
		return s, sdk.InvalidInput("select: %q names no %s; write it like \"1-3,7\" or \"5-\"", spec, unit)
	}
	return s, nil
}

// WarnNoSelect warns, if the caller gave `select`, that the format has no parts to select.
func WarnNoSelect(call *sdk.Call, document *sdk.Document) {
	if strings.TrimSpace(document.Select) != "" {
		call.Warn("select was ignored: this format has no pages, sheets, slides or chapters")
	}
}

// named returns the number of the part with this name, or 0.
func named(name string, names []string) int {
	found := 0
	for i, candidate := range names {
		if candidate == name {
			return i + 1
		}
		if found == 0 && strings.EqualFold(strings.TrimSpace(candidate), name) {
			found = i + 1
		}
	}
	return found
}

func numberRange(item string) (first, last int, ok bool) {
	low, high, isRange := strings.Cut(strings.ReplaceAll(item, "–", "-"), "-")
	low, high = strings.TrimSpace(low), strings.TrimSpace(high)
	switch {
	case !isRange:
		high = low
	case low == "" && high != "":
		low = "1"
	case high == "":
		high = "2147483647"
	}
	from, errLow := strconv.ParseUint(low, 10, 31)
	to, errHigh := strconv.ParseUint(high, 10, 31)
	return int(from), int(to), errLow == nil && errHigh == nil
}

func quoted(names []string) string {
	const shown = 30
	var items []string
	for _, name := range names[:min(len(names), shown)] {
		items = append(items, strconv.Quote(name))
	}
	if len(names) > shown {
		items = append(items, "…")
	}
	return strings.Join(items, ", ")
}
