package doc

import (
	"strconv"

	"github.com/cordon/cordon/guest/wire"
)

// maxUnreadWarnings leaves room in a reply for warnings of other kinds. The marks have no such limit.
const maxUnreadWarnings = 20

// Unread marks this place as that of something which could not be read, such as "chapter 2" or an
// attachment's name, and warns of it. Both arguments may quote the document.
func (w *Writer) Unread(what, why string) {
	style, link := w.style, w.link
	w.endText()
	w.style, w.link = 0, ""
	w.Text(wire.UnreadMark(what, why))
	w.endText()
	w.style, w.link = style, link
	if w.unread++; w.unread <= maxUnreadWarnings {
		w.Warn(what + " is left out: " + why)
	} else {
		w.Omit("further parts that were not read")
	}
}

// UnreadPage is Unread for a page, which the result also counts.
func (w *Writer) UnreadPage(number int, why string) {
	w.unreadPages++
	w.Unread("page "+strconv.Itoa(number), why)
}
