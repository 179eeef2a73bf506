package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/audit"
	"github.com/cordon/cordon/runtime/config"
	"github.com/cordon/cordon/runtime/telemetry"
	"github.com/cordon/cordon/runtime/toolbox"
)

func auditDir(settings *config.Config) string {
	return cmp.Or(settings.Audit.Dir, filepath.Join(xdg.State(), "audit"))
}

// wireAudit adds the observers. The log is innermost, so the others count the calls that it refuses.
func wireAudit(h *host) error {
	metrics := telemetry.NewMetrics()
	h.metrics, h.dispatch.Observers = metrics, append(h.dispatch.Observers, metrics)
	// The variables may be meant for another program in the same environment, so they never stop Cordon.
	if traces, err := telemetry.TracesFromEnv(context.Background()); err != nil {
		slog.Warn("traces are off", "error", err)
	} else if traces != nil {
		h.dispatch.Observers, h.closers = append(h.dispatch.Observers, traces), append(h.closers, traces.Close)
	}
	options := h.config.Audit.Options
	options.Dir = auditDir(h.config)
	log := audit.New(options)
	h.recordQuestion = func(approval.Event) {}
	if !h.config.Audit.Disabled {
		h.recordQuestion = log.Question
		h.dispatch.Observers, h.closers = append(h.dispatch.Observers, log), append(h.closers, log.Close)
	}
	h.checks = append(h.checks, check{"audit", func(context.Context) []runtime.Finding {
		finding := runtime.Finding{Name: "log", Status: runtime.StatusOK, Detail: options.Dir}
		if h.config.Audit.Disabled {
			finding.Status, finding.Detail, finding.Fix = runtime.StatusWarning, "calls are not recorded", "unset audit.disabled"
		} else if err := log.Check(); err != nil {
			finding.Status, finding.Detail, finding.Fix = runtime.StatusMissing, err.Error(), "make room on its disk, or set audit.dir to a folder that Cordon can write"
		}
		return []runtime.Finding{finding}
	}})
	return nil
}

func auditCommand() *cli.Command {
	text := func(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }
	return &cli.Command{
		Name: "audit", Usage: "read, follow or verify the log of calls and brokered requests", ArgsUsage: "[verify]",
		Flags: []cli.Flag{
			text("type", "only lines of this `TYPE`: call, request, question, answer, start or gap"),
			text("tool", "only this `TOOL`"),
			text("principal", "only what the principal with this `NAME` did"),
			text("conversation", "only the conversation whose id starts with `ID`, as the story of what was read and what went out"),
			text("session", "only the calls to the session of run_code with this `ID`, or this name in the log"),
			text("tier", "only calls on this `TIER`"),
			text("origin", "only this `ORIGIN`: internal, external or code"),
			text("outcome", "only this `OUTCOME`: ok, cancelled, passed_on or an error code; for requests allowed, refused or failed; or an answer, such as declined"),
			text("call", "only the call whose id starts with `ID`, and its requests"),
			text("digest", "only calls with an input whose SHA-256 starts with `HEX`"),
			text("host", "only requests to a host that contains `TEXT`"),
			text("grant", "only uses of the grant with this `NAME`"),
			text("since", "only from this `TIME` on: 90m, 7d, 2026-01-31 or RFC 3339"),
			text("until", "only before this `TIME`"),
			&cli.UintFlag{Name: "last", Aliases: []string{"n"}, Usage: "only the last `N` matching lines", DefaultText: "all"},
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "go on printing lines as they are written"},
			&cli.BoolFlag{Name: "verify", Usage: "check the hash chain, and print its head"},
			text("anchor", "verify also that the log still holds this earlier `HEAD`"),
			&cli.PathFlag{Name: "dir", Usage: "read the log in `DIR`"},
			jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			settings, err := config.Load(c.Path("config"))
			if err != nil {
				return err
			}
			dir := cmp.Or(c.Path("dir"), auditDir(settings))
			if info, err := os.Stat(dir); c.IsSet("dir") && (err != nil || !info.IsDir()) {
				return runtime.Errorf(runtime.ErrInvalidInput, "%s is not a folder: --dir names the folder of a log's segments", dir)
			}
			switch operands := strings.Join(c.Args().Slice(), " "); {
			case operands != "" && operands != "verify":
				return usageError(c, "there is no command %q", operands)
			case operands == "verify" || c.Bool("verify") || c.IsSet("anchor"):
				return verifyLog(c, dir)
			}
			return printLog(c, dir)
		},
	}
}

func verifyLog(c *cli.Context, dir string) (err error) {
	var anchor audit.Head
	if c.IsSet("anchor") {
		if anchor, err = audit.ParseHead(c.String("anchor")); err != nil {
			return usageError(c, "%v", err)
		}
	}
	summary, err := audit.Verify(dir, anchor)
	switch {
	case err != nil:
		return runtime.Errorf(runtime.ErrInvalidInput, "%s: %w", dir, err)
	case c.Bool("json"):
		return printJSON(os.Stdout, map[string]any{"lines": summary.Lines, "first": summary.First, "lost": summary.Lost, "head": summary.Head.String()})
	case summary.Lines == 0:
		fmt.Println("The log is empty.")
		return nil
	}
	fmt.Printf("The chain holds, from line %d to line %d.\n", summary.First, summary.Head.Seq)
	if summary.First > 1 {
		fmt.Println("Earlier lines were rotated out or removed.")
	}
	if summary.Lost > 0 {
		fmt.Printf("Lines that could not be written: %d. `cordon audit --type gap` says why.\n", summary.Lost)
	}
	fmt.Println("Head:", summary.Head)
	return nil
}

func printLog(c *cli.Context, dir string) (err error) {
	filter := audit.Filter{
		Type: c.String("type"), Tool: c.String("tool"), Tier: c.String("tier"), Origin: c.String("origin"), Outcome: c.String("outcome"),
		Call: c.String("call"), Digest: c.String("digest"), Host: c.String("host"), Grant: c.String("grant"),
		Principal: c.String("principal"), Conversation: c.String("conversation"), Session: toolbox.SessionName(c.String("session")),
	}
	for flag, moment := range map[string]*time.Time{"since": &filter.Since, "until": &filter.Until} {
		if *moment, err = parseMoment(c.String(flag)); err != nil {
			return usageError(c, "--%s takes a time like 90m, 7d, 2026-01-31 or 2026-01-31T09:00:00Z", flag)
		}
	}
	if err := filter.Validate(); err != nil {
		return usageError(c, "%v", err)
	}
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriter(os.Stdout)
	story := c.IsSet("conversation") && !c.Bool("json")
	each := func(show func(entry) error) func(audit.Line) error {
		return func(line audit.Line) error {
			switch {
			case line.Err != nil:
				note("%s is damaged: %v", line.Place, line.Err)
			case !filter.Match(line.Record):
			case c.Bool("json"):
				return show(entry{text: inert.JSON(string(line.Raw)) + "\n"})
			default:
				return show(entry{placeInStory(line.Record), describeRecord(line.Record, story)})
			}
			return c.Err()
		}
	}
	var last []entry
	reader := audit.NewReader(dir)
	err = reader.Read(each(func(e entry) error {
		if !c.IsSet("last") && !story {
			_, err := out.WriteString(e.text)
			return err
		}
		if last = append(last, e); c.IsSet("last") && uint(len(last)) > c.Uint("last") {
			last = last[1:]
		}
		return nil
	}))
	if story {
		// A call's line is written when it ends, after those of what it sent.
		slices.SortStableFunc(last, func(a, b entry) int { return a.at.Compare(b.at) })
	}
	for _, e := range last {
		_, _ = out.WriteString(e.text)
	}
	if err = cmp.Or(out.Flush(), err); err != nil || !c.Bool("follow") {
		return err
	}
	return reader.Follow(c.Context, each(func(e entry) error {
		_, err := os.Stdout.WriteString(e.text)
		return err
	}))
}

// parseMoment reads an age, a local date or an RFC 3339 time. The empty text is the zero time.
func parseMoment(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-age), nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return time.Now().AddDate(0, 0, -int(days)), nil
	}
	if date, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return date, nil
	}
	return time.Parse(time.RFC3339, text)
}
