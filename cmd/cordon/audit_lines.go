package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/audit"
)

// entry is a record as it is printed.
type entry struct {
	at   time.Time
	text string
}

// placeInStory puts a line where its work began, but a request after the question that held it.
func placeInStory(r audit.Record) time.Time {
	if r.Type == audit.TypeRequest && r.Question != "" {
		return r.Time.Add(time.Duration(r.DurationMS * float64(time.Millisecond)))
	}
	return r.Time
}

// describeRecord returns one line. In a story, a line follows for each thing that a call read.
func describeRecord(r audit.Record, story bool) string {
	text := fmt.Sprintf("%s  %-8.8s  %-8s  ", r.Time.Local().Format(time.DateTime), r.Call, r.Type)
	if r.Principal != "" {
		text += fmt.Sprintf("%s  %-8.8s  ", r.Principal, r.Conversation)
	}
	text = inert.Line(text+describeEvent(r)) + "\n"
	for _, input := range r.Inputs {
		if !story || r.Type != audit.TypeCall || input.Kind != "file" && input.Kind != "folder" {
			continue
		}
		what := fmt.Sprintf("a file of %s, sha256 %.12s", runtime.Size(input.Size), input.SHA256)
		if input.Path != "" {
			what = "the folder " + input.Path
		} else if input.SHA256 == "" {
			continue // The call was never admitted.
		}
		text += inert.Line(fmt.Sprintf("%31sread %s (%s)", "", what, input.Origin)) + "\n"
	}
	return text
}

func describeEvent(r audit.Record) (text string) {
	request := strings.TrimRight(fmt.Sprintf("  %s %s%s", r.Method, r.Host, r.Path), " ")
	add := func(holds bool, format string, value any) {
		if holds {
			text += fmt.Sprintf(format, value)
		}
	}
	switch r.Type {
	case audit.TypeGap:
		return fmt.Sprintf("%d lost: %s", r.Lost, r.Reason)
	case audit.TypeStart:
		return r.Tool + request
	case audit.TypeQuestion:
		return fmt.Sprintf("%s  %s%s  (%s)", r.Tool, r.Question, request, r.Reason)
	case audit.TypeAnswer:
		return fmt.Sprintf("%s  %s  %s", r.Tool, r.Question, r.Outcome)
	case audit.TypeRequest:
		text = r.Tool + "  " + r.Outcome + request
		add(r.Status != 0, "  %d", r.Status)
	default:
		text = fmt.Sprintf("%s  %s  %s on %s", r.Tool, r.Outcome, r.Origin, cmp.Or(r.Tier, "no tier"))
		add(r.ExitCode != 0, "  exit %d", r.ExitCode)
	}
	text += fmt.Sprintf("  %.1f ms", r.DurationMS)
	add(len(r.Grants) > 0, "  by %s", strings.Join(r.Grants, ", "))
	add(r.Sent > 0, "  sent %s", runtime.Size(r.Sent))
	add(r.Received > 0, "  received %s", runtime.Size(r.Received))
	add(r.Secret != "", "  with the secret %s", r.Secret)
	add(r.Question != "", "  after question %s", r.Question)
	add(r.Session != "", "  in session %s", r.Session)
	add(r.Tier == "" && r.Reason != "", "  (%s)", r.Reason)
	return text
}
