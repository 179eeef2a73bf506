package broker_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime/broker"
)

// startSquid runs a proxy that, like Debian's own, tunnels only to port 443. It reaches loopback alone.
func startSquid(t *testing.T) (address string) {
	program, err := exec.LookPath("squid")
	if err != nil {
		testenv.Missing(t, "squid")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address = listener.Addr().String()
	hosts := writeFile(t, "hosts", "127.0.0.1 example.com\n")
	config := writeFile(t, "squid.conf", fmt.Sprintf(`http_port %s
hosts_file %s
visible_hostname proxy.test
pid_filename none
access_log none
cache_log /dev/null
pinger_enable off
shutdown_lifetime 0 seconds
acl SSL_ports port 443
http_access deny CONNECT !SSL_ports
http_access deny !to_localhost
http_access allow all
`, address, hosts))
	// Squid gives up root before it reads the hosts.
	if err := errors.Join(listener.Close(), os.Chmod(hosts, 0o644), os.Chmod(filepath.Dir(hosts), 0o755), os.Chmod(filepath.Dir(filepath.Dir(hosts)), 0o755)); err != nil {
		t.Fatal(err)
	}
	squid := exec.CommandContext(t.Context(), program, "-N", "-n", fmt.Sprint("test", os.Getpid()), "-f", config)
	squid.Stderr, squid.Cancel = t.Output(), func() error { return squid.Process.Signal(syscall.SIGINT) }
	if err := squid.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = squid.Wait() })
	for range 600 {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			return address
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Fatal("squid does not listen")
	return ""
}

func TestPlainHTTPThroughSquid(t *testing.T) {
	proxy := startSquid(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, "host ", r.Host, " via ", r.Header.Get("Via"))
	}))
	defer site.Close()
	host := fmt.Sprint("example.com:", site.Listener.Addr().(*net.TCPAddr).Port)
	for resolves, want := range map[bool][]string{true: {"200 OK", "host " + host, "proxy.test (squid"}, false: {"403 to CONNECT", "network.proxy_resolves"}} {
		r := newRig(t, nil)
		r.options.Proxy, r.options.ProxyResolves = "http://"+proxy, resolves
		r.options.Dial = func(_ context.Context, network, address string) (net.Conn, error) {
			if address != proxy {
				return nil, errors.New("this goes around the proxy")
			}
			return net.Dial(network, address)
		}
		has(t, send(&http.Client{Transport: r.open(broker.Grant{Host: "http://" + host, Paths: []string{"/"}})}, "GET", "http://"+host, ""), want...)
	}
}

func TestAProxyIsHandedOnlyAddressesThatPassedAndItsLoginStaysOut(t *testing.T) {
	r := newRig(t, nil)
	var asked []string
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_ = request.Header.Write(w)
		r.note(&asked, request.Method+" "+request.RequestURI+" "+request.Header.Get("Proxy-Authorization"))
	}))
	defer proxy.Close()
	r.options.Proxy, r.options.ProxyResolves = "http://u:p@proxy.test:3128", true
	r.options.Dial = func(_ context.Context, network, address string) (net.Conn, error) {
		r.note(&r.dialled, address)
		return net.Dial(network, proxy.Listener.Addr().String())
	}
	c := &http.Client{Transport: r.open(broker.Grant{Host: "http://*", Paths: []string{"/"}})}
	quoted := send(c, "GET", "http://"+publicIP, "")
	if has(t, quoted, "200 OK", "Proxy-Authorization"); strings.Contains(quoted, "dTpw") {
		t.Errorf("the proxy's login came back: %s", quoted)
	}
	has(t, send(c, "GET", "http://10.0.0.7", ""), "Cordon refused")
	r.expect("the proxy's requests", &asked, "GET http://"+publicIP+"/ Basic dTpw")
	r.expect("dials", &r.dialled, "proxy.test:3128")
}
