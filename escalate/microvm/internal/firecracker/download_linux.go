package firecracker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/cordon/cordon/internal/atomicfile"
)

const (
	// Release is the version that [Download] fetches.
	Release = "v1.16.1"
	// Releases is where Firecracker's makers publish it.
	Releases = "https://github.com/firecracker-microvm/firecracker/releases/download"

	// releaseSuffix follows each program's name in the archive, and the archive's own.
	releaseSuffix = "-" + Release + "-x86_64"
	maxDownload   = 256 << 20
)

func (o Options) releaseFolder() string { return filepath.Join(o.Downloads, Release) }

// Mirror says where a release comes from, and how it is checked.
type Mirror struct {
	// URL is laid out like [Releases], which is the default.
	URL string
	// SHA256 is the archive's digest, in hex. Empty means the one published beside the archive.
	SHA256 string
}

// Download installs Firecracker and its jailer under options.Downloads, unless both are at hand or
// the operator named their paths. Nothing is unpacked before its checksum has matched.
func Download(ctx context.Context, options Options, mirror Mirror, progress io.Writer) error {
	b, _ := Find(ctx, options)
	if options.Program != "" || b.program != "" && (b.jailer != "" || options.NoJailer || options.Jailer != "") {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	url := strings.TrimSuffix(cmp.Or(mirror.URL, Releases), "/") + "/" + Release + "/firecracker" + releaseSuffix + ".tgz"
	_, _ = fmt.Fprintf(progress, "Downloading %s\n", url)
	archive, err := fetchVerified(ctx, url, mirror.SHA256)
	if err == nil {
		err = install(archive, options.releaseFolder())
	}
	if err != nil {
		return fmt.Errorf("cannot get Firecracker: %w; put firecracker and jailer in PATH, or set microvm.firecracker", err)
	}
	return nil
}

func fetchVerified(ctx context.Context, url, want string) ([]byte, error) {
	if want == "" {
		line, err := fetch(ctx, url+".sha256.txt", 4096)
		if err != nil {
			return nil, err
		}
		want, _, _ = strings.Cut(strings.TrimSpace(string(line)), " ")
	}
	archive, err := fetch(ctx, url, maxDownload)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(archive)
	if got := hex.EncodeToString(sum[:]); !strings.EqualFold(got, want) {
		return nil, fmt.Errorf("the archive's checksum is %s, and should be %.64q", got, want)
	}
	return archive, nil
}

func fetch(ctx context.Context, url string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", url, response.Status)
	}
	return readAtMost(response.Body, limit)
}

func readAtMost(reader io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("a file of the release is larger than %d bytes", limit)
	}
	return data, err
}

// install takes the two programs from the archive. No name in it becomes a path.
func install(archive []byte, folder string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	programs := map[string][]byte{}
	for entries := tar.NewReader(unzipped); len(programs) < 2; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return errors.New("the archive lacks firecracker or its jailer")
		} else if err != nil {
			return err
		}
		name, _ := strings.CutSuffix(path.Base(entry.Name), releaseSuffix)
		if entry.Typeflag == tar.TypeReg && (name == "firecracker" || name == "jailer") {
			if programs[name], err = readAtMost(entries, maxDownload); err != nil {
				return err
			}
		}
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	for name, data := range programs {
		if err := atomicfile.Write(filepath.Join(folder, name), data, 0o755); err != nil {
			return err
		}
	}
	return nil
}
