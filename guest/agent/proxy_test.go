package agent_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cordon/cordon/internal/testenv"
)

// The default image's Node is tested in the contract suite. These are the ones that other images bring.
func TestNewerNodesFetchThroughTheProxy(t *testing.T) {
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "secure") }))
	defer site.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			_, _ = io.WriteString(w, r.RequestURI)
			return
		}
		up, _ := net.Dial("tcp", site.Listener.Addr().String())
		down, _, _ := w.(http.Hijacker).Hijack()
		defer down.Close()
		_, _ = io.WriteString(down, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(up, down); _ = up.Close() }()
		_, _ = io.Copy(down, up)
	}))
	defer proxy.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, version := range []string{"node", "node26"} {
		node := filepath.Join(testenv.Repo(t), ".tools", version, "bin", "node")
		if _, err := os.Stat(node); err != nil {
			testenv.Missing(t, "%s: run .ci/install-clients", version)
		}
		// Both addresses are the test's own, should a request go around the proxy.
		command := exec.CommandContext(t.Context(), node, "--require", "./support/proxy.cjs", "--input-type=module", "-e",
			`for (const url of process.argv.slice(1)) console.log(await (await fetch(url)).text());`, site.URL, proxy.URL+"/plain")
		command.Env = []string{"NODE_EXTRA_CA_CERTS=" + ca, fmt.Sprint("CORDON_PROXY_PORT=", proxy.Listener.Addr().(*net.TCPAddr).Port)}
		if output, err := command.CombinedOutput(); string(output) != "secure\n"+proxy.URL+"/plain\n" {
			t.Errorf("%s: %v: %s", version, err, output)
		}
	}
}
