// Package work holds jobs that give the same answer natively and in Wasm. Between them they take
// every way in which Go leaves a function and comes back into its middle.
package work

import (
	"bytes"
	"compress/flate"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Jobs maps a name to a job, which takes a CSV document.
var Jobs = map[string]func([]byte) []byte{
	"csv": table, "scan": scan, "flate": roundTrip, "words": words, "bytes": compareBytes,
	"goroutines": goroutines, "recover": recovering, "stack": deepStack, "goto": tangled,
}

func table(document []byte) []byte {
	var out bytes.Buffer
	reader := csv.NewReader(bytes.NewReader(document))
	for {
		record, err := reader.Read()
		if err != nil {
			return out.Bytes()
		}
		for _, field := range record {
			out.WriteString("| " + strings.ReplaceAll(field, "|", `\|`) + " ")
		}
		out.WriteString("|\n")
	}
}

func scan(document []byte) []byte {
	out := make([]byte, 0, 2*len(document))
	for _, b := range document {
		switch b {
		case ',':
			out = append(out, " | "...)
		case '"':
		default:
			out = append(out, b)
		}
	}
	return out
}

func roundTrip(document []byte) []byte {
	var packed bytes.Buffer
	writer, _ := flate.NewWriter(&packed, flate.BestSpeed)
	_, _ = writer.Write(document)
	_ = writer.Close()
	out, _ := io.ReadAll(flate.NewReader(&packed))
	return out
}

func words(document []byte) (out []byte) {
	counts := map[string]int{}
	for word := range bytes.SplitSeq(document, []byte(",")) {
		counts[string(word)]++
	}
	runtime.GC()
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		out = fmt.Appendf(out, "%q %d %.3f\n", word, counts[word], float64(len(word))/7)
	}
	return out
}

// compareBytes searches, compares, copies and clears at every small length and place.
func compareBytes([]byte) (out []byte) {
	for size := range 150 {
		for at := range size + 1 {
			a, b := bytes.Repeat([]byte{0x80}, size+3)[3:], bytes.Repeat([]byte{0x80}, size+1)
			b[at] = byte(0x7f + at%2*2)
			for _, n := range []int{
				bytes.IndexByte(b[:size], b[at]), strings.IndexByte(string(b), b[at]),
				bytes.Compare(a, b[:size]), strings.Compare(string(b), string(a)), strings.Compare(string(a), string(a[:at])),
			} {
				out = strconv.AppendInt(out, int64(n), 10)
			}
			out = strconv.AppendBool(out, bytes.Equal(a, b[:size]))
			for i := range b {
				a, b[i] = append(a[:i], byte(i+1)), byte(i+1)
			}
			copy(a[at:], a)
			copy(b, b[at:])
			out = append(append(out, a...), b...)
			clear(b[size-at : size])
			out = append(out, b...)
		}
	}
	return out
}

func goroutines([]byte) (out []byte) {
	numbers := make(chan int)
	var group sync.WaitGroup
	for worker := range 5 {
		group.Go(func() {
			for i := range 20 {
				for j := range i {
					numbers <- worker*i + j
					runtime.Gosched()
				}
			}
			runtime.Goexit()
		})
	}
	go func() { group.Wait(); close(numbers) }()
	next, stop := iter.Pull(func(yield func(int) bool) {
		for n := range numbers {
			if !yield(n) {
				return
			}
		}
	})
	defer stop()
	sum := 0
	for n, ok := next(); ok; n, ok = next() {
		sum += n
	}
	return fmt.Append(out, sum)
}

func recovering(document []byte) (out []byte) {
	once := func(i int) (said string) {
		defer func() { said = fmt.Sprint(recover()) }()
		var nothing *int
		return fmt.Sprint(1/(i%4), document[:1][i%4%3/2], i%4 == 3 && *nothing > 0)
	}
	inLoop := func(n int) (sum int) {
		for i := range n {
			defer func() {
				if sum += i; recover() != nil {
					sum += 1000
				}
			}()
			if i == 3 {
				panic(i)
			}
		}
		return 1
	}
	for i := range 12 {
		out = fmt.Appendln(out, once(i), inLoop(i))
	}
	return out
}

// deepStack makes the stack move while calls inside nested loops are waiting.
func deepStack([]byte) []byte {
	var descend func(depth int) int
	descend = func(depth int) (sum int) {
		var room [40]int
		for i := range 3 {
			for j := range 3 {
				if room[i*j] += depth; i == 1 && j == 1 && depth > 0 {
					sum += descend(depth - 1)
				}
				sum += room[j]
			}
		}
		return sum % 1_000_003
	}
	return fmt.Append(nil, descend(20_000))
}

// tangled has a loop with two ways in.
func tangled(document []byte) (out []byte) {
	n := len(document)%7 + 20
	if n%2 == 0 {
		goto even
	}
odd:
	out = fmt.Append(out, "o", n)
	runtime.Gosched()
	n--
even:
	out = fmt.Append(out, "e", n)
	if n--; n > 0 {
		goto odd
	}
	return out
}
