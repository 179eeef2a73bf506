package broker

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker/internal/scrub"
	"github.com/cordon/cordon/runtime/broker/internal/target"
)

const (
	maxHeaderBytes = 256 << 10
	dialTimeout    = 30 * time.Second
	// fallbackTimeout is the time that an address gets when another is left to try.
	fallbackTimeout = 3 * time.Second
)

// transport returns the connection pool for a request. Rules share a pool only when they name the same
// private addresses, so no request rides on a connection that its own rule could not have made.
func (b *Broker) transport(r *rule, to *url.URL) (*http.Transport, error) {
	roots, err := b.roots()
	if err != nil {
		return nil, err
	}
	scheme, private := r.host.Scheme, r.private
	key := []byte(scheme)
	for _, prefix := range private {
		key = prefix.AppendTo(append(key, ' '))
	}
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		return b.dial(ctx, scheme, address, private)
	}
	var through func(*http.Request) (*url.URL, error)
	if proxy := b.forwarder(to, private); proxy != nil {
		key, dial, through = []byte("proxy"), b.options.Dial, http.ProxyURL(proxy)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.transports[string(key)] == nil {
		b.transports[string(key)] = &http.Transport{
			DialContext: dial, Proxy: through,
			TLSClientConfig:   &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(0)},
			ForceAttemptHTTP2: true, DisableCompression: true,
			TLSHandshakeTimeout: dialTimeout, IdleConnTimeout: 90 * time.Second,
			MaxIdleConns: 256, MaxIdleConnsPerHost: 32, MaxResponseHeaderBytes: maxHeaderBytes,
		}
	}
	return b.transports[string(key)], nil
}

// forwarder returns the proxy that takes a plain HTTP request as it is, with no tunnel. A proxy resolves
// the name in such a request by itself, so one that has a name goes this way only if the operator says so.
func (b *Broker) forwarder(to *url.URL, private []netip.Prefix) *url.URL {
	if to.Scheme != "http" {
		return nil
	}
	proxy, _ := b.proxyFor(to) // dial reports a fault in it.
	if addr, err := netip.ParseAddr(to.Hostname()); err == nil && target.Reachable(addr, private) || err != nil && b.options.ProxyResolves {
		return proxy
	}
	return nil
}

// dial resolves a name once, and connects to one of the very addresses that it checked.
func (b *Broker) dial(ctx context.Context, scheme, address string, private []netip.Prefix) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	proxy, err := b.proxyFor(&url.URL{Scheme: scheme, Host: address})
	if err != nil {
		return nil, errors.New("the proxy's URL is not valid: see network.proxy")
	}
	var found []netip.Addr
	if addr, err := netip.ParseAddr(host); err == nil {
		found = []netip.Addr{addr}
	} else if proxy != nil && b.options.ProxyResolves {
		return b.tunnel(ctx, proxy, address)
	} else if found, err = b.options.Resolve(ctx, host); err != nil || len(found) == 0 {
		return nil, fmt.Errorf("the name %s does not resolve", host)
	}
	allowed := slices.DeleteFunc(slices.Clone(found), func(addr netip.Addr) bool { return !target.Reachable(addr, private) })
	if len(allowed) == 0 {
		return nil, privateAddress(found[0].Unmap())
	}
	var conn net.Conn
	for i, addr := range allowed {
		timeout := fallbackTimeout
		if i == len(allowed)-1 {
			timeout = dialTimeout
		}
		attempt, stop := context.WithTimeout(ctx, timeout)
		if address = net.JoinHostPort(addr.Unmap().String(), port); proxy != nil {
			conn, err = b.tunnel(attempt, proxy, address)
		} else {
			conn, err = b.options.Dial(attempt, "tcp", address)
		}
		stop()
		if err == nil {
			break
		}
	}
	if errors.Is(err, errNoTunnel) && scheme == "http" {
		err = fmt.Errorf("%w: for plain HTTP, set network.proxy_resolves, or let the proxy tunnel to that port", err)
	}
	return conn, err
}

func privateAddress(addr netip.Addr) error {
	return refusef(runtime.ErrDenied, "%s is a private, loopback or link-local address. To allow it, add addresses = [%q] to the grant, or for a preset to [network.registries]", addr, addr)
}

// tunnel connects to address through the operator's proxy.
func (b *Broker) tunnel(ctx context.Context, proxy *url.URL, address string) (net.Conn, error) {
	port := "80"
	if proxy.Scheme == "https" {
		port = "443"
	}
	raw, err := b.options.Dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err != nil {
		return nil, fmt.Errorf("network.proxy: %w", err)
	}
	conn := raw
	if proxy.Scheme == "https" {
		roots, _ := b.roots() // The transport exists only once they have loaded.
		conn = tls.Client(raw, &tls.Config{ServerName: proxy.Hostname(), RootCAs: roots})
	}
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	err = connect(conn, proxy.User, address)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = raw.Close()
		return nil, fmt.Errorf("network.proxy: %w", err)
	}
	return conn, nil
}

// login returns a proxy's user and password, as they are and as its header has them.
func login(user *url.Userinfo) (pair, header string) {
	password, _ := user.Password()
	pair = user.Username() + ":" + password
	return pair, "Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
}

// loginForms returns what must not reach a sandbox of a proxy's login, which may be nil.
func loginForms(user *url.Userinfo) *scrub.Set {
	if user == nil {
		return nil
	}
	pair, header := login(user)
	if len(pair) < scrub.MinLength {
		return scrub.New(header)
	}
	return scrub.New(header).Union(scrub.New(pair))
}

var errNoTunnel = errors.New("no tunnel")

func connect(conn net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		_, header := login(user)
		request.Header.Set("Proxy-Authorization", header)
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The client speaks first in a tunnel, so the buffer swallows none of the upstream's bytes.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeaderBytes)), request) //nolint:bodyclose // The body is the tunnel.
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%w: it answered %d to CONNECT %s", errNoTunnel, response.StatusCode, address)
	}
	return err
}

func (s Settings) proxyFunc() (func(*url.URL) (*url.URL, error), error) {
	config := &httpproxy.Config{HTTPProxy: s.Proxy, HTTPSProxy: s.Proxy}
	if s.Proxy == "environment" {
		config = httpproxy.FromEnvironment()
	} else if u, err := url.Parse(s.Proxy); s.Proxy != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New(`network.proxy must be "environment", or a URL like "http://proxy.example.com:3128"`)
	}
	config.NoProxy = strings.Join(append([]string{config.NoProxy}, s.NoProxy...), ",")
	return config.ProxyFunc(), nil
}

// loadRoots returns nil for the system's roots alone.
func (s Settings) loadRoots() (*x509.CertPool, error) {
	if len(s.CAFiles) == 0 {
		return nil, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, name := range s.CAFiles {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("network.ca_files: %w", err)
		}
		if !pool.AppendCertsFromPEM(data) {
			return nil, fmt.Errorf("network.ca_files: %s holds no PEM certificate", name)
		}
	}
	return pool, nil
}
