// Package bench measures the same work on every tier, for `cordon bench`. docs/benchmarks.md has the method.
package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

// Host is Cordon put together, with no pool on yet.
type Host struct {
	Dispatcher *runtime.Dispatcher
	Sandboxes  []runtime.Sandbox
	Toolbox    *toolbox.Toolbox
	// Parser is the built-in parser of text formats.
	Parser *runtime.Module
	Close  func()
}

// Options describes a run.
type Options struct {
	// Open returns a new Host whose dispatcher has the observer.
	Open  func(runtime.Observer) (*Host, error)
	Work  []Work
	Tiers []Tier
	// Quick takes fewer samples, and gives up on what would not end within a minute.
	Quick bool
	// Progress is told of each row before it is measured.
	Progress func(work, tier string)
}

// pace says how long to measure. A phase goes on until it has both its calls and its time.
type pace struct {
	calls         int
	phase         time.Duration
	concurrencies []int
	quick         bool
}

// slowPhase is the time in which a slow tier makes as many of the pace's calls as it can, and at least fewCalls.
const (
	slowPhase = 3 * time.Second
	fewCalls  = 3
)

// forCallsOf returns the pace for calls that take so long each, teardown included.
func (p pace) forCallsOf(each time.Duration) pace {
	if p.calls = min(p.calls, max(int(slowPhase/max(each, 1)), fewCalls)); each > slowPhase/fewCalls {
		p.concurrencies = p.concurrencies[:2]
	}
	return p
}

// quickLimit leaves some of a minute for starting and cleaning up.
const quickLimit = 48 * time.Second

// Run measures each piece of work with no sandbox, and then on each tier.
func Run(ctx context.Context, options Options) (*Report, error) {
	cores := goruntime.GOMAXPROCS(0)
	p := pace{20, time.Second, slices.Compact(slices.Sorted(slices.Values([]int{1, 2, cores, min(2*cores, max(cores, 8))}))), false}
	deadline := time.Now().Add(quickLimit)
	if options.Quick {
		p = pace{2, 100 * time.Millisecond, []int{1, 2}, true}
	}
	report := &Report{Version: reportVersion, Machine: thisMachine(), Tiers: options.Tiers}
	// The cheap tiers go first, and leave the time that they do not need to the others.
	tiers := slices.DeleteFunc(append([]Tier{{}}, options.Tiers...), func(tier Tier) bool { return tier.Missing != "" })
	first, rows := make([]Output, len(options.Work)), make([][]Row, len(options.Work))
	for t, tier := range tiers {
		for w, work := range options.Work {
			if tier.Tier == 0 && work.Bare == nil {
				continue
			}
			row := Row{Work: work.Name, Tier: tier.label(), Emulated: tier.Emulated}
			options.Progress(row.Work, row.Tier)
			subject := &subject{work: work, tier: tier.Tier, open: options.Open, pace: p, check: func(output Output) {
				if first[w] == nil {
					first[w] = output
				} else if !slices.EqualFunc(first[w], output, bytes.Equal) {
					report.differ(row.Work, row.Tier)
				}
			}}
			limited, cancel := ctx, func() {}
			if left := (len(tiers)-t)*len(options.Work) - w; options.Quick {
				// A row may take twice its share of the time that is left.
				limited, cancel = context.WithTimeout(ctx, time.Until(deadline)*2/time.Duration(left+1))
			}
			if err := subject.measure(limited, &row); err != nil && limited.Err() != nil {
				row.Note = "too slow for --quick"
			} else if err != nil {
				row.Note = fmt.Sprintf("%s: %v", runtime.AsError(err).Code, err)
			}
			if cancel(); ctx.Err() != nil {
				return nil, ctx.Err()
			}
			rows[w] = append(rows[w], row)
		}
	}
	report.Rows = slices.Concat(rows...)
	if !slices.ContainsFunc(report.Rows, func(row Row) bool { return row.Cold != nil }) {
		return report, errors.New("no tier could run the work")
	}
	return report, nil
}
