package approval

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime/policy"
)

// Action is something that is about to happen.
type Action struct {
	Subject
	Verdict policy.Verdict
	// Headline asks whether it may. Like is the same for the actions that one yes may cover, and LikeText
	// names those. Neither text holds anything untrusted.
	Headline, Like, LikeText string
	// Parts returns all that would happen, which cannot change afterwards. It runs only if that is needed.
	Parts func(context.Context) ([]Part, error)
}

// Part is untrusted text in a question. One with no Title goes on from the part before.
type Part struct {
	Title string
	Text  []byte
	// Whole shows it all. Its length is bounded elsewhere.
	Whole bool
}

// What a question shows of each part, and of all together.
const (
	partBytes, partLines         = 4 << 10, 60
	questionBytes, questionLines = 16 << 10, 200
)

// idLength is the start of a digest by which people know a question.
const idLength = 12

// digest is the same for the same action of the same principal, in any conversation.
func (a Action) digest(parts []Part) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q %q %q", a.Caller.Principal, a.Tool, a.Secret, a.Like)
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, " %q %d ", part.Title, len(part.Text))
		hash.Write(part.Text)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (a Action) question(parts []Part) Question {
	var text strings.Builder
	fmt.Fprintf(&text, "Cordon asks: %s\n\nThis is %s. Lines that start with | come from the model or a tool, and may be a trick.\n", a.Headline, a.Verdict.Reason)
	room, lines, unshown := questionBytes, questionLines, 0
	for _, part := range parts {
		limit := min(partBytes, room)
		if part.Whole {
			limit = 16 * len(part.Text)
		}
		quoted, cut := inert.Quote(part.Text, limit, min(partLines, lines))
		if quoted == "" {
			unshown += cut
			continue
		}
		if part.Title != "" {
			fmt.Fprintf(&text, "\n%s:\n\n", part.Title)
		}
		text.WriteString(quoted + inert.CutNote(cut))
		if lines -= strings.Count(quoted, "\n"); !part.Whole {
			room -= len(quoted)
		}
	}
	if unshown > 0 {
		fmt.Fprintf(&text, "\nThere is no room to show another %d bytes.\n", unshown)
	}
	if a.Verdict.Once {
		fmt.Fprintf(&text, "\nA yes allows %s for the rest of this conversation.\n", a.LikeText)
		return Question{Text: text.String()}
	}
	return Question{Text: text.String(), Like: "Also allow " + a.LikeText + " for the rest of this conversation"}
}
