package webpage

import "strings"

// screenWidth is the window, in pixels, for which media queries are answered.
const screenWidth = 1280

// certainty says whether a rule applies. "And" is min, and "or" is max.
type certainty uint8

const (
	never certainty = iota
	maybe
	always
)

func certainly(holds bool) certainty {
	if holds {
		return always
	}
	return never
}

// onScreen answers a list of media queries for a desktop's screen, of which only the width is known.
func onScreen(queries []byte) (answer certainty) {
	for query := range strings.SplitSeq(strings.ToLower(string(queries)), ",") {
		query = strings.Join(strings.Fields(strings.ReplaceAll(query, "(", " (")), " ")
		query, negated := strings.CutPrefix(strings.TrimPrefix(query, "only "), "not ")
		holds := always
		for term := range strings.SplitSeq(query, "and ") {
			holds = min(holds, mediaTerm(strings.TrimSpace(term)))
		}
		if strings.Contains(query, " or ") || strings.Contains(query, "not ") {
			holds = maybe
		} else if negated {
			holds = always - holds
		}
		answer = max(answer, holds)
	}
	return answer
}

func mediaTerm(term string) certainty {
	feature, bracketed := strings.CutPrefix(term, "(")
	if !bracketed {
		return certainly(term == "" || term == "all" || term == "screen")
	}
	feature = strings.ReplaceAll(strings.TrimSuffix(feature, ")"), " ", "")
	for _, bound := range []struct {
		prefix string
		least  bool
	}{{"min-width:", true}, {"min-device-width:", true}, {"width>", true}, {"max-width:", false}, {"max-device-width:", false}, {"width<", false}} {
		if value, found := strings.CutPrefix(feature, bound.prefix); found {
			if size, ok := pixels(strings.TrimPrefix(value, "=")); ok {
				return certainly(size == screenWidth || size < screenWidth == bound.least)
			}
		}
	}
	return maybe
}
