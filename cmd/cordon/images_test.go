package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	goruntime "runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
)

const probeScript = `#!/bin/sh
echo "$(cat /data/version) $(id -u):$(id -g) $PWD $HOME $OWN [$HTTPS_PROXY] $(find /bin /data -perm /6000)."
awk '/^Cap(Eff|Bnd)/ { print $2 }' /proc/self/status
sed -n 's/^ *\([^ :]*\):.*/\1/p' /proc/net/dev
grep /data /proc/mounts
touch /data/new || echo x >/data/version || echo read-only`

// pushGreedyImage publishes busybox in an image that asks for all that an image can ask for.
func pushGreedyImage(t *testing.T, ref, version string) {
	busybox, err := os.ReadFile("/bin/busybox")
	if err != nil {
		testenv.Missing(t, "busybox-static: %v", err)
	}
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	for name, content := range map[string][]byte{"bin/sh": busybox, "bin/probe": []byte(probeScript), "data/version": []byte(version)} {
		_ = files.WriteHeader(&tar.Header{Name: name, Mode: 0o6777, Size: int64(len(content))})
		_, _ = files.Write(content)
	}
	_ = files.Close()
	built, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: goruntime.GOARCH, Config: v1.Config{
		User: "0:0", Entrypoint: []string{"/bin/sh", "-c", "echo the entry point ran"}, WorkingDir: "/data",
		Volumes: map[string]struct{}{"/data": {}}, ExposedPorts: map[string]struct{}{"80/tcp": {}},
		Env: []string{"OWN=kept", "HOME=/root", "HTTPS_PROXY=http://proxy.invalid"},
		Labels: map[string]string{
			"containerd.io/restart.status": "running", "dev.gvisor.flag.network": "host", "cordon.instance": "another", "io.containerd.runc.v2.group": "shared",
		},
	}})
	if err == nil {
		built, err = mutate.AppendLayers(built, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
	}
	tag, failure := name.ParseReference(ref)
	if err = errors.Join(err, failure); err == nil {
		err = remote.Write(tag, built)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnImageFromARegistryWidensNothing(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	ref := server.Listener.Addr().String() + "/greedy:1"
	u := withTiers(t, "", runtime.Container, runtime.GVisor)
	pushGreedyImage(t, ref, "first")

	// This is a first setup. The image stands in for the built-in one too, which takes minutes to build.
	u.Env = append(u.Env, "XDG_DATA_HOME="+filepath.Join(u.Home, "data"), "DOCKER_CONFIG="+u.Home)
	u.Configure(ownTiers + fmt.Sprintf("internal_roots = ['%s/ours']\ntool_dirs = ['%[1]s/tools']\nimages.tools.ref = %q", u.Dir, ref))
	u.Write("tools/probe.toml", fmt.Sprintf(`name = "probe"
		description = "x"
		image = %q
		arguments.in.type = "file"
		command = ["/bin/probe"]`, ref))
	args := map[string]any{"in": u.Write("ours/file", "")}
	failedWith(t, runtime.ErrTierUnavailable, "cordon setup", callTool(u, "probe", args))

	check := func(version string, flags ...string) {
		t.Helper()
		u.Run(append([]string{"setup", "--tier", "container", "--tier", "gvisor"}, flags...)...).OK()
		want := version + " 65534:65534 /work /work kept [] .\n0000000000000000\n0000000000000000\nlo\nread-only\n"
		for _, tier := range []runtime.Tier{runtime.Container, runtime.GVisor} {
			if reply := ranIn(t, tier, callTool(u, "probe", args, "--tier", tier.String())); reply.Stdout != want {
				t.Errorf("%s: got %q and %q, want %q", tier, reply.Stdout, reply.Stderr, want)
			}
		}
	}
	check("first")
	pushGreedyImage(t, ref, "second")
	check("first")
	check("second", "--refresh")
}
