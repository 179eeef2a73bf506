package sandboxtest

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

var pythonCases = []contractCase{
	{"RunsAsAScript", pythonRunsAsAScript},
	{"MissingModule", pythonMissingModule},
	{"RandomNumbersAndClock", pythonRandomNumbers},
	{"Chart", pythonChart},
	{"NoNetwork", pythonNoNetwork},
	{"GrantedNetwork", pythonGrantedNetwork},
}

var nodeCases = []contractCase{
	{"RandomNumbersAndSyntax", nodeRandomNumbers},
	{"GrantedNetwork", nodeGrantedNetwork},
}

func pythonRunsAsAScript(s *suite) {
	call := s.code("python", `import atexit, os, sys
print(__name__, sys.argv, sys.path[0], input(), "PYTHONPATH" in os.environ)
atexit.register(print, "at exit")
unclosed = open("/out/unclosed", "w"); unclosed.write("flushed")
def fail():
    raise ValueError("no good")
fail()
`)
	call.Stream = strings.NewReader("é\n")
	result := s.run(call)
	s.equal("stdout", string(result.Stdout), "__main__ ['/work/main.py'] /work é False\nat exit\n")
	// Python 3.13 marks the call within a line.
	s.equal("stderr", strings.Replace(string(result.Stderr), "    ~~~~^^\n", "", 1), `Traceback (most recent call last):
  File "/work/main.py", line 7, in <module>
    fail()
  File "/work/main.py", line 6, in fail
    raise ValueError("no good")
ValueError: no good
`)
	s.equal("exit code", result.ExitCode, 1)
	s.equal("the unclosed file", byName(s, result.Files)["unclosed"], "flushed")
}

func pythonMissingModule(s *suite) {
	_, hint, _ := strings.Cut(string(s.run(s.code("python", "import no_such_module")).Stderr), "No module named 'no_such_module'")
	s.contains("what follows the error", hint, "This image has", "numpy", "pandas")
}

// differ checks that two runs of a program share none of the n lines that each prints.
func (s *suite) differ(first, second string, n int) {
	s.Helper()
	a, b := strings.Fields(first), strings.Fields(second)
	if len(a) != n || len(b) != n {
		s.Fatalf("want %d values from each call, got %q and %q", n, a, b)
	}
	for i := range a {
		if a[i] == b[i] {
			s.Errorf("both calls drew %s as value %d", a[i], i)
		}
	}
}

func pythonRandomNumbers(s *suite) {
	const source = `import numpy, os, random, ssl, tempfile, time, uuid
print(random.random(), os.urandom(8).hex(), uuid.uuid4(), ssl.RAND_bytes(8).hex(), tempfile.mktemp())
print(numpy.random.random(), numpy.random.default_rng().random(), time.time())`
	first := s.output(s.code("python", source))
	before := time.Now()
	second := s.output(s.code("python", source))
	s.differ(first, second, 8)
	seconds, _ := strconv.ParseFloat(strings.Fields(second)[7], 64)
	const slack = 10 * time.Second
	if clock := time.Unix(int64(seconds), 0); clock.Before(before.Add(-slack)) || clock.After(time.Now().Add(slack)) {
		s.Errorf("the sandbox's clock says %v, and the host's %v", clock, time.Now())
	}
}

func pythonChart(s *suite) {
	result := s.run(s.code("python", `import pandas, matplotlib.pyplot as plt
pandas.DataFrame({"y": [1, 4, 9]}).plot()
plt.savefig("/out/chart.png")`))
	s.equal(fmt.Sprintf("exit code, with stderr %q", result.Stderr), result.ExitCode, 0)
	s.equal("the chart is a PNG", strings.HasPrefix(byName(s, result.Files)["chart.png"], "\x89PNG"), true)
}

func nodeRandomNumbers(s *suite) {
	const draw = `console.log(Math.random(), crypto.randomUUID());`
	script := s.output(s.code("node", `const crypto = require("crypto"); `+draw))
	module := s.output(s.code("node", `import crypto from "crypto"; await 0; `+draw))
	s.differ(script, module, 2)
}
