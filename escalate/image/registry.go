package image

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	goruntime "runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/cordon/cordon/runtime"
)

var platform = v1.Platform{OS: "linux", Architecture: goruntime.GOARCH}

// pull unpacks the image that ref names into root, and returns its environment.
func pull(ctx context.Context, ref, root string, report *reporter) ([]string, error) {
	reference, err := name.ParseReference(ref)
	if err != nil {
		return nil, err
	}
	report.step("pulling %s", ref)
	source, err := remote.Image(reference, remote.WithContext(ctx), remote.WithPlatform(platform), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if err != nil {
		return nil, fmt.Errorf("cannot pull %s (%w): check the reference and `docker login`, "+
			"or where no registry answers give the image as `archive` or `packages`", ref, err)
	}
	return unpack(ctx, source, root, report)
}

// unpack applies the layers to root. Of the image's configuration it returns the environment, and
// reads nothing else but the platform, the user and the layers' digests.
func unpack(ctx context.Context, source v1.Image, root string, report *reporter) ([]string, error) {
	config, err := source.ConfigFile()
	if err != nil {
		return nil, err
	}
	if built := config.Platform(); built != nil && (built.OS != platform.OS || built.Architecture != platform.Architecture) {
		return nil, fmt.Errorf("it is built for %s, and this host needs %s", built, platform)
	}
	layers, err := source.Layers()
	if err != nil {
		return nil, err
	}
	if len(layers) != len(config.RootFS.DiffIDs) {
		return nil, fmt.Errorf("it has %d layers, and its configuration lists %d", len(layers), len(config.RootFS.DiffIDs))
	}
	top, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer func() { _ = top.Close() }()
	tree := &unpacker{root: top, forRoot: isRoot(config.Config.User)}
	for i, layer := range layers {
		report.step("unpacking layer %d of %d", i+1, len(layers))
		if err := applyVerified(ctx, tree, layer, config.RootFS.DiffIDs[i], report); err != nil {
			return nil, fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return config.Config.Env, nil
}

// isRoot reads an image's user, which is USER or USER:GROUP, by name or number. With none, it is root.
func isRoot(user string) bool {
	user, _, _ = strings.Cut(user, ":")
	return user == "" || user == "0" || user == "root"
}

func applyVerified(ctx context.Context, tree *unpacker, layer v1.Layer, want v1.Hash, report *reporter) error {
	stream, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	sum := sha256.New()
	content := io.TeeReader(io.LimitReader(stream, int64(2*maxImageSize)), io.MultiWriter(sum, &meter{ctx: ctx, report: report}))
	if err := tree.apply(ctx, content); err != nil {
		return err
	}
	// The digest covers the padding after the last entry too.
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	if fmt.Sprintf("sha256:%x", sum.Sum(nil)) != want.String() {
		return errors.New("its content does not match its digest: fetch or export the image again")
	}
	return nil
}

// meter reports the bytes that pass, and stops them when ctx ends.
type meter struct {
	ctx    context.Context
	report *reporter
	total  runtime.Size
}

func (m *meter) Write(p []byte) (int, error) {
	m.total += runtime.Size(len(p))
	m.report.detail("%s so far", m.total)
	return len(p), m.ctx.Err()
}
