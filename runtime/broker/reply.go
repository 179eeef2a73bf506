package broker

import (
	"bufio"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/cordon/cordon/runtime/broker/internal/scrub"
)

// endToEnd copies the headers that are meant for the far side.
func endToEnd(header http.Header) http.Header {
	out := make(http.Header, len(header)+2)
	for name, values := range header {
		switch name = textproto.CanonicalMIMEHeaderKey(name); name {
		case "Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings", "Expect", "Host",
			"Proxy-Connection", "Proxy-Authorization", "Proxy-Authenticate", "Alt-Svc":
		default:
			out[name] = append(out[name], values...)
		}
	}
	for _, value := range header["Connection"] {
		for name := range strings.SplitSeq(value, ",") {
			out.Del(strings.TrimSpace(name))
		}
	}
	return out
}

// askForScrubbable keeps a sandbox from choosing a form of the reply in which a secret would go
// unseen: a coding that the broker cannot undo, or ranges too short to hold the whole of it.
func askForScrubbable(header http.Header) {
	if !slices.Equal(header["Accept-Encoding"], []string{"identity"}) {
		header.Set("Accept-Encoding", "gzip")
	}
	for _, name := range []string{"Range", "If-Range", "Request-Range", "Accept-Charset"} {
		delete(header, name)
	}
}

// reply returns what the sandbox may see of the upstream's answer.
func (x *exchange) reply(upstream *http.Response, r *rule, secrets *scrub.Set) (*http.Response, error) {
	if upstream.StatusCode < 200 {
		return nil, errors.New("the upstream switched protocols")
	}
	response := &http.Response{
		StatusCode: upstream.StatusCode, Status: strconv.Itoa(upstream.StatusCode) + " " + http.StatusText(upstream.StatusCode),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: endToEnd(upstream.Header), ContentLength: upstream.ContentLength,
	}
	bodiless := upstream.Request.Method == http.MethodHead || upstream.ContentLength == 0 ||
		upstream.StatusCode == http.StatusNoContent || upstream.StatusCode == http.StatusNotModified
	if !bodiless && !r.budget.fits(upstream.ContentLength) {
		return nil, r.budget.tooManyBytes()
	}
	var content io.Reader = upstream.Body
	if secrets != nil {
		scrubHeader(response.Header, secrets)
		if codings := upstream.Header["Content-Encoding"]; len(codings) > 0 {
			response.ContentLength = -1
			response.Header.Del("Content-Encoding")
			response.Header.Del("Content-Length")
			if !bodiless {
				var err error
				if content, err = decode(content, strings.Join(codings, ",")); err != nil {
					return nil, err
				}
			}
		}
	}
	if r.grant.Secret != "" {
		// A cookie that a credential earned is a credential.
		response.Header.Del("Set-Cookie")
	}
	content = secrets.Reader(metered{content, r.budget, &x.received}, response.ContentLength)
	response.Body = &replyBody{content: content, upstream: upstream.Body, exchange: x}
	return response, nil
}

func scrubHeader(header http.Header, secrets *scrub.Set) {
	delete(header, "Accept-Ranges")
	for name, values := range header {
		if lower := strings.ToLower(name); secrets.String(lower) != lower {
			delete(header, name)
		}
		for i, value := range values {
			values[i] = secrets.String(value)
		}
	}
}

// chunkStart matches the size that opens a chunk, and a body too short to show more than that.
var chunkStart = regexp.MustCompile(`^[0-9A-Fa-f]+([;\r\n]|$)`)

// decode undoes a content coding. A label that it does not know could hide a secret, and is an error.
func decode(body io.Reader, header string) (io.Reader, error) {
	var codings []string
	for label := range strings.SplitSeq(strings.ToLower(header), ",") {
		switch label = strings.TrimSpace(label); label {
		case "", "identity", "none", "binary", "7bit", "8bit", "utf-8", "utf8", "us-ascii", "iso-8859-1":
		case "aws-chunked":
			// Object stores keep this label from the upload, and send the content whole. Real chunks could split a secret.
			buffered := bufio.NewReader(body)
			start, err := buffered.Peek(32)
			if err != nil && err != io.EOF {
				return nil, err
			}
			if body = buffered; chunkStart.Match(start) {
				codings = append(codings, label)
			}
		default:
			codings = append(codings, label)
		}
	}
	switch strings.Join(codings, ",") {
	case "":
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	case "zstd":
		// With a concurrency of 1 the decoder starts no goroutine, and needs no closing.
		return zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
	}
	return nil, fmt.Errorf("the reply has the encoding %q, in which secrets cannot be scrubbed", header)
}

// replyBody finishes its exchange when it breaks or is closed.
type replyBody struct {
	content  io.Reader
	upstream io.Closer
	exchange *exchange
	// unwatch saves the goroutine that would finish the exchange when its context ends.
	unwatch func() bool
}

func (b *replyBody) Read(into []byte) (int, error) {
	n, err := b.content.Read(into)
	if err != nil && err != io.EOF {
		if reported := b.exchange.finish(err); reported != nil {
			return n, reported
		}
		return n, http.ErrBodyReadAfterClose
	}
	return n, err
}

func (b *replyBody) Close() error {
	b.unwatch()
	_ = b.upstream.Close()
	_ = b.exchange.finish(nil)
	return nil
}
