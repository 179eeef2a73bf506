// Package web makes HTTP requests through Cordon's broker, which allows only what the tool's grants
// name and adds their credentials on the host. It is far smaller than net/http.
package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
)

// MaxRedirects is how many redirects [Do] follows.
const MaxRedirects = 10

// Request is an HTTP request. The default method is GET.
type Request struct {
	Method, URL string
	Header      map[string]string
	Body        []byte
}

// Response is a whole HTTP response.
type Response struct {
	Status int
	// Header has lower-case names. The values of a repeated header are joined with commas.
	Header map[string]string
	Body   []byte
	// URL is where the response came from, after redirects.
	URL string
}

// Get returns the body at a URL. A status outside 200 to 299 is an error.
func Get(call *sdk.Call, address string) ([]byte, error) {
	response, err := Do(call, Request{URL: address})
	if err != nil {
		return nil, err
	}
	if response.Status/100 != 2 {
		return nil, fmt.Errorf("GET %s: the server answered %d", response.URL, response.Status)
	}
	return response.Body, nil
}

// Do sends a request and follows redirects, each of which the broker checks afresh. Any status is a
// Response. A refusal is an error that names the grant that would allow the request.
func Do(call *sdk.Call, request Request) (*Response, error) {
	request.Method = cmp.Or(request.Method, "GET")
	place, err := url.Parse(request.URL)
	if err != nil {
		return nil, sdk.InvalidInput("%v", err)
	}
	for range MaxRedirects + 1 {
		response, err := send(call, request, place)
		if err != nil || !slices.Contains([]int{301, 302, 303, 307, 308}, response.Status) || response.Header["location"] == "" {
			return response, err
		}
		next, err := place.Parse(response.Header["location"])
		if err != nil {
			return nil, fmt.Errorf("%s redirects to a broken address: %w", place, err)
		}
		if response.Status == 303 && request.Method != "HEAD" || response.Status < 303 && request.Method == "POST" {
			request.Method, request.Body = "GET", nil
		}
		if next.Host != place.Host || next.Scheme != place.Scheme {
			request.Header = maps.Clone(request.Header)
			maps.DeleteFunc(request.Header, func(name, _ string) bool {
				return strings.EqualFold(name, "authorization") || strings.EqualFold(name, "cookie")
			})
		}
		place = next
	}
	return nil, sdk.LimitExceeded("%s redirects more than %d times", request.URL, MaxRedirects)
}

func send(call *sdk.Call, request Request, place *url.URL) (*Response, error) {
	response := &Response{Header: map[string]string{}, URL: strings.ReplaceAll(place.String(), " ", "%20")}
	if strings.ContainsAny(request.Method, " \r\n") {
		return nil, sdk.InvalidInput("%q is not an HTTP method", request.Method)
	}
	head := request.Method + " " + response.URL + "\n"
	for name, value := range request.Header {
		if strings.ContainsAny(name, ":\r\n") || strings.ContainsAny(value, "\r\n") {
			return nil, sdk.InvalidInput("the header %q has a line break, or a colon in its name", name)
		}
		head += name + ": " + value + "\n"
	}
	status, headers, body, err := call.Exchange([]byte(head), request.Body)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(headers) {
		name, value, _ := strings.Cut(line, ":")
		name, value = strings.ToLower(name), strings.TrimSpace(value)
		if earlier, repeated := response.Header[name]; repeated {
			value = earlier + ", " + value
		}
		response.Header[name] = value
	}
	response.Body = body
	response.Status, err = strconv.Atoi(status)
	return response, err
}
