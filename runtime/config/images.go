package config

import (
	"maps"
	"slices"
)

// Images is the [images] table: the operator's images, by name.
type Images map[string]Image

// Image says where one image comes from. Exactly one field is set.
type Image struct {
	// Ref is an OCI reference.
	Ref string `toml:"ref"`
	// Archive is an OCI archive or layout folder, or the output of `docker save`.
	Archive string `toml:"archive"`
	// Packages are Debian packages to install on a minimal base.
	Packages []string `toml:"packages"`
}

func (c *Config) settleImages() error {
	for name, image := range c.Images {
		image.Archive = c.absolute(image.Archive)
		c.Images[name] = image
	}
	return nil
}

// CheckImages gives each image to check, and returns the first fault with its file and line. What
// makes a good name or reference is for the image store to say.
func (c *Config) CheckImages(check func(name string, image Image) error) error {
	for _, name := range slices.Sorted(maps.Keys(c.Images)) {
		if err := check(name, c.Images[name]); err != nil {
			return c.file.Errorf("images."+name, "%w", err)
		}
	}
	return nil
}
