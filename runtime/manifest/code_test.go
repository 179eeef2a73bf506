package manifest

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestACommandsFreeTextIsCode(t *testing.T) {
	for argument, want := range map[string]bool{
		`type = "string"`: true, `type = "string", list = true`: true, `type = "string", default = "a"`: true, `type = "string", data = false`: true,
		`type = "json"`: true, `type = "json", schema = '{"type": "object"}'`: true, `type = "json", pattern = "^a$"`: true,
		`type = "json", enum = ["a"], schema = "{}"`: true, `type = "string", pattern = "[a-z]+"`: true, `type = "string", pattern = "^https://"`: true,
		`type = "string", pattern = "^a|b$"`: true, `type = "string", pattern = "(?m)^a$"`: true,
		`type = "string", pattern = "^.*$"`: true, `type = "string", pattern = "^[^-].{0,900}$"`: true, `type = "string", pattern = '^(\S|a)+$'`: true,
		`type = "string", pattern = '^[\w ,.()-]+$'`: false, `type = "string", pattern = "^.$"`: false,

		`type = "string", data = true`: false, `type = "json", data = true`: false, `type = "string", list = true, data = true`: false,
		`type = "string", enum = ["a"]`: false, `type = "string", pattern = "^[a-z]+$"`: false, `type = "string", pattern = '^a$|(\Ab+\z)'`: false,
		`type = "integer"`: false, `type = "number"`: false, `type = "boolean"`: false, `type = "file"`: false,
	} {
		for _, form := range []string{
			"command = ['tcc', '-run', '{x}']", "command = ['tcc', '-Dx={x}']", "command = ['tcc', '-run', '-']\nstdin = 'a {x}'",
			"command = ['tcc', '{x}']\nmodule = 'm.wasm'",
		} {
			if got := parse(t, head+form+"\narguments.x = {"+argument+"}").RunsCode(); got != want {
				t.Errorf("%s with %s: %v", form, argument, got)
			}
		}
	}
}

func TestTextThatOnlyAModuleGetsIsNotCode(t *testing.T) {
	const module = "module = 'm.wasm'\nmodule_args = ['{x}']\narguments = {x.type = 'string', y.type = 'json'}\n"
	for _, text := range []string{"name = 't'\ndescription = 'd'\nstdin = '{y}'\n" + module, head + module + "command = ['cat', '{{x}}']"} {
		if why := parse(t, text).WhyCode("t.toml"); why != "" {
			t.Errorf("%s: %s", text, why)
		}
	}
}

func TestDataIsAdvisedOnlyWhereItCounts(t *testing.T) {
	const arguments = "\narguments = {a.type = 'string', b.type = 'json', c = {type = 'string', data = true}}"
	if why := parse(t, head+"command = ['tcc', '{b}{a}', '{c}', '{a}']"+arguments).WhyCode("t.toml"); !strings.Contains(why, "`data = true` for arguments.a and arguments.b in t.toml") {
		t.Error(why)
	}
	if why := parse(t, head+"command = ['sh', '-c', '{a}']"+arguments).WhyCode("t.toml"); why == "" || strings.Contains(why, "data") {
		t.Error(why)
	}
}

func TestAConfiningPatternLetsNoOtherTextIn(t *testing.T) {
	random, confining := rand.New(rand.NewPCG(1, 2)), 0
	pieces := []string{"^", "^", "$", "$", "a", "a", "|", "(", ")", "?", "*", "(?m)", "(?:"}
	for range 20000 {
		pattern := ""
		for range 1 + random.IntN(7) {
			pattern += pieces[random.IntN(len(pieces))]
		}
		if !(Argument{Type: String, Pattern: pattern}).confined() {
			continue
		}
		confining++
		for _, text := range []string{"x", "ax", "xa", "a\nx", "x\na", "x\n"} {
			if regexp.MustCompile(pattern).MatchString(text) {
				t.Fatalf("%q lets in %q", pattern, text)
			}
		}
	}
	if confining < 100 {
		t.Errorf("only %d patterns confine", confining)
	}
}
