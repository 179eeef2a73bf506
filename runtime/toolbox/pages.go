package toolbox

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/internal/paging"
	"github.com/cordon/cordon/runtime/manifest"
)

// pageArguments adds those of a tool whose text comes in pages.
func pageArguments(arguments manifest.Arguments) manifest.Arguments {
	arguments["cursor"] = manifest.Argument{Type: manifest.String, Description: "The next_cursor of an earlier reply, to read on. Repeat the other arguments with it."}
	arguments["max_chars"] = manifest.Argument{
		Type: manifest.Integer, Minimum: new(1.0),
		Description: "The most characters in one reply. By default that is about 9,000 tokens. No reply is larger than the client can show.",
	}
	return arguments
}

// keptText is a long text that waits to be read on, and the subject of the request that made it.
type keptText struct {
	*Reply
	subject string
}

// subject is a digest of all that decides a request's text. It is empty when the request gives nothing.
func (in *invocation) subject() string {
	hash, given := sha256.New(), len(in.Files) > 0
	for _, name := range slices.Sorted(maps.Keys(in.values)) {
		if value := in.values[name]; name != "cursor" && name != "max_chars" && in.sets(name) {
			_, _ = fmt.Fprintf(hash, "%s %d ", name, len(value))
			hash.Write(value)
			given = true
		}
	}
	for _, file := range in.Files {
		_, _ = fmt.Fprintf(hash, "%q", file.Name)
		hash.Write(file.Data)
	}
	if !given {
		return ""
	}
	return string(hash.Sum(nil))
}

// paged returns the page that the invocation asks for. It calls produce for a first page, and for a
// later one only when the text is no longer kept.
func (in *invocation) paged(produce func() (*Reply, error)) (*Reply, error) {
	cursor := in.values.Text("cursor")
	digest, offset, valid := paging.ParseCursor(cursor)
	if cursor != "" && !valid {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%.80q is not a cursor: pass the next_cursor of an earlier reply, or none", cursor)
	}
	key := func() string { return in.tool.Name + "\x00" + digest + "\x00" + in.Caller.Principal }
	var whole *Reply
	if cursor != "" {
		// A cursor alone names its text. Beside other arguments, it must have come from the same.
		if earlier, ok := in.box.pages.Get(key()); ok && slices.Contains([]string{"", earlier.subject}, in.subject()) {
			whole = earlier.Reply
		}
	}
	kept := whole != nil
	if !kept {
		var err error
		if whole, err = produce(); err != nil {
			return nil, err
		}
	}
	text := *whole.Text
	if cursor != "" && (offset > len(text) || !kept && paging.Digest(text) != digest) {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "the cursor belongs to other text: it came with another file or other arguments, or the file has changed. Start again without it")
	}
	for offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset++
	}
	page := &Reply{Sandbox: whole.Sandbox}
	if kept {
		page.Sandbox.DurationMS = 0
		page.Sandbox.Reason += "; this page comes from that earlier run"
	}
	if cursor == "" {
		page.Warnings, page.Document, page.Error = in.fewer(whole.Warnings), whole.Document, whole.Error
		if page.Document != nil && !in.Whole {
			page.Document.abridge(in.MaxSize)
		}
	}
	end := offset + in.cut(text[offset:], page)
	page.Text = new(text[offset:end])
	if !kept && end-offset < len(text) {
		digest = paging.Digest(text)
		in.box.pages.Put(key(), keptText{&Reply{Text: whole.Text, Sandbox: whole.Sandbox}, in.subject()}, len(text))
		if page.Document != nil && !in.Whole {
			page.Document.link(digest)
		}
	}
	if end < len(text) {
		page.NextCursor = paging.Cursor(digest, end)
	}
	return page, nil
}

// cut returns how much of text goes in a page that has all else but its cursors.
func (in *invocation) cut(text string, page *Reply) int {
	maxChars, _ := strconv.Atoi(in.values.Text("max_chars"))
	room := paging.Room{Tokens: paging.DefaultTokens}
	switch {
	case maxChars <= 0 && in.Whole:
		return len(text)
	case maxChars > 0 && in.MaxSize == 0:
		room.Tokens = 0
	case maxChars > 0:
		room.Tokens = paging.MostTokens
	}
	if in.MaxSize > 0 {
		// This is a cursor with its key, and to spare.
		const cursorSize = 48
		cursors := 1
		if page.Document != nil {
			cursors += len(page.Document.Outline)
		}
		rest, _ := json.Marshal(page)
		room.Bytes = max(in.MaxSize-len(rest)-cursors*cursorSize, in.MaxSize/4)
	}
	return paging.Cut(text, room, maxChars)
}
