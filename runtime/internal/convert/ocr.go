package convert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// OCR says where Tesseract is, and which of its languages to use, as in "eng+deu".
type OCR struct{ Image, Languages string }

// scan is a picture whose text belongs in a node.
type scan struct {
	// name is the parser's word for it, and label has the path to its file before that.
	name, label string
	picture     []byte
	into        *piece
}

// leaveOut marks the scan's place. A picture that is a file of its own is not counted as a page.
func (s scan) leaveOut(why string) {
	s.into.mark = markLine(wire.UnreadMark(s.name, why))
	s.into.unreadPage = strings.HasPrefix(s.name, "page ")
}

func hasUndrawnScan(reply *wire.Reply) bool {
	return slices.ContainsFunc(reply.Parts, func(part wire.Part) bool { return part.Kind == wire.Scan && len(part.Data) == 0 })
}

func (c *Conversion) ocrCall(from runtime.Tier, reason string, picture []byte) *runtime.Job {
	call := derived(c.Base)
	call.Floor, call.Progress = max(call.Floor, from), nil
	call.Escalation = runtime.Escalation{From: from, Reason: reason}
	call.Files = []runtime.File{{Name: "scan", Origin: runtime.External, Data: picture}}
	call.Command = &runtime.Command{
		Image: c.OCR.Image,
		Argv:  []string{"tesseract", runtime.InputDir + "/scan", "stdout", "-l", c.OCR.Languages},
		// Pages run side by side, and Tesseract's own threads then only spin.
		Env: []string{"OMP_THREAD_LIMIT=1"},
	}
	return &call
}

// ocrMissing returns nil when this host can read scans, and otherwise why it cannot.
func (c *Conversion) ocrMissing(ctx context.Context, from runtime.Tier) error {
	_, err := c.Dispatcher.Explain(ctx, c.ocrCall(from, "OCR is a native program", nil))
	return err
}

// recognize fills in the text of each scan, and returns the conversion's report. A scan that cannot be read
// is marked, unless the document then has nothing else, which is an error.
func (c *Conversion) recognize(ctx context.Context, top *node, scans []scan) (runtime.Report, error) {
	report := top.result.Sandbox
	if len(scans) == 0 {
		return report, nil
	}
	from, reason := report.Tier, describe(scans)
	if err := c.ocrMissing(ctx, from); err != nil {
		if !top.hasText() {
			return report, runtime.Errorf(runtime.ErrTierUnavailable, "%s. %v", reason, err)
		}
		c.refuse(ctx, err)
		for _, s := range scans {
			s.leaveOut("it is a scan, and OCR is not available")
		}
		scans[0].into.warning = fmt.Sprintf("left out: %s. %v", reason, err)
		return report, nil
	}

	var (
		group   errgroup.Group
		mutex   sync.Mutex
		done    int64
		failure error
	)
	group.SetLimit(min(runtime.Processors, c.Dispatcher.Quota().Concurrency))
	for _, s := range scans {
		group.Go(func() error {
			result, err := c.read(ctx, c.ocrCall(from, reason, s.picture))
			mutex.Lock()
			defer mutex.Unlock()
			if done++; c.Base.Progress != nil {
				c.Base.Progress(done, int64(len(scans)), "OCR of "+s.label)
			}
			if err != nil {
				failure, s.into.warning = err, fmt.Sprintf("%s is left out: %v", s.label, err)
				s.leaveOut("OCR failed: " + err.Error())
				return nil
			}
			report = result.Sandbox
			if s.into.text = markdown(result.Stdout); len(s.into.text) == 0 {
				s.into.mark, s.into.warning = markLine("[OCR found no text here]"), "OCR found no text in "+s.label
			}
			return nil
		})
	}
	_ = group.Wait() // Each scan keeps its own failure.
	if failure != nil && !top.hasText() {
		return report, failure
	}
	return report, nil
}

func (c *Conversion) read(ctx context.Context, call *runtime.Job) (*runtime.Result, error) {
	if len(call.Files[0].Data) == 0 {
		return nil, errors.New("the parser sent no picture of it")
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	result, err := c.Dispatcher.Run(ctx, call)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case result.Shortfall(call) != nil:
		return nil, result.Shortfall(call)
	case result.ExitCode != 0:
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "OCR cannot read the picture: %.300s", strings.Join(strings.Fields(string(result.Stderr)), " "))
	}
	return result, nil
}

// describe names the scans, with runs of pages joined: "pages 2-4, 7 are scans and need OCR".
func describe(scans []scan) string {
	if len(scans) == 1 {
		return scans[0].label + " is a scan and needs OCR"
	}
	var names []string
	first, last := 0, -1
	for _, s := range scans {
		var page int
		if _, err := fmt.Sscanf(s.label, "page %d", &page); err != nil {
			names, last = append(names, s.label), -1
			continue
		}
		if page == last+1 && len(names) > 0 {
			names[len(names)-1] = fmt.Sprintf("pages %d-%d", first, page)
		} else {
			names, first = append(names, s.label), page
		}
		last = page
	}
	const most = 50
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("%d more", len(names)-most))
	}
	return strings.Join(names, ", ") + " are scans and need OCR"
}
