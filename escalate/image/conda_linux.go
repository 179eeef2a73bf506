package image

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/cordon/cordon/internal/bounded"
)

const (
	// condaChannels is conda's own default for its setting channel_alias.
	condaChannels   = "https://conda.anaconda.org"
	maxCondaPackage = 256 << 20
	condaTimeout    = 15 * time.Minute
)

// unpackConda unpacks pinned packages of conda-forge into [condaDir], and runs nothing of theirs.
// Their programs find their libraries by relative paths, so they need no conda to relocate them.
func unpackConda(ctx context.Context, pins, root string, report *reporter) error {
	if pins == "" {
		return nil
	}
	report.step("downloading Node from conda-forge")
	if err := writeFiles(root, map[string]string{condaDir[1:] + "/pins.txt": pins}); err != nil {
		return err
	}
	top, err := os.OpenRoot(filepath.Join(root, condaDir))
	if err != nil {
		return err
	}
	defer func() { _ = top.Close() }()
	tree := &unpacker{root: top, forRoot: true}
	channel := strings.TrimSuffix(cmp.Or(os.Getenv("CONDA_CHANNEL_ALIAS"), condaChannels), "/") + "/conda-forge/"
	for line := range strings.Lines(pins) {
		file, sum, _ := strings.Cut(strings.TrimSpace(line), " ")
		if file == "#" {
			continue
		}
		data, err := download(ctx, channel+file, sum)
		if err != nil {
			return fmt.Errorf("cannot get %s from conda-forge (%w): check the network, or set CONDA_CHANNEL_ALIAS to a mirror", file, err)
		}
		if err := applyConda(ctx, tree, path.Base(file), data); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

func download(ctx context.Context, address, sum string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("the address is not a URL") // The parser's error quotes any password.
	}
	response, err := (&http.Client{Timeout: condaTimeout}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.URL.Host, errors.Unwrap(err)) // The path may hold a token.
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", request.URL.Host, response.Status)
	}
	data, err := bounded.ReadAll(response.Body, maxCondaPackage)
	if err == nil && fmt.Sprintf("%x", sha256.Sum256(data)) != sum {
		return nil, errors.New("it does not match its pinned SHA-256")
	}
	return data, err
}

// applyConda reads NAME.conda, a zip file that has the package's files in pkg-NAME.tar.zst.
func applyConda(ctx context.Context, tree *unpacker, name string, data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	packed, err := fs.ReadFile(archive, "pkg-"+strings.TrimSuffix(name, ".conda")+".tar.zst")
	if err != nil {
		return err
	}
	files, err := zstd.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	defer files.Close()
	return tree.apply(ctx, files)
}
