package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

func parseCommand() *cli.Command {
	return &cli.Command{
		Name: "parse", Usage: "turn documents into Markdown", ArgsUsage: "FILE...",
		Description: "Each FILE is parsed in a sandbox of its own; - is stdin. With --json, each has one line.\n" +
			"The exit status is 1 if a file or a page was not read. All the rest is still written.",
		Flags: outDirFlags("write NAME.md for each file to `DIR`, in place of stdout", rootFlags(tierFlag(), jsonFlag(),
			&cli.StringFlag{Name: "select", Usage: "read only these `PARTS`: pages, slides, chapters or sheets, as in 1-3,7"},
			&cli.StringFlag{Name: "password", EnvVars: []string{"CORDON_PASSWORD"}, Usage: "open an encrypted PDF with `TEXT`"},
			&cli.BoolFlag{Name: "include-hidden", Usage: "keep text that a reader would not see"},
			&cli.BoolFlag{Name: "main-content", Usage: "leave out a web page's navigation, sidebars and footers"},
		)...),
		Action: withHost(parse),
	}
}

// parsed is one file's outcome, and its line of --json.
type parsed struct {
	File string `json:"file,omitempty"`
	*toolbox.Reply
	// Output is where --out-dir put the text.
	Output string         `json:"output,omitempty"`
	Error  *runtime.Error `json:"error,omitempty"`
}

func parse(c *cli.Context, h *host) error {
	paths := c.Args().Slice()
	if len(paths) == 0 {
		return usageError(c, "name a file, or - for stdin")
	}
	tier, err := chosenTier(c)
	if err != nil {
		return err
	}
	args, err := json.Marshal(map[string]any{
		"select": c.String("select"), "password": c.String("password"),
		"include_hidden": c.Bool("include-hidden"), "main_content": c.Bool("main-content"),
	})
	if err != nil {
		return err
	}
	request := toolbox.Request{Tool: "parse_document", Args: args, Tier: tier, Whole: true}
	dir, err := openOutDir(c)
	if err != nil {
		return err
	}
	defer dir.close()
	var targets []string
	if dir != nil {
		targets = outputNames(dir.path, paths)
	}
	// An interrupt lets the writes under way finish, so that no draft is left, and starts no more.
	var saving sync.RWMutex
	defer saving.Lock()
	bar := progressbar.NewOptions(len(paths), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetVisibility(len(paths) > 1 && isTerminal(os.Stderr)))

	ctx, cancel := context.WithCancel(c.Context)
	defer cancel()
	failed := false
	for outcome := range inOrder(len(paths), min(runtime.Processors, h.dispatcher.Quota().Concurrency), func(i int) parsed {
		outcome := parsed{File: paths[i]}
		file, err := h.readOperand(ctx, paths[i], h.toolbox.InputLimit())
		if err == nil {
			outcome.Reply, err = h.toolbox.Parse(ctx, file, request)
		} else {
			err = h.toolbox.Refuse(ctx, request, err)
		}
		if err == nil && dir != nil {
			saving.RLock()
			defer saving.RUnlock()
			err = dir.save(targets[i], []byte(inert.Text(*outcome.Text)))
			outcome.Output, outcome.Text = filepath.Join(dir.path, targets[i]), nil
		}
		if err != nil {
			return parsed{File: paths[i], Error: runtime.AsError(err)}
		}
		return outcome
	}) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		_ = bar.Clear()
		if err := outcome.print(c.Bool("json"), len(paths) > 1); err != nil {
			return err
		}
		_ = bar.Add(1)
		failed = failed || outcome.Error != nil || outcome.unreadPages() > 0
	}
	if failed {
		return &exitError{status: exitFailed}
	}
	return nil
}

// inOrder yields work(0) to work(count-1). At most workers run at once, and few results wait.
func inOrder[T any](count, workers int, work func(int) T) func(func(T) bool) {
	return func(yield func(T) bool) {
		running := make(chan struct{}, workers)
		var window []chan T
		for next := 0; next < count || len(window) > 0; window = window[1:] {
			for ; next < count && len(window) < 4*workers; next++ {
				result, i := make(chan T, 1), next
				window = append(window, result)
				go func() {
					running <- struct{}{}
					result <- work(i)
					<-running
				}()
			}
			if !yield(<-window[0]) {
				return
			}
		}
	}
}

func (p parsed) unreadPages() int {
	if p.Reply == nil || p.Document == nil {
		return 0
	}
	return p.Document.UnreadPages
}

func (p parsed) print(asJSON, many bool) error {
	if p.Error != nil {
		note("%s: %s: %s", p.File, p.Error.Code, p.Error.Message)
	}
	if count := p.unreadPages(); count > 0 {
		// This comes last, where a long text does not scroll it away.
		defer note(`%s: pages not read: %d. The text says "Not read", and why, in the place of each. To read only the rest, use --select`, p.File, count)
	}
	if asJSON {
		if !many {
			p.File = ""
		}
		return printJSON(os.Stdout, p)
	}
	if p.Reply == nil {
		return nil
	}
	if p.Text != nil {
		text := inert.Text(*p.Text)
		if many {
			text = fmt.Sprintf("<!-- %s -->\n\n%s\n\n", strings.ReplaceAll(inert.Line(p.File), ">", "&gt;"), strings.TrimRight(text, "\n"))
		}
		if _, err := os.Stdout.WriteString(text); err != nil {
			return err
		}
	}
	for _, warning := range p.Warnings {
		note("%s: warning: %s", p.File, warning)
	}
	return nil
}

// outputNames gives each input its own name in dir: report.md, or report.pdf.md where two inputs
// share a stem, and a number after that. No name is that of an input.
func outputNames(dir string, paths []string) []string {
	stem := func(path string) string {
		if path == "-" {
			return "stdin"
		}
		return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	}
	// Some file systems ignore letter case.
	stems, taken := map[string]int{}, map[string]bool{}
	folder, _ := os.Stat(dir)
	for _, path := range paths {
		stems[strings.ToLower(stem(path))]++
		if real, err := filepath.EvalSymlinks(path); err == nil {
			if parent, err := os.Stat(filepath.Dir(real)); err == nil && os.SameFile(parent, folder) {
				taken[strings.ToLower(filepath.Base(real))] = true
			}
		}
	}
	names := make([]string, len(paths))
	for i, path := range paths {
		base := stem(path)
		if stems[strings.ToLower(base)] > 1 || base == "" {
			base = filepath.Base(path)
		}
		name := base + ".md"
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprintf("%s-%d.md", base, n)
		}
		taken[strings.ToLower(name)], names[i] = true, name
	}
	return names
}
