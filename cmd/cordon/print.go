package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime/toolbox"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// printJSON writes a value on one line.
func printJSON(out io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(out, inert.JSON(encoded.String()))
	return err
}

// printStream passes on a program's output: byte for byte to a pipe or a file, and inert to a terminal.
func printStream(out *os.File, text string) error {
	if isTerminal(out) {
		text = inert.Text(text)
	}
	_, err := out.WriteString(text)
	return err
}

// note writes one line, which may hold untrusted text, to stderr.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "cordon:", inert.Line(fmt.Sprintf(format, args...)))
}

// printReply shows a reply as text: the tool's output, and then all else on stderr.
func printReply(reply *toolbox.Reply) (err error) {
	if reply.Process != nil {
		if err = printStream(os.Stdout, reply.Stdout); err == nil {
			err = printStream(os.Stderr, reply.Stderr)
		}
	}
	if reply.Text != nil {
		_, err = os.Stdout.WriteString(inert.Text(*reply.Text))
	}
	// A program's stdout may be the input of another, so its last expression stays out.
	if value := reply.Expression(); value != "" {
		fmt.Fprintln(os.Stderr, "cordon: value:"+map[bool]string{false: " ", true: "\n"}[strings.Contains(value, "\n")]+inert.Text(value))
	} else if len(reply.Value) > 0 && err == nil {
		err = printJSON(os.Stdout, reply.Value)
	}
	for _, file := range reply.Files {
		note("output %s (%d bytes) %s", file.Name, file.Size, file.URI)
	}
	for _, warning := range reply.Warnings {
		note("warning: %s", warning)
	}
	if reply.NextCursor != "" {
		note("the text goes on at cursor %s", reply.NextCursor)
	}
	if reply.Error != nil {
		for line := range strings.SplitSeq(fmt.Sprintf("%s: %s", reply.Error.Code, reply.Error.Message), "\n") {
			note("%s", line)
		}
	}
	return err
}
