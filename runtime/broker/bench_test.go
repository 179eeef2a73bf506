package broker_test

import (
	"crypto/tls"
	"encoding/base64"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	goruntime "runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/audit"
	"github.com/cordon/cordon/runtime/broker"
)

// loopback returns a server that answers /N with N bytes of text, and a session on it as in
// production: with a secret to add and scrub, and the audit log on.
func loopback(t testing.TB) (*httptest.Server, *broker.Session) {
	random := make([]byte, 48<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	block := base64.StdEncoding.AppendEncode(nil, random)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Length", request.URL.Path[1:])
		w.Header().Set("Content-Type", "text/plain")
		for left, _ := strconv.Atoi(request.URL.Path[1:]); left > 0; left -= len(block) {
			_, _ = w.Write(block[:min(left, len(block))])
		}
	}))
	t.Cleanup(server.Close)
	log := audit.New(audit.Options{Dir: t.TempDir()})
	t.Cleanup(func() { _ = log.Close() })
	t.Setenv("API_TOKEN", "tok_4eC39HqLyjWDarjtT1zdp7dcXk29fLq8Zs0B")
	r := &rig{t: t, options: broker.Options{Observers: []broker.Observer{log},
		Settings: broker.Settings{CAFiles: []string{caFile(t, server)}, Secrets: map[string]broker.Secret{"api": {Env: "API_TOKEN"}}}}}
	return server, r.open(broker.Grant{Host: server.URL, Paths: []string{"/*"}, Secret: "api", MaxRequests: 1 << 30, MaxBytes: 1000 * runtime.GiB})
}

func download(t testing.TB, client *http.Client, server *httptest.Server, size int) time.Duration {
	start := time.Now()
	response, err := client.Get(server.URL + "/" + strconv.Itoa(size))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if n, err := io.Copy(io.Discard, response.Body); n != int64(size) || err != nil {
		t.Fatal(response.Status, n, err)
	}
	return time.Since(start)
}

// BenchmarkLatency compares the medians of a direct and a brokered GET of 1 KiB. They take turns in
// runs, so that what the broker does after a reply delays its own next request, and not a direct one.
func BenchmarkLatency(b *testing.B) {
	for _, way := range []string{"proxy-new-connection", "proxy-kept-connection", "wasm"} {
		b.Run(way, func(b *testing.B) {
			server, session := loopback(b)
			direct, brokered := server.Client(), proxied(b, session)
			switch way {
			case "wasm":
				brokered = &http.Client{Transport: session}
			case "proxy-new-connection":
				for _, client := range []*http.Client{direct, brokered} {
					transport := client.Transport.(*http.Transport)
					transport.DisableKeepAlives, transport.TLSClientConfig.CurvePreferences = true, []tls.CurveID{tls.X25519}
				}
			}
			var directTimes, brokeredTimes []time.Duration
			for b.Loop() {
				for range 20 {
					directTimes = append(directTimes, download(b, direct, server, 1024))
				}
				for range 20 {
					brokeredTimes = append(brokeredTimes, download(b, brokered, server, 1024))
				}
			}
			median := func(times []time.Duration) float64 {
				slices.Sort(times)
				return float64(times[len(times)/2]) / 1000
			}
			alone, through := median(directTimes), median(brokeredTimes)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(alone, "direct-µs")
			b.ReportMetric(through, "brokered-µs")
			b.ReportMetric((through-alone)/alone, "added/direct")
		})
	}
}

// BenchmarkStream downloads through the proxy. The heap is that of client, broker and server together.
func BenchmarkStream(b *testing.B) {
	for _, size := range []int{1e7, 1e9} {
		b.Run(strconv.Itoa(size/1e6)+"MB", func(b *testing.B) {
			server, session := loopback(b)
			client := proxied(b, session)
			direct := download(b, server.Client(), server, size)
			goruntime.GC()
			stop, peak := make(chan struct{}), make(chan uint64)
			go func() {
				sample, most := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, uint64(0)
				for tick := time.Tick(5 * time.Millisecond); ; {
					select {
					case <-tick:
						metrics.Read(sample)
						most = max(most, sample[0].Value.Uint64())
					case <-stop:
						peak <- most
						return
					}
				}
			}()
			b.SetBytes(int64(size))
			for b.Loop() {
				download(b, client, server, size)
			}
			close(stop)
			b.ReportMetric(float64(<-peak)/(1<<20), "peak-heap-MiB")
			b.ReportMetric(float64(size)/1e6/direct.Seconds(), "direct-MB/s")
		})
	}
}
