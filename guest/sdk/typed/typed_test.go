package typed_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/sdk/typed"
	"github.com/cordon/cordon/guest/wire"
)

type Paging struct {
	Limit uint `json:"limit" default:"10" maximum:"100"`
}

type input struct {
	Paging
	Files  []sdk.File `json:"files" description:"What to read."`
	Order  []string   `json:"order" default:"[\"asc\"]" enum:"asc, desc"`
	Ratio  *float64
	Filter struct {
		From time.Time `json:"from" pattern:"^20"`
	} `json:"filter,omitzero"`
	Skipped chan int `json:"-"`
}

func list(call *sdk.Call, in input) (string, error) {
	file, err := call.Open(in.Files[1])
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %s %d %v", file.Name, file.Bytes(), in.Limit, in.Order), nil
}

func describe[In, Out any]() (string, error) {
	reply, err := sdktest.Run(typed.Handler(func(*sdk.Call, In) (out Out, _ error) { return out, nil }), sdktest.Args{wire.DescribeArgument: true})
	if err != nil {
		return "", err
	}
	return string(reply.Value), nil
}

func TestArgumentsComeFromTheType(t *testing.T) {
	got, err := describe[input, string]()
	want := `{"arguments":{"Ratio":{"type":"number"},` +
		`"files":{"type":"file","list":true,"required":true,"description":"What to read."},` +
		`"filter":{"type":"json","schema":"{\"type\":\"object\",\"properties\":{\"from\":{\"type\":\"string\",\"pattern\":\"^20\"}},\"required\":[\"from\"]}"},` +
		`"limit":{"type":"integer","default":10,"minimum":0,"maximum":100},` +
		`"order":{"type":"string","list":true,"default":["asc"],"enum":["asc","desc"]}}}`
	if got != want || err != nil {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestACall(t *testing.T) {
	files := []sdktest.File{{Name: "a"}, {Name: "b.txt", Data: []byte("text")}}
	for want, args := range map[string]sdktest.Args{
		"b.txt text 10 [asc]": {"files": files},
		"b.txt text 0 []":     {"files": files, "limit": 0, "order": []string{}},
	} {
		if reply, err := sdktest.Run(typed.Handler(list), args); err != nil || string(reply.Text) != want {
			t.Errorf("got %+v, %v; want %s", reply, err, want)
		}
	}
	if _, err := sdktest.Run(typed.Handler(list), sdktest.Args{"limit": "many"}); !strings.Contains(fmt.Sprint(err), "do not fit") {
		t.Error(err)
	}
}

func TestTypesWithNoSchemaAreExplained(t *testing.T) {
	for want, try := range map[string]func() (string, error){
		"make it a struct":       describe[string, string],
		"field C: a chan int":    describe[struct{}, struct{ C chan int }],
		"an argument of its own": describe[struct{ A struct{ F sdk.File } }, string],
		`the JSON name "limit"`: describe[struct {
			input
			*Paging
		}, string],
		`its default, "x", is no`: describe[struct {
			N int `default:"x"`
		}, string],
	} {
		if _, err := try(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

type output struct {
	*Extra
	Count   int8 `json:"count,string"`
	Bytes   []byte
	Pair    [2]bool
	Rows    [][]string `json:"rows,omitempty"`
	ByName  map[string]*uint16
	Address *netip.Addr
	Next    *output
}

type Extra struct{ Note string }

func TestEveryOutputFitsItsSchema(t *testing.T) {
	text, err := describe[struct{}, output]()
	var description typed.Description
	var schema jsonschema.Schema
	if err != nil || json.Unmarshal([]byte(text), &description) != nil || json.Unmarshal([]byte(description.OutputSchema), &schema) != nil {
		t.Fatal(text, err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil || resolved.Validate(map[string]any{}) == nil {
		t.Fatal("the schema demands nothing: ", text, err)
	}
	rapid.Check(t, func(t *rapid.T) {
		out := output{
			Extra: rapid.Make[*Extra]().Draw(t, "extra"), Count: rapid.Int8().Draw(t, "count"), Rows: rapid.Make[[][]string]().Draw(t, "rows"),
			ByName: rapid.Make[map[string]*uint16]().Draw(t, "names"),
		}
		if rapid.Bool().Draw(t, "full") {
			out.Bytes, out.Address, out.Next = []byte{1}, new(netip.IPv6Loopback()), &output{}
		}
		reply, err := sdktest.Run(typed.Handler(func(*sdk.Call, struct{}) (output, error) { return out, nil }), nil)
		var value any
		if err != nil || json.Unmarshal(reply.Value, &value) != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(value); err != nil {
			t.Fatal(err)
		}
	})
}
