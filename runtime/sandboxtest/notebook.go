package sandboxtest

import (
	"bytes"
	"fmt"
	"image/png"
	"maps"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// The cases in this file hold for a plain call, and for each cell of a session.

var pythonNotebookCases = []contractCase{
	{"Value", pythonValue},
	{"DataFrame", pythonDataFrame},
	{"Figures", pythonFigures},
	{"Traceback", pythonTraceback},
}

var nodeNotebookCases = []contractCase{
	{"Value", nodeValue},
	{"Traceback", nodeTraceback},
}

// value expects a clean exit, and returns the last expression.
func (s *suite) value(language, source string) string {
	s.Helper()
	result := s.run(s.code(language, source))
	if result.ExitCode != 0 || result.Killed != "" {
		s.Fatalf("%s\nexit code %d, killed %q\nstderr: %.2000s", source, result.ExitCode, result.Killed, result.Stderr)
	}
	return string(result.Value)
}

func pythonValue(s *suite) {
	result := s.run(s.code("python", "import asyncio\r\nprint(await asyncio.sleep(0, 'out'))\r\n!echo shell\r\n%matplotlib inline\r\n('é',\r\n await asyncio.sleep(0, 2))  # ;\r\n"))
	s.equal("stdout and value", string(result.Stdout)+string(result.Value), "out\nshell\n('é', 2)")
	for source, want := range map[string]string{
		"'é' ; 2 ;": "",
		"import asyncio\nasyncio.run(asyncio.sleep(0, 3))": "3",
		"class A:\n  __repr__ = lambda _: 1 / 0\nA()":      "<A that cannot be shown: ZeroDivisionError('division by zero')>",
		"[0] * 10**6": "[the first 1,000 of 1,000,000 items] [0" + strings.Repeat(", 0", 999) + "]",
		"'😀' * 10**6": "'" + strings.Repeat("😀", 9999) + "… [cut at 10,000 characters: print it for the rest]",
	} {
		s.equal(source, s.value("python", source), want)
	}
}

func pythonDataFrame(s *suite) {
	result := s.run(s.code("python", `import pandas as pd
frame = pd.DataFrame({"id": [2**60 + 1, 2], "a|b": [0.1 + 0.2, None], "text": ["one\ntwo", "x" * 200]})
display(frame)
display(frame.assign(k=["p", "q"]).groupby(["k", "id"]).agg({"a|b": ["count"]}), frame.id)
pd.DataFrame([range(row, row + 500) for row in range(5000)])`))
	s.equal(fmt.Sprintf("stdout, with stderr %q", result.Stderr), string(result.Stdout), `|  | id | a\|b | text |
| --- | --- | --- | --- |
| 0 | 1152921504606846977 | 0.3 | one<br>two |
| 1 | 2 | nan | `+strings.Repeat("x", 100)+`… |

[2 rows × 3 columns]
| k / id | a\|b / count |
| --- | --- |
| p / 1152921504606846977 | 1 |
| q / 2 | 0 |

[2 rows × 1 columns]
|  | id |
| --- | --- |
| 0 | 1152921504606846977 |
| 1 | 2 |

[2 rows × 1 columns]
`)
	large := string(result.Value)
	s.contains("a large frame", large, "|  | 0 | 1 |", "| 14 | … | 485 |", "\n| … | … |", "\n| 4999 | 4999 |", "| 5498 |\n\n[5,000 rows × 500 columns]")
	s.equal("its lines", strings.Count(large, "\n"), 2+40+1+1)
}

func pythonFigures(s *suite) {
	// Each figure has a width of its own, in the order in which they are shown.
	result := s.run(s.code("python", `import matplotlib
matplotlib.use("Agg")
import matplotlib.pyplot as plt, PIL.Image
def draw(inches):
    figure = plt.figure(figsize=(inches, 1), dpi=50)
    figure.add_axes((0, 0, 1, 1)).set_axis_off()
    plt.plot([0, 1])
    return figure
draw(1); plt.show(); plt.title("late"); plt.savefig("/out/after-show.png"); plt.close()
draw(2).show()
draw(9).savefig("/out/saved.png"); plt.show()
PIL.Image.new("L", (160, 1)).show()
draw(9).savefig("/tmp/elsewhere.png")
draw(5)
draw(4).axes[0]`))
	widths := map[string]int{}
	for _, file := range result.Files {
		size, _ := png.DecodeConfig(bytes.NewReader(file.Data))
		widths[file.Name] = size.Width / 50
	}
	s.sameValue("the pictures", widths, map[string]int{
		"after-show.png": 1, "figure-01.png": 1, "figure-02.png": 2, "saved.png": 9, "figure-03.png": 3, "figure-04.png": 4, "figure-05.png": 5,
	})
	s.equal("stderr and value", string(result.Stderr)+string(result.Value), "")
}

// onlyCallersLines checks a failure's report.
func (s *suite) onlyCallersLines(result *runtime.Result, parts ...string) {
	s.Helper()
	s.equal("exit code", result.ExitCode, 1)
	s.contains("stderr", string(result.Stderr), parts...)
	for _, foreign := range []string{"cordon", "asyncio/", "node:"} {
		if bytes.Contains(result.Stderr, []byte(foreign)) {
			s.Errorf("stderr has %q:\n%s", foreign, result.Stderr)
		}
	}
}

func pythonTraceback(s *suite) {
	s.onlyCallersLines(s.run(s.code("python", "async def inner():\n    1 / 0\ntry:\n    await inner()\nexcept Exception as e:\n    raise KeyError('outer') from e")),
		"line 2, in inner\n    1 / 0\n", "line 4, in <module>\n    await inner()\n", "line 6, in <module>", "KeyError: 'outer'\n")
	s.onlyCallersLines(s.run(s.code("python", "x = 1\ny = = 2")), "line 2\n    y = = 2\n", "SyntaxError")
	s.equal("the status of sys.exit", s.run(s.code("python", "import sys; sys.exit(7)")).ExitCode, 7)
}

func nodeValue(s *suite) {
	cases := map[string]string{
		"new (require('net').Server)()": "[Server]",
		"#!/usr/bin/env node\nconst URL = 1\nURL, [URL, require.main === module] // ;":                                       "[ 1, true ]",
		"import os, { EOL as eol } from 'os'\nexport const n = await 2n\nPromise.resolve({ n, eol, same: os.EOL === eol });": `{ n: 2n, eol: '\n', same: true }`,
		"Math.max(1); const last = `\nimport a from 'b'`":                                                                    "",
	}
	for _, source := range slices.Sorted(maps.Keys(cases)) {
		s.equal(source, s.value("node", source), cases[source])
	}
}

func nodeTraceback(s *suite) {
	s.onlyCallersLines(s.run(s.code("node", "function inner() {\n  throw new RangeError('no good')\n}\ninner(await 1)")),
		"RangeError: no good\n", ":2)\n      throw new RangeError('no good')\n", ":4\n      inner(await 1)\n")
	s.onlyCallersLines(s.run(s.code("node", "let x = 1\nlet y = = 2")), "let y = = 2\n", "SyntaxError")
	s.equal("the status of process.exit", s.run(s.code("node", "process.exit(7)")).ExitCode, 7)
}
