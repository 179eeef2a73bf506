package firecracker

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func program(version string) string { return "#!/bin/sh\necho Firecracker " + version + "\n" }

// archiveOf is laid out like the makers' release.
func archiveOf(t *testing.T, names ...string) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	for _, name := range names {
		body := program(Release)
		err := entries.WriteHeader(&tar.Header{Name: "release" + releaseSuffix + "/" + name, Size: int64(len(body)), Mode: 0o755})
		if _, writeErr := io.WriteString(entries, body); err != nil || writeErr != nil {
			t.Fatal(err, writeErr)
		}
	}
	if err := errors.Join(entries.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func TestDownload(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	whole := archiveOf(t, "firecracker"+releaseSuffix+".debug", "../escape", "firecracker"+releaseSuffix, "jailer"+releaseSuffix)
	half := archiveOf(t, "firecracker"+releaseSuffix)
	digest := func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
	for name, c := range map[string]struct {
		archive                    []byte
		published, pinned, failure string
	}{
		"published checksum": {whole, digest(whole), "", ""},
		"pinned checksum":    {whole, "", digest(whole), ""},
		"altered archive":    {whole, digest(half), "", "checksum"},
		"the pin wins":       {whole, digest(whole), digest(half), "checksum"},
		"no checksum":        {whole, "", "", "404"},
		"no jailer":          {half, digest(half), "", "lacks"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			const path = "/" + Release + "/firecracker" + releaseSuffix + ".tgz"
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch requests.Add(1); {
				case r.URL.Path == path:
					_, _ = w.Write(c.archive)
				case r.URL.Path == path+".sha256.txt" && c.published != "":
					_, _ = fmt.Fprintf(w, "%s  %s\n", c.published, filepath.Base(path))
				default:
					http.NotFound(w, r)
				}
			}))
			defer server.Close()
			options, mirror := Options{Downloads: t.TempDir()}, Mirror{URL: server.URL, SHA256: c.pinned}
			err := Download(t.Context(), options, mirror, io.Discard)
			installed, _ := filepath.Glob(filepath.Join(options.Downloads, "*", "*"))
			if c.failure != "" {
				if err == nil || !strings.Contains(err.Error(), c.failure) || len(installed) > 0 {
					t.Fatalf("the error is %v, and %v is installed", err, installed)
				}
				return
			}
			if b, _ := Find(t.Context(), options); err != nil || len(installed) != 2 || b.program != installed[0] || b.jailer != installed[1] {
				t.Fatalf("the error is %v, %v is installed, and Find gives %+v", err, installed, b)
			}
			before := requests.Load()
			if err := Download(t.Context(), options, mirror, io.Discard); err != nil || requests.Load() != before {
				t.Errorf("a second Download asks the server again: %v", err)
			}
		})
	}
}

func TestOldReleasesAreRefused(t *testing.T) {
	for version, accepted := range map[string]bool{"v1.9.9": false, "v1.15.1": false, "v1.16.0": false, Release: true, "v1.17.0-dev": true, "v2.0.0": true, "unknown": false} {
		path := filepath.Join(t.TempDir(), "firecracker")
		if err := os.WriteFile(path, []byte(program(version)), 0o700); err != nil {
			t.Fatal(err)
		}
		if _, _, err := examine(t.Context(), path); (err == nil) != accepted {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestConnectPortLeavesTheGuestsBytes(t *testing.T) {
	for answer, rest := range map[string]string{"OK 1073741824\nguest": "guest", "": "", "NO 1\n": "", "OK " + strings.Repeat("9", 99): ""} {
		var sent bytes.Buffer
		source := strings.NewReader(answer)
		err := connectPort(struct {
			io.Reader
			io.Writer
		}{source, &sent})
		if sent.String() != "CONNECT 1024\n" || (err == nil) != (rest != "") || err == nil && source.Len() != len(rest) {
			t.Errorf("%.20q: sent %q, error %v, %d bytes left", answer, &sent, err, source.Len())
		}
	}
}
