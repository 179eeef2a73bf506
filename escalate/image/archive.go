package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"github.com/containerd/containerd/v2/pkg/archive/compression"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// maxIndexDepth bounds indexes within indexes. Real archives have two levels.
const maxIndexDepth = 4

var layoutFile = regexp.MustCompile(`^(index\.json|blobs/sha256/[0-9a-f]{64})$`)

// loadArchive unpacks the one image in an archive into root, and returns its environment. It keeps
// temporary files in work.
func loadArchive(ctx context.Context, archive, work, root string, report *reporter) ([]string, error) {
	report.step("reading %s", archive)
	source, err := openArchive(ctx, archive, work, report)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s (%w): give an OCI archive or the output of `docker save`, with one image in it", archive, err)
	}
	return unpack(ctx, source, root, report)
}

func openArchive(ctx context.Context, archive, work string, report *reporter) (v1.Image, error) {
	info, err := os.Stat(archive)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return openLayout(archive)
	}
	plain, err := decompress(archive, filepath.Join(work, "archive.tar"), &meter{ctx: ctx, report: report})
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(work, "layout")
	if err := copyLayout(plain, dir, &meter{ctx: ctx, report: report}); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, "index.json")); err == nil {
		return openLayout(dir)
	}
	return tarball.ImageFromPath(plain, nil)
}

// decompress returns the path of the archive as a plain tar file: its own, or else spare.
func decompress(archive, spare string, progress io.Writer) (string, error) {
	file, err := os.Open(archive)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	plain, err := compression.DecompressStream(file)
	if err != nil {
		return "", err
	}
	defer func() { _ = plain.Close() }()
	if plain.GetCompression() == compression.Uncompressed {
		return archive, nil
	}
	return spare, save(spare, io.TeeReader(plain, progress))
}

// copyLayout copies the files of an OCI layout, and no others, from a tar file to dir.
func copyLayout(archive, dir string, progress io.Writer) error {
	if err := os.MkdirAll(filepath.Join(dir, "blobs", "sha256"), 0o700); err != nil {
		return err
	}
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for reader := tar.NewReader(file); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if name := path.Clean(header.Name); header.Typeflag == tar.TypeReg && layoutFile.MatchString(name) {
			if err := save(filepath.Join(dir, name), io.TeeReader(reader, progress)); err != nil {
				return err
			}
		}
	}
}

func save(name string, content io.Reader) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	size, err := io.Copy(file, io.LimitReader(content, int64(maxImageSize)+1))
	if size > int64(maxImageSize) {
		err = fmt.Errorf("it is larger than %s", maxImageSize)
	}
	return errors.Join(err, file.Close())
}

func openLayout(dir string) (v1.Image, error) {
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, err
	}
	found := map[v1.Hash]v1.Image{}
	if err := findImages(index, found, maxIndexDepth); err != nil {
		return nil, err
	}
	if len(found) == 1 {
		for _, only := range found {
			return only, nil
		}
	}
	return nil, fmt.Errorf("it holds %d images for %s", len(found), platform)
}

// findImages collects the images for this host's platform, or for none in particular.
func findImages(index v1.ImageIndex, found map[v1.Hash]v1.Image, depth int) error {
	manifest, err := index.IndexManifest()
	if err != nil {
		return err
	}
	for _, entry := range manifest.Manifests {
		switch {
		case entry.Platform != nil && !entry.Platform.Satisfies(platform):
		case entry.MediaType.IsImage():
			if found[entry.Digest], err = index.Image(entry.Digest); err != nil {
				return err
			}
		case entry.MediaType.IsIndex() && depth > 0:
			child, err := index.ImageIndex(entry.Digest)
			if err != nil {
				return err
			}
			if err := findImages(child, found, depth-1); err != nil {
				return err
			}
		}
	}
	return nil
}
