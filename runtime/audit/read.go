package audit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Line is a line of a log as it was read.
type Line struct {
	Record
	// Raw has no newline, and is valid until the next line is read.
	Raw []byte
	// Place is the segment and line number.
	Place string
	// Err is set in place of Record when the line does not decode.
	Err error
}

// Reader reads a log from its oldest line, while others write to it.
type Reader struct {
	dir           string
	segment, line int
	offset        int64
}

// NewReader returns a Reader of the log in dir, which need not exist yet.
func NewReader(dir string) *Reader { return &Reader{dir: dir} }

// Read visits each whole line that has appeared since the last Read. An error from visit ends it.
func (r *Reader) Read(visit func(Line) error) error {
	// Listing comes first: a segment that has a successor is complete when it is read.
	numbers, err := segments(r.dir)
	if err != nil {
		return err
	}
	for i, number := range numbers {
		if number < r.segment {
			continue
		}
		if number > r.segment {
			r.segment, r.line, r.offset = number, 0, 0
		}
		// A segment that is gone was rotated out since the listing.
		if err := r.readSegment(i < len(numbers)-1, visit); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (r *Reader) readSegment(complete bool, visit func(Line) error) error {
	file, err := os.Open(segmentPath(r.dir, r.segment))
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(r.offset, io.SeekStart); err != nil {
		return err
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, end := 0, bytes.IndexByte(data, '\n')
		if end >= 0 {
			advance = end + 1
		} else if len(data) == maxLine || atEOF && complete {
			advance, end = len(data), len(data)
		}
		if r.offset += int64(advance); advance == 0 {
			return 0, nil, nil
		}
		return advance, data[:end], nil
	})
	for lines.Scan() {
		r.line++
		line := Line{Raw: lines.Bytes(), Place: fmt.Sprintf("%s:%d", filepath.Base(file.Name()), r.line)}
		line.Record, line.Err = decode(line.Raw)
		if err := visit(line); err != nil {
			return err
		}
	}
	return lines.Err()
}

// Follow reads until ctx ends.
func (r *Reader) Follow(ctx context.Context, visit func(Line) error) error {
	for {
		if err := r.Read(visit); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// Filter picks records. A zero field matches all.
type Filter struct {
	Type, Tool, Tier, Origin, Outcome, Grant, Principal, Session string
	// Call, Conversation and Digest match a prefix of an id or of an input's SHA-256. Host matches any part.
	Call, Conversation, Digest, Host string
	Since, Until                     time.Time
}

// Validate refuses a misspelt value, which would pass for a log with nothing to show.
func (f Filter) Validate() error {
	for _, field := range [][3]string{
		{"type", f.Type, "call request question answer start gap"},
		{"tier", f.Tier, "wasm container gvisor microvm"},
		{"origin", f.Origin, "internal external code"},
		{"outcome", f.Outcome, "ok cancelled passed_on invalid_input unsupported denied tier_unavailable limit_exceeded timeout busy tool_failed allowed refused failed " +
			"accepted accepted_like declined unanswered client_lost withdrawn deferred redeemed"},
	} {
		if known := strings.Fields(field[2]); field[1] != "" && !slices.Contains(known, field[1]) {
			return fmt.Errorf("the %s %q is not one of %s", field[0], field[1], strings.Join(known, ", "))
		}
	}
	return nil
}

// Match reports whether the record meets every condition.
func (f Filter) Match(r Record) bool {
	is := func(want, have string) bool { return want == "" || want == have }
	digest := strings.ToLower(strings.TrimPrefix(f.Digest, "sha256:"))
	return is(f.Type, r.Type) && is(f.Tool, r.Tool) && is(f.Tier, r.Tier) && is(f.Origin, r.Origin) && is(f.Outcome, r.Outcome) &&
		(f.Grant == "" || slices.Contains(r.Grants, f.Grant)) &&
		is(f.Principal, r.Principal) && is(f.Session, r.Session) && strings.HasPrefix(r.Conversation, f.Conversation) &&
		strings.HasPrefix(r.Call, f.Call) && strings.Contains(r.Host, f.Host) &&
		(digest == "" || slices.ContainsFunc(r.Inputs, func(in Input) bool { return strings.HasPrefix(in.SHA256, digest) })) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until))
}

// Summary describes a log whose chain holds.
type Summary struct {
	// Lines counts the lines checked. First is the oldest one's number: above 1, earlier ones are gone.
	Lines int
	First uint64
	Head  Head
	// Lost adds up the gaps.
	Lost int
}

// Verify checks each line's hash and its link to the line before. With an anchor, the head from an
// earlier Summary, it also checks that the log still holds that line, and so all the lines before it.
func Verify(dir string, anchor Head) (Summary, error) {
	var s Summary
	anchored := anchor.Seq == 0
	err := NewReader(dir).Read(func(line Line) error {
		if s.Lines == 0 {
			if s.First, s.Head = line.Seq, origin; line.Seq > 1 {
				s.Head = Head{line.Seq - 1, line.Prev}
			}
			anchored = anchored || s.Head == anchor
		}
		var problem string
		switch {
		case line.Err != nil:
			problem = line.Err.Error()
		case !intact(line.Raw):
			problem = "it was changed: its hash does not match its content"
		case line.Seq != s.Head.Seq+1:
			problem = fmt.Sprintf("lines were removed, added or moved: number %d follows %d", line.Seq, s.Head.Seq)
		case line.Prev != s.Head.Hash:
			problem = "the line before it was replaced"
		case line.Seq == anchor.Seq && line.Hash != anchor.Hash:
			problem = "the log up to here was rewritten: the line's hash is not the anchor's"
		}
		if problem != "" {
			return fmt.Errorf("the chain breaks at %s: %s", line.Place, problem)
		}
		s.Head, s.Lines, s.Lost = Head{line.Seq, line.Hash}, s.Lines+1, s.Lost+line.Lost
		anchored = anchored || s.Head == anchor
		return nil
	})
	if err == nil && !anchored {
		err = fmt.Errorf("the anchor is line %d, and the log holds lines %d to %d: it was cut, replaced or rotated since", anchor.Seq, s.First, s.Head.Seq)
	}
	return s, err
}
