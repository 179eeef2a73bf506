package kit

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/cordon/cordon/internal/bounded"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm"
)

// In a registry a tool is a Wasm OCI artifact: one layer, which is the module.
const (
	configType types.MediaType = "application/vnd.wasm.config.v0+json"
	moduleType types.MediaType = "application/wasm"
)

// parseReference never fills in a registry, so that a mistyped file name downloads nothing.
func parseReference(text string) (name.Reference, error) {
	reference, err := name.ParseReference(text, name.WithDefaultRegistry(""))
	if err != nil || reference.Context().RegistryStr() == "" {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%.200q is neither a file nor a reference like registry.example/team/tool:1.0", text)
	}
	return reference, nil
}

func remoteOptions(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
}

// Push publishes a tool, and returns its reference by digest.
func Push(ctx context.Context, tool *Tool, to string) (string, error) {
	reference, err := parseReference(to)
	if err != nil {
		return "", err
	}
	binary, err := tool.Pack()
	if err != nil {
		return "", err
	}
	// Other clients require a time. With a fixed one, the same tool always has the same digest.
	config := fmt.Appendf(nil, `{"created":"1970-01-01T00:00:00Z","architecture":"wasm","os":"wasip1","layerDigests":[%q]}`, wasm.Digest(binary))
	var blobs []v1.Descriptor
	for _, blob := range []v1.Layer{static.NewLayer(config, configType), static.NewLayer(binary, moduleType)} {
		if err := remote.WriteLayer(reference.Context(), blob, remoteOptions(ctx)...); err != nil {
			return "", registryError("push to", to, err)
		}
		described, _ := partial.Descriptor(blob) // A static layer never fails.
		blobs = append(blobs, *described)
	}
	blobs[1].Annotations = map[string]string{"org.opencontainers.image.title": tool.Name + ".wasm"}
	listing, err := json.Marshal(v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: blobs[0], Layers: blobs[1:]})
	if err != nil {
		return "", err
	}
	if err := remote.Put(reference, artifact(listing), remoteOptions(ctx)...); err != nil {
		return "", registryError("push to", to, err)
	}
	return reference.Context().Digest(wasm.Digest(listing)).String(), nil
}

// artifact is an OCI manifest whose blobs are in the registry already.
type artifact []byte

func (a artifact) RawManifest() ([]byte, error)      { return a, nil }
func (artifact) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }

// Pull downloads a tool. Its InstalledFrom is the reference by digest. The library checks every digest.
func Pull(ctx context.Context, from string) (*Tool, error) {
	reference, err := parseReference(from)
	if err != nil {
		return nil, err
	}
	found, err := remote.Get(reference, remoteOptions(ctx)...)
	if err != nil {
		return nil, registryError("pull", from, err)
	}
	var listing v1.Manifest
	if json.Unmarshal(found.Manifest, &listing) != nil || len(listing.Layers) != 1 || listing.Layers[0].MediaType != moduleType {
		return nil, runtime.Errorf(runtime.ErrUnsupported,
			"%s is not a Wasm module: to run a container image, write a manifest that names it as its image", from)
	}
	if size := runtime.Size(listing.Layers[0].Size); size > wasm.MaxModuleSize {
		return nil, tooLarge(from, size)
	}
	binary, err := download(ctx, reference.Context().Digest(listing.Layers[0].Digest.String()))
	if err != nil {
		return nil, registryError("pull", from, err)
	}
	tool, err := Unpack(from, binary)
	if err == nil {
		tool.InstalledFrom = reference.Context().Digest(found.Digest.String()).String()
	}
	return tool, err
}

func download(ctx context.Context, blob name.Digest) ([]byte, error) {
	layer, err := remote.Layer(blob, remoteOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	stream, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return bounded.ReadAll(stream, int64(wasm.MaxModuleSize))
}

func registryError(verb, reference string, cause error) error {
	return fmt.Errorf("cannot %s %s (%w): check the reference, and `docker login`", verb, reference, cause)
}
