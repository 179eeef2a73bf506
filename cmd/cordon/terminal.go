package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime/approval"
)

// screen is held while a question shows, so that no program's output can add to it or push it away.
var screen sync.Mutex

// terminal is where a person reads this command's messages.
type terminal struct{ out *os.File }

// findTerminal returns nil if nobody is watching.
func findTerminal() *terminal {
	for _, out := range []*os.File{os.Stderr, os.Stdout} {
		if isTerminal(out) {
			return &terminal{out}
		}
	}
	return nil
}

// terminalAsker returns the way to the person at the terminal, or nil, and a function to call after use.
// A pipe on stdin is a program's input, and never an answer.
func terminalAsker() (approval.Asker, func()) {
	t, keys, release := findTerminal(), os.Stdin, func() {}
	if t == nil {
		return nil, release
	}
	if !isTerminal(keys) {
		var err error
		if keys, err = os.OpenFile(keyboard, os.O_RDWR, 0); err != nil {
			return nil, release
		}
		release = func() { _ = keys.Close() }
	}
	return func(ctx context.Context, question approval.Question) (approval.Answer, error) {
		screen.Lock()
		defer screen.Unlock()
		return t.prompt(ctx, keys, question)
	}, release
}

// prompt takes one line. If ctx ends first its reader stays behind, so nothing more may be asked.
func (t *terminal) prompt(ctx context.Context, keys *os.File, question approval.Question) (approval.Answer, error) {
	// What was typed or pasted before is no answer to this. A program may have printed a question of its own.
	if err := dropTyped(keys); err != nil {
		return "", err
	}
	choices := "y  Yes\n"
	if question.Like != "" {
		choices += "a  Yes. " + question.Like + "\n"
	}
	if _, err := fmt.Fprintf(t.out, "\n%s\n%sn  No (the default)\nAllow it? ", inert.Text(question.Text), choices); err != nil {
		return "", err
	}
	var line string
	read := make(chan error, 1)
	go func() {
		var err error
		line, err = bufio.NewReader(keys).ReadString('\n')
		read <- err
	}()
	var err error
	select {
	case err = <-read:
		if errors.Is(err, io.EOF) {
			return approval.Declined, nil
		}
	case <-ctx.Done():
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		_, _ = fmt.Fprintln(t.out, "\nThe question got no answer.")
		return "", err
	}
	switch word := strings.ToLower(strings.TrimSpace(line)); {
	case word == "y" || word == "yes":
		return approval.Accepted, nil
	case word == "a" && question.Like != "":
		return approval.AcceptedLike, nil
	}
	return approval.Declined, nil
}
