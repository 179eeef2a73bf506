package manifest

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/tomlfile"
	"github.com/cordon/cordon/runtime"
)

const head = "name = 't'\ndescription = 'd'\nimage = 'i'\n"

const everything = head + `command = ["prog", "--to={to}", "{toc}", "{word}", "-n{count}", "{{literal}} {a: 1}", "{inputs}", "--", "{last}"]
stdin = "{query}"
[arguments]
to = { type = "string", enum = ["md", "html"], default = "md" }
toc = { type = "boolean", flag = "--toc" }
word = { type = "string" }
last = { type = "string" }
count = { type = "integer", minimum = 0 }
query = { type = "string", pattern = "^[^;]*$" }
inputs = { type = "file", list = true }
`

func parse(t testing.TB, text string) *Manifest {
	t.Helper()
	m, err := Parse(tomlfile.File{Name: "t.toml", Data: []byte(text)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func call(m *Manifest, args string) (*runtime.Job, error) {
	values, err := m.Arguments.Check([]byte(args))
	if err != nil {
		return nil, err
	}
	return m.Job(values, &runtime.Module{}, func(path string) (runtime.File, error) {
		return runtime.File{Name: path, Origin: runtime.Internal}, nil
	})
}

func TestArgumentsBecomeSeparateItems(t *testing.T) {
	m := parse(t, everything)
	for args, want := range map[string]string{
		`{"toc": false, "word": null}`: `prog|--to=md|{literal} {a: 1}|--`,
		`{"to": "html", "toc": true, "word": "a b; $(id) {last}", "count": 1e3, "inputs": ["-x", "y"], "last": "--help"}`: `prog|--to=html|--toc|a b; $(id) {last}|-n1000|{literal} {a: 1}|/in/inputs.0/-x|/in/inputs.1/y|--|--help`,
	} {
		got, err := call(m, args)
		if err != nil || strings.Join(got.Command.Argv, "|") != want {
			t.Errorf("%s: %v, %v", args, got, err)
		}
	}
	got, _ := call(m, `{"query": "-select\n1", "inputs": ["a"]}`)
	if stdin := got.Stdin.Data; string(stdin) != "-select\n1" || string(got.Args) != `{"inputs":["inputs.0"],"query":"-select\n1","to":"md"}` {
		t.Errorf("stdin %q, args %s", stdin, got.Args)
	}
}

func TestAFilesNameCannotChangeAURI(t *testing.T) {
	m := parse(t, head+"command = ['prog', 'file:{a}?ro=1', '{b}']\n[arguments]\na.type = 'file'\nb.type = 'file'")
	got, err := call(m, `{"a": "5%?ro=0#.db", "b": "#1.txt"}`)
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"prog", "file:/in/a/5__ro=0_.db?ro=1", "/in/b/#1.txt"}; !slices.Equal(got.Command.Argv, want) || got.Files[0].Name != "a/5__ro=0_.db" {
		t.Errorf("argv %q, file %q", got.Command.Argv, got.Files[0].Name)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	m := parse(t, everything)
	for args, want := range map[string]string{
		`{"word": "--output=/x"}`: "take it for an option", `{"word": "a\u0000"}`: "NUL", `{"word": 3}`: `"word" is wrong`,
		`{"to": "pdf"}`: `"to" is wrong`, `{"count": -1}`: `"count" is wrong`, `{"count": 1.5}`: `"count" is wrong`, `{"count": 1e30}`: "64-bit",
		`{"query": "a;b"}`: `"query" is wrong`, `{"inputs": "a"}`: `"inputs" is wrong`, `{"tier": "container"}`: `no argument "tier"`, `[1]`: "JSON object",
	} {
		if _, err := call(m, args); !errors.Is(err, runtime.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", args, err)
		}
	}
}

func FuzzAValueIsOneItemAndNeverAnOption(f *testing.F) {
	m := parse(f, head+"command = ['prog', '{a}{b}', '{a}-x']\n[arguments]\na.type = 'string'\nb.type = 'string'")
	for _, seed := range [][2]string{{"", "-o"}, {"a b", "c"}, {"-", ""}, {"", ""}, {"{b}", "x"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		a, b = strings.ToValidUTF8(a, ""), strings.ToValidUTF8(b, "")
		args, _ := json.Marshal(map[string]string{"a": a, "b": b})
		got, err := call(m, string(args))
		if err == nil && (!slices.Equal(got.Command.Argv, []string{"prog", a + b, a + "-x"}) || a == "" || a[0] == '-') {
			t.Fatalf("%q", got.Command.Argv)
		}
	})
}

func TestHandingAnArgumentToAnInterpreterIsCode(t *testing.T) {
	for command, want := range map[string]bool{
		`"sh", "-c", "{x}"`: true, `"/bin/bash", "-c", "wc \"$1\"", "-", "{x}"`: true, `"python3.11", "/opt/a.py", "{x}"`: true,
		`"env", "wc", "{x}"`: true, `"/opt/wrap", "node", "-e", "{x}"`: true, `"{x}"`: true, `"/usr/bin/{x}"`: true, `"AWK", "{x}"`: true,
		`"php8.2-cgi", "{x}"`: true, `"rg", "--pre=/bin/sh", "{x}"`: true, `"perl", "/opt/reads-stdin.pl"`: true, `"m4", "{x}"`: true,
		`"wrap", "php8.2-cgi", "{x}"`: true, `"gs", "{x}"`: true, `"pdflatex", "{x}"`: true, `"pandoc", "--to=latex", "{x}"`: false,
		`"ld-linux.so.2", "{x}"`: true, `"wrap", "sh -c", "{x}"`: true, `"rg", "--pre=sh", "{x}"`: true,
		`"pandoc", "--lua-filter", "sh.lua", "{x}"`: false, `"sha256sum", "{x}"`: false, `"rg", "--type=rust", "time", "{x}"`: false,
	} {
		if got := parse(t, head+"command = ["+command+"]\narguments.x = {type = 'string', data = true}").RunsCode(); got != want {
			t.Errorf("[%s]: %v", command, got)
		}
	}
	if !parse(t, head+"command = ['sqlite3']\narguments.x.type = 'code'").RunsCode() || parse(t, head+"command = ['sh', '-c', 'date']").RunsCode() {
		t.Error("declared code is code, and a fixed script is not")
	}
}

func TestHandingAScriptToADatabaseShellIsCode(t *testing.T) {
	for command, want := range map[string]bool{
		`["sqlite3", "-readonly", "{f}", ".schema"]`:      false,
		`["sqlite3", "file:{f}?immutable=1", ".schema"]`:  false,
		`["sqlite3", "-safe", ":memory:", ".read {f}"]`:   false,
		`["sqlite3", ":memory:", ".read {f}"]`:            true,
		`["sqlite3", "-init", "{f}"]`:                     true,
		`["sqlite3", "{f}", ".read {f}"]`:                 true,
		`["sqlite3"]` + "\nstdin = '{f}'":                 true,
		`["duckdb", "{f}"]` + "\narguments.g.type='file'": true,
		`["psql", "-f", "{f}"]`:                           true,
		`["mysql", "--safe", "-e", "source {f}"]`:         true,
	} {
		if got := parse(t, head+"command = "+command+"\narguments.f.type = 'file'").RunsCode(); got != want {
			t.Errorf("%s: %v", command, got)
		}
	}
}

func TestAFaultHasItsLine(t *testing.T) {
	const good = head + "command = ['prog']\n"
	for text, want := range map[string]string{
		good + "origin = 'internal'":                                         "t.toml:5: unknown key origin",
		good + "floor = 'none'":                                              `t.toml:5: unknown tier "none"`,
		good + "writes = 'yes'":                                              "t.toml:5: this key takes true or false",
		good + "\nversion = 2\nnew = 1":                                      "t.toml:6: version: this Cordon reads version 1",
		good + "[arguments.a]\ndescription = ''\ntype = 'path'":              "t.toml:7: arguments.a.type: use string",
		good + "[arguments.a]\ntype = 'integer'\ndefault = 'x'":              "t.toml:7: arguments.a.default",
		good + "[arguments.a]\ntype = 'json'\nschema = '{\"$ref\":\"#\"}'":   "t.toml:7: arguments.a.schema: write the schema out",
		good + "[arguments.a]\ntype = 'code'\ndata = true":                   "t.toml:7: arguments.a.data: code is never data",
		good + "[limits]\nprocesses = -1":                                    "t.toml:5: limits: a limit cannot be negative",
		good + "[limits]\ntimeout = 30":                                      "t.toml:6: ",
		good + "[[grants]]\nhost = 'a.example'\npaths = ['/']\n[[grants]]\n": "t.toml:8: grants.1",
		good + "claims.extensions = ['.x']":                                  "claims: a tool that claims",
		head + "command = ['prog', '{nope}']":                                `t.toml:4: command: "{nope}" names no argument`,
		head + "command = ['p', '--{o}']\narguments.o.type = 'string'":       "t.toml:4: command: \"--{o}\" lets a caller pick any option",
		head + "command = [":                                                 "t.toml:4: ",
		"\xff\xfen\x00":                                                      "UTF-16",
	} {
		if _, err := Parse(tomlfile.File{Name: "t.toml", Data: []byte(text)}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	parse(t, "\uFEFF"+strings.ReplaceAll(good, "\n", "\r\n"))
}

func FuzzParse(f *testing.F) {
	f.Add(everything, `{"word": "a", "inputs": ["b"]}`)
	f.Add("name='a'\ndescription='b'\nmodule='m'\nmodule_args=['{j}']\n[arguments.j]\ntype='json'\nschema='{\"type\":\"array\"}'", `{"j": [1]}`)
	f.Fuzz(func(t *testing.T, text, args string) {
		m, err := Parse(tomlfile.File{Name: "t.toml", Data: []byte(text)}, nil)
		if err != nil {
			return
		}
		if _, err := json.Marshal(m.Arguments.Schema()); err != nil {
			t.Fatal(err)
		}
		if got, err := call(m, args); err == nil && !json.Valid(got.Args) {
			t.Fatalf("%s", got.Args)
		}
	})
}

func TestAFileOnStdinIsReadOnlyWithTheRest(t *testing.T) {
	m := parse(t, head+"command = ['cat']\nstdin = '<{f}>'\narguments.f.type = 'file'")
	read := false
	job, err := m.Job(Values{"f": []byte(`"a"`)}, nil, func(string) (runtime.File, error) {
		return runtime.File{Name: "a", Data: []byte("wh"), Size: 5, Read: func() ([]byte, error) { read = true; return []byte("whole"), nil }}, nil
	})
	if err != nil || read || job.Stdin.Len() != 5 {
		t.Fatalf("%v; read is %t", err, read)
	}
	if stdin, err := job.Stdin.Load(); err != nil || string(stdin.Data) != "<whole>" {
		t.Errorf("%q, %v", stdin.Data, err)
	}
}
