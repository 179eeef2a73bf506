package web_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/sdk/web"
)

var api = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if status, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
		w.Header().Set("Location", r.URL.RawQuery)
		w.WriteHeader(status)
		return
	}
	body, _ := io.ReadAll(r.Body)
	w.Header()["X-Twice"] = []string{"a", "b"}
	_, _ = fmt.Fprintf(w, "%s %s [%s] [%s]", r.Method, r.URL, r.Header.Get("Authorization"), body)
})

func TestDo(t *testing.T) {
	for address, want := range map[string]string{
		"/end?q=a b":                         "200 a, b POST https://a.test/end?q=a%20b [mine] [data]",
		"/307?end":                           "POST https://a.test/end [mine] [data]",
		"/302?/end":                          "GET https://a.test/end [mine] []",
		"/308?//b.test/end":                  "POST https://b.test/end [] [data]",
		"/404":                               "404",
		"/307?%23":                           "POST https://a.test/%23",
		"/end\nX-Smuggled: true":             "invalid control character",
		strings.Repeat("/307?", 11) + "/end": "more than 10 times",
	} {
		var got string
		_, err := sdktest.RunOnline(func(call *sdk.Call) error {
			response, err := web.Do(call, web.Request{Method: "POST", URL: "https://a.test" + address, Header: map[string]string{"authorization": "mine"}, Body: []byte("data")})
			if err == nil {
				got = fmt.Sprintf("%d %s %s", response.Status, response.Header["x-twice"], response.Body)
			}
			return err
		}, nil, api)
		if got = fmt.Sprint(got, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	get := func(call *sdk.Call) error { _, err := web.Get(call, "https://a.test/404"); return err }
	smuggle := func(call *sdk.Call) error {
		_, err := web.Do(call, web.Request{URL: "https://a.test/", Header: map[string]string{"A": "b\nC: d"}})
		return err
	}
	_, offline := sdktest.Run(get, nil)
	_, missing := sdktest.RunOnline(get, nil, api)
	_, broken := sdktest.RunOnline(smuggle, nil, api)
	for want, err := range map[string]error{"no network grant": offline, "answered 404": missing, "line break": broken} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
