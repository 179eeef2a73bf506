package convert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// OCR says where Tesseract is, and which of its languages to use, as in "eng+deu".
type OCR struct{ Image, Languages string }

// scan is a picture whose text belongs in a node.
type scan struct {
	label   string
	picture []byte
	into    *piece
}

func hasUndrawnScan(reply *wire.Reply) bool {
	return slices.ContainsFunc(reply.Parts, func(part wire.Part) bool { return part.Kind == wire.Scan && len(part.Data) == 0 })
}

func (j *Job) ocrCall(from runtime.Tier, reason string, picture []byte) *runtime.Call {
	call := j.derived()
	call.Floor = max(call.Floor, from)
	call.Escalation = runtime.Escalation{From: from, Reason: reason}
	call.Files = []runtime.File{{Name: "scan", Origin: runtime.External, Data: picture}}
	call.Command = &runtime.Command{
		Image: j.OCR.Image,
		Argv:  []string{"tesseract", runtime.InputDir + "/scan", "stdout", "-l", j.OCR.Languages},
		// Pages run side by side, and Tesseract's own threads then only spin.
		Env: []string{"OMP_THREAD_LIMIT=1"},
	}
	return &call
}

// ocrMissing returns nil when this host can read scans, and otherwise why it cannot.
func (j *Job) ocrMissing(ctx context.Context, from runtime.Tier) error {
	_, err := j.Dispatcher.Explain(ctx, j.ocrCall(from, "OCR is a native program", nil))
	return err
}

// recognize fills in the text of each scan, and returns the job's report. A scan that cannot be read
// is a warning, unless the document then has nothing else.
func (j *Job) recognize(ctx context.Context, top *node, scans []scan) (runtime.Report, error) {
	report := top.result.Sandbox
	if len(scans) == 0 {
		return report, nil
	}
	from, reason := report.Tier, describe(scans)
	if err := j.ocrMissing(ctx, from); err != nil {
		if !top.hasText() {
			return report, runtime.Errorf(runtime.ErrTierUnavailable, "%s. %v", reason, err)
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
	group.SetLimit(min(goruntime.GOMAXPROCS(0), j.Dispatcher.Concurrency()))
	for _, s := range scans {
		group.Go(func() error {
			result, err := j.read(ctx, j.ocrCall(from, reason, s.picture))
			mutex.Lock()
			defer mutex.Unlock()
			if done++; j.Base.Progress != nil {
				j.Base.Progress(done, int64(len(scans)), "OCR of "+s.label)
			}
			if err != nil {
				failure, s.into.warning = err, fmt.Sprintf("%s is left out: %v", s.label, err)
				return nil
			}
			report = result.Sandbox
			if s.into.text = markdown(result.Stdout); len(s.into.text) == 0 {
				s.into.warning = "OCR found no text in " + s.label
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

func (j *Job) read(ctx context.Context, call *runtime.Call) (*runtime.Result, error) {
	if len(call.Files[0].Data) == 0 {
		return nil, errors.New("the parser sent no picture of it")
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	result, err := j.Dispatcher.Run(ctx, call)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case result.Killed != "":
		return nil, runtime.KillError(call, result.Killed)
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

// markdown keeps OCR's lines as plain text: it escapes what would open a block or inline markup.
// List markers stay, since a scanned list is a list.
func markdown(recognized []byte) []byte {
	var out []byte
	for line := range bytes.Lines(bytes.TrimSpace(bytes.ReplaceAll(recognized, []byte("\f"), []byte("\n")))) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && (bytes.ContainsAny(line[:1], "#>|~=") || len(bytes.Trim(line, "-_* :|")) == 0) {
			out, line = append(out, '\\', line[0]), line[1:]
		}
		for i, c := range line {
			if opensInline(line, i) {
				out = append(out, '\\')
			}
			out = append(out, c)
		}
		out = append(out, '\n')
	}
	return out
}

var entity = regexp.MustCompile(`^&#?\w{1,32};`)

// opensInline spares a mark between spaces, and an underscore within a word, which mean nothing.
func opensInline(line []byte, i int) bool {
	before, after := byte(' '), byte(' ')
	if i > 0 {
		before = line[i-1]
	}
	if i+1 < len(line) {
		after = line[i+1]
	}
	inWord := func(c byte) bool { return c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))) }
	switch c := line[i]; c {
	case '*', '_', '~':
		return (before != ' ' || after != ' ') && (c != '_' || !inWord(before) || !inWord(after))
	case '&':
		return entity.Match(line[i:])
	default:
		return strings.IndexByte("\\<[`", c) >= 0
	}
}
