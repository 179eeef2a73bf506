package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/internal/convert"
	"github.com/cordon/cordon/runtime/roots"
)

func (in *invocation) checkDownload() error {
	address, err := url.Parse(in.values.Text("url"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return runtime.Errorf(runtime.ErrInvalidInput, "url must be a whole http or https address")
	}
	if len(in.tool.Grants) == 0 {
		grant, err := broker.Suggest(http.MethodGet, address)
		if err != nil {
			return runtime.Errorf(runtime.ErrDenied, "no grant can allow this url: %w", err)
		}
		return runtime.Errorf(runtime.ErrDenied, "parse_document has no network grant. The operator can add to [tools.parse_document]: grants = [%s]", grant)
	}
	return nil
}

func (in *invocation) parseDownload(ctx context.Context) (*Reply, error) {
	got, err := in.download(ctx)
	if err != nil {
		return nil, err
	}
	name, served := got.describe()
	if given := in.values.Text("name"); given != "" {
		name, served.MediaType = given, ""
	}
	conversion := in.conversion()
	conversion.Options.Served, conversion.Base.Follows = served, true
	return in.convert(ctx, conversion, runtime.File{Name: convert.SafeName(name), Origin: runtime.External, Data: got.body})
}

// downloaded is the reply that came after any redirects. Its body is still in its content codings.
type downloaded struct {
	path   string
	header http.Header
	body   []byte
}

// describe returns the file's name and labels. A header that is malformed says nothing.
func (d downloaded) describe() (name string, served convert.Served) {
	_, disposition, _ := mime.ParseMediaType(d.header.Get("Content-Disposition"))
	mediaType, parameters, _ := mime.ParseMediaType(d.header.Get("Content-Type"))
	return cmp.Or(disposition["filename"], d.path), convert.Served{
		MediaType: mediaType, Charset: parameters["charset"], ContentEncoding: strings.Join(d.header.Values("Content-Encoding"), ","),
	}
}

// statusError says whose fault a status is, and so what to do next.
func statusError(response *http.Response) error {
	code, next := runtime.ErrInvalidInput, "check the address"
	switch status, wait := response.StatusCode, response.Header.Get("Retry-After"); {
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		code, next = runtime.ErrBusy, "try again later"
		if seconds, err := strconv.ParseUint(wait, 10, 32); err == nil {
			next = fmt.Sprintf("try again in %d seconds (Retry-After)", seconds)
		} else if moment, err := http.ParseTime(wait); err == nil {
			next = "try again at " + moment.UTC().Format(time.RFC3339) + " (Retry-After)"
		}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		code, next = runtime.ErrDenied, "if it wants a credential, the operator can give the grant a secret"
	case status >= http.StatusInternalServerError:
		code, next = runtime.ErrToolFailed, "the fault is the server's, so try again later"
	}
	return runtime.Errorf(code, "the server answered %d %s: %s", response.StatusCode, http.StatusText(response.StatusCode), next)
}

// download fetches url on the host, through the broker, which checks each redirect afresh. It is admitted
// first, so that downloads are bounded as files are.
func (in *invocation) download(ctx context.Context) (got downloaded, err error) {
	if err := in.checkDownload(); err != nil {
		return got, err
	}
	job := in.settle(&runtime.Job{})
	leave, err := in.box.options.Dispatcher.Reserve(ctx, in.Caller, 2*job.Limits.Input)
	if err != nil {
		return got, err
	}
	defer leave()
	end, err := in.gateway(job)
	if err != nil {
		return got, err
	}
	defer func() { _, err = end(&runtime.Result{}, err) }()
	ctx, cancel := in.clock.WithTimeout(ctx, job.Limits.Timeout, nil)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, in.values.Text("url"), nil)
	if err != nil {
		return got, runtime.Errorf(runtime.ErrInvalidInput, "%w", err)
	}
	// Without this header a server may choose any coding.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := (&http.Client{Transport: job.Network}).Do(request)
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode != http.StatusOK {
			return got, statusError(response)
		}
		got.path, got.header = response.Request.URL.Path, response.Header
		got.body, err = roots.ReadAll(response.Body, response.ContentLength, "the download", in.box.InputLimit())
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		return got, runtime.TimeoutError(job)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return got, err
}
