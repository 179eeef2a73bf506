package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
	"github.com/cordon/cordon/tools"
	"github.com/cordon/cordon/wasm"
)

//go:embed peer.py
var peerScript string

// speedTarget is the least geometric mean of MarkItDown's time over Cordon's.
const speedTarget = 3

var largeSamples = []sample{
	{"pdf", 30}, {"docx", 100}, {"xlsx", 10_000}, {"xls", 10_000}, {"pptx", 200}, {"html", 500}, {"csv", 100_000}, {"epub", 40},
	{"zip", 40}, {"json", 20_000}, {"xml", 3000}, {"ipynb", 2000}, {"txt", 10_000}, {"eml", 3000}, {"odt", 1000}, {"ods", 5000}, {"rtf", 2000},
}

// converter converts a file, and returns how long that took.
type converter func(path string) (time.Duration, error)

// speed compares the two converters on the generated documents, and on those named.
func (b *bench) speed(named []string) error {
	paths, err := b.generate(largeSamples...)
	if err != nil {
		return err
	}
	generated := len(paths)
	for _, name := range named {
		if within, _ := filepath.Glob(filepath.Join(name, "*.*")); within != nil {
			paths = append(paths, within...)
		} else if _, err := os.Stat(name); err != nil {
			return err
		} else {
			paths = append(paths, name)
		}
	}
	dispatcher := runtime.NewDispatcher(runtime.Options{Sandboxes: []runtime.Sandbox{wasm.New(wasm.Options{})}})
	defer dispatcher.Close()
	ours := cordon(dispatcher)
	theirs, stop, err := b.markItDown()
	if err != nil {
		return err
	}
	defer stop()

	var all, large []float64
	byFormat := map[string][]float64{}
	fmt.Println("| file | KB | Cordon, ms | MarkItDown, ms | ratio |\n| --- | --- | --- | --- | --- |")
	for i, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %d ", info.Name(), info.Size()/1000)
		switch times, err := race(path, 1, ours, theirs); {
		case errors.Is(err, errRefused):
			fmt.Printf("| %.2f | refused | |\n", milliseconds(times[0]))
		case errors.Is(err, runtime.ErrTierUnavailable):
			fmt.Println("| needs OCR | | |")
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		default:
			ratio, format := times[1].Seconds()/times[0].Seconds(), filepath.Ext(path)
			fmt.Printf("| %.2f | %.2f | %.1f |\n", milliseconds(times[0]), milliseconds(times[1]), ratio)
			if all, byFormat[format] = append(all, ratio), append(byFormat[format], ratio); i < generated {
				large = append(large, ratio)
			}
		}
	}
	return summarize(all, large, byFormat)
}

func summarize(all, large []float64, byFormat map[string][]float64) error {
	var missed []error
	fmt.Println("\n| files | count | geometric mean of ratios | lowest |\n| --- | --- | --- | --- |")
	line := func(name string, ratios []float64, target float64) {
		logs := 0.0
		for _, ratio := range ratios {
			logs += math.Log(ratio)
		}
		mean := math.Exp(logs / float64(len(ratios)))
		if fmt.Printf("| %s | %d | %.1f | %.1f |\n", name, len(ratios), mean, slices.Min(ratios)); mean < target {
			missed = append(missed, fmt.Errorf("%s: the ratio is %.2f, and the target %g", name, mean, target))
		}
	}
	if len(large) == 0 {
		return errors.New("MarkItDown converted none of the generated files")
	}
	for _, format := range slices.Sorted(maps.Keys(byFormat)) {
		line(format, byFormat[format], 1)
	}
	line("generated", large, speedTarget)
	line("all", all, speedTarget)
	return errors.Join(missed...)
}

// race returns each converter's median time. They take turns, after one run each that does not count,
// for the fewest rounds, and then up to 15 while two seconds have not passed.
// The first converter's time is there even if the second refuses the file.
func race(path string, fewest int, converters ...converter) (medians []time.Duration, refusal error) {
	const most, enough = 15, 2 * time.Second
	times := make([][]time.Duration, len(converters))
	var start time.Time
	for round := 0; round <= fewest || round <= most && time.Since(start) < enough; round++ {
		for i, convert := range converters {
			took, err := convert(path)
			if errors.Is(err, errRefused) {
				refusal, converters = err, converters[:i]
			} else if err != nil {
				return nil, err
			} else if round > 0 {
				times[i] = append(times[i], took)
			}
		}
		if round == 0 {
			start = time.Now()
		}
	}
	for i := range converters {
		medians = append(medians, median(times[i]))
	}
	return medians, refusal
}

// cordon converts as parse_document does, in fresh sandboxes. A whole reply is never kept.
func cordon(dispatcher *runtime.Dispatcher) converter {
	box := toolbox.New(toolbox.Options{
		Dispatcher: dispatcher, Parsers: toolbox.Parsers{Text: tools.Text(), Office: tools.Office(), PDF: tools.PDF()},
	})
	return func(path string) (time.Duration, error) {
		start := time.Now()
		data, err := os.ReadFile(path)
		if err == nil {
			_, err = box.Parse(context.Background(), runtime.File{Name: filepath.Base(path), Data: data}, toolbox.Request{Whole: true})
		}
		return time.Since(start), err
	}
}

var errRefused = errors.New("MarkItDown does not convert the file")

// markItDown starts one Python process, which times each conversion itself.
func (b *bench) markItDown() (convert converter, stop func(), err error) {
	command := exec.Command(b.python, "-W", "ignore", "-c", peerScript)
	requests, errIn := command.StdinPipe()
	output, errOut := command.StdoutPipe()
	if err := errors.Join(errIn, errOut, command.Start()); err != nil {
		return nil, nil, err
	}
	answers := json.NewDecoder(output)
	convert = func(path string) (time.Duration, error) {
		var answer struct {
			Nanoseconds time.Duration
			Error       string
		}
		_, err := io.WriteString(requests, path+"\n")
		if err = errors.Join(err, answers.Decode(&answer)); err != nil {
			return 0, fmt.Errorf("MarkItDown gave no answer; install requirements.txt: %w", err)
		} else if answer.Error != "" {
			return 0, errRefused
		}
		return answer.Nanoseconds, nil
	}
	return convert, func() { _ = errors.Join(requests.Close(), command.Wait()) }, nil
}
