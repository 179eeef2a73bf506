// Probe is a tool that does whatever its argument "do" names, for the tests of the Wasm tier.
package main

import (
	"bytes"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"time"
	"unsafe"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/wasm/testdata/probe/work"
)

var (
	calls   int
	kept    [][]byte
	started = time.Now()
)

func init() { sdk.Handle(serve) }

func main() {}

func serve(call *sdk.Call) error {
	calls++
	var document []byte
	if input, err := call.Open(sdk.DocumentKey); err == nil {
		document = input.Bytes()
	}
	var answer any
	switch do := call.Arg("do"); do {
	case "count":
		answer = calls
	case "started":
		answer = started.UnixNano()
	case "random":
		answer = fmt.Sprint(rand.Uint64(), " ", cryptorand.Text())
	case "keep":
		for range 200 {
			kept = append(kept, bytes.Repeat(document, 1000))
		}
	case "search":
		answer = search(call.Arg("reversed"))
	case "look":
		_, readErr := os.ReadFile("/etc/passwd")
		_, listErr := os.ReadDir("/")
		answer = fmt.Sprint(readErr != nil, listErr != nil, os.WriteFile("x", nil, 0o600) != nil, os.Environ())
	case "allocate":
		size, _ := strconv.Atoi(call.Arg("size"))
		for {
			kept = append(kept, make([]byte, size))
		}
	case "sleep":
		time.Sleep(time.Hour)
	case "panic":
		answer = outOfRange(document)
	default:
		job, ok := work.Jobs[do]
		if !ok {
			return errors.New("no such job")
		}
		_, err := call.Write(job(document))
		return err
	}
	_, err := fmt.Fprint(call, answer)
	return err
}

//go:noinline
func outOfRange(data []byte) byte { return data[len(data)+calls] }

// search grows the memory, then counts a text in all of it. The text comes reversed, so that the
// argument is not itself a match.
func search(reversed string) (matches int) {
	top := make([]byte, 32<<20)
	end := uintptr(unsafe.Pointer(&top[len(top)-1])) - uintptr(len(reversed))
	for at := uintptr(4096); at < end; at++ {
		same := 0
		for same < len(reversed) && *(*byte)(unsafe.Add(nil, at+uintptr(same))) == reversed[len(reversed)-1-same] {
			same++
		}
		if same == len(reversed) {
			matches++
		}
	}
	runtime.KeepAlive(top)
	return matches
}
