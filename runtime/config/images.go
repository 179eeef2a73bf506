package config

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Images is the [images] table: the operator's images, by name.
type Images map[string]Image

// Image says where one image comes from, and what is added to it.
type Image struct {
	// Ref is an OCI reference.
	Ref string `toml:"ref"`
	// Archive is an OCI archive or layout folder, or the output of `docker save`.
	Archive string `toml:"archive"`
	// Packages are Debian packages to install on a minimal base.
	Packages []string `toml:"packages"`
	// Pip and Npm are installed on top of that source, or with none on top of the default image.
	Pip []string `toml:"pip"`
	Npm []string `toml:"npm"`
	// Description tells the model what the image is for, or what it holds.
	Description string `toml:"description"`
}

// maxDescription bounds what an image adds to every conversation.
const maxDescription = 500

func (c *Config) settleImages() error {
	for name, image := range c.Images {
		image.Archive = c.absolute(image.Archive)
		image.Description = strings.Join(strings.Fields(image.Description), " ")
		if utf8.RuneCountInString(image.Description) > maxDescription {
			return c.file.Errorf("images."+name+".description", "it has more than %d characters: shorten it", maxDescription)
		}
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
