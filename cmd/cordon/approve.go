package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
)

func tray() approval.Tray { return approval.Tray(filepath.Join(xdg.State(), "approvals")) }

// wireApproval follows wireAudit.
func wireApproval(h *host) error {
	h.tools.Desk = approval.New(approval.Options{Settings: h.config.Approval, Tray: tray(), Record: h.recordQuestion})
	return nil
}

func approveCommand() *cli.Command {
	return &cli.Command{
		Name: "approve", Usage: "list or answer the questions that a client could not show", ArgsUsage: "[ID]",
		Description: "With an ID it shows that question, and takes the answer from a terminal only. After a yes, the same action passes once.",
		Action: withHost(func(c *cli.Context, h *host) error {
			switch c.NArg() {
			case 0:
				return listQuestions()
			case 1:
				return h.answer(c.Context, c.Args().First())
			}
			return usageError(c, "name one question")
		}),
	}
}

func listQuestions() error {
	all, err := tray().List()
	if len(all) == 0 && err == nil {
		note("no question is waiting")
	}
	for _, w := range all {
		fmt.Println(inert.Line(strings.TrimSpace(fmt.Sprintf("%s  %s  %s  %s  %s %s%s",
			w.ID, w.Time.Local().Format(time.DateTime), w.Caller.Principal, w.Tool, w.Method, w.Host, w.Path))))
	}
	return err
}

func (h *host) answer(ctx context.Context, id string) error {
	w, err := tray().Find(id)
	if err != nil {
		return err
	}
	person := findTerminal()
	if person == nil || !isTerminal(os.Stdin) {
		return runtime.Errorf(runtime.ErrDenied, "only a person answers: run `cordon approve %s` in a terminal, with no pipe", w.ID)
	}
	question := approval.Question{Text: fmt.Sprintf("%s\nThe caller is %s, at %s.\n", w.Text, w.Caller.Principal, w.Time.Local().Format(time.DateTime))}
	if w.Answer, err = person.prompt(ctx, os.Stdin, question); err != nil {
		return err
	}
	yes := w.Answer == approval.Accepted
	if err := tray().Answer(w, yes); err != nil {
		return err
	}
	if h.recordQuestion(w.Event); !yes {
		note("declined")
		return &exitError{status: exitFailed}
	}
	note("approved. Have the agent repeat this very action within an hour, and nothing that it has done already")
	return nil
}
