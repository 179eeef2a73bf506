// Package image keeps the root file systems that the heavy tiers run.
//
// A [Store] turns a [Source] into an [Image] once, during `cordon setup`, and hands it out by name
// from then on. An image is files and an environment and nothing more: its labels, volumes, user,
// entry point, setuid bits, capabilities and devices are dropped on the way in.
package image

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// The built-in images.
const (
	// Default has what [DefaultHolds] lists.
	Default = "default"
	// Python311 has Debian 12's Python and Node, for the third-party servers that were installed under them.
	Python311 = "default-python3.11"
	// Tools has ripgrep and Tesseract.
	Tools = "tools"
	// Empty has only the mount points. It needs no setup.
	Empty = "empty"
)

// Image is a prepared root file system. Its files never change, and stay until [Store.Close].
type Image struct {
	// Digest identifies the files and the environment.
	Digest string
	// Root is the file system as a folder.
	Root string
	// Ext4 is the same file system as a disk, which can only be mounted read-only.
	Ext4 string
	// Env holds NAME=value pairs, and always PATH.
	Env []string
}

// Source says where an image comes from. At most one of Ref, Archive and Packages is set. With
// none, the lists extend the built-in [Default].
type Source struct {
	// Ref is an OCI reference, such as "python:3.13-slim".
	Ref string `json:"ref,omitempty"`
	// Archive is the path of an OCI archive or layout folder, or of the output of `docker save`.
	Archive string `json:"archive,omitempty"`
	// Packages are Debian packages to install on a minimal base.
	Packages []string `json:"packages,omitempty"`
	// Pip and Npm are packages to install on top, each with an optional version.
	Pip []string `json:"pip,omitempty"`
	Npm []string `json:"npm,omitempty"`
}

var (
	namePattern    = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)
	packagePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+(=[A-Za-z0-9.+:~-]+)?$`)
	// These two admit no option, path or address.
	pipPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*(\[[\w.,-]+\])?( *` + pipVersion + `(, *` + pipVersion + `)*)?$`)
	npmPattern = regexp.MustCompile(`^(@[a-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*(@[\w^~<>=*][\w.^~<>=*+| -]*)?$`)
)

const pipVersion = `([=~!]=|[<>]=?) *[0-9][\w.*+!]*`

// CheckName reports whether an operator may give an image this name.
func CheckName(image string) error {
	if image == Empty {
		return fmt.Errorf("the image name %q is reserved: choose another", image)
	}
	if !namePattern.MatchString(image) {
		return fmt.Errorf("%q is not an image name: use up to 64 lower-case letters, digits, dots, dashes and underscores", image)
	}
	return nil
}

// packagesPrefix starts a name that lists Debian packages. No reference has an "=".
const packagesPrefix = "packages="

// spelledOut returns the source of a name that needs no configuration: an OCI reference with a tag,
// digest or repository path, or "packages=" and a list with commas.
func spelledOut(name string) (Source, bool) {
	if list, ok := strings.CutPrefix(name, packagesPrefix); ok {
		return Source{Packages: strings.Split(list, ",")}, true
	}
	if strings.ContainsAny(name, ":/") {
		return Source{Ref: name}, true
	}
	return Source{}, false
}

// fileName returns what the store calls an image's files. No operator's name starts with "_".
func fileName(name string) string {
	if namePattern.MatchString(name) {
		return name
	}
	return fmt.Sprintf("_%.10x", sha256.Sum256([]byte(name)))
}

// Standalone reports whether the image has a source of its own, and so extends no built-in one.
func (s Source) Standalone() bool { return s.Ref != "" || s.Archive != "" || len(s.Packages) > 0 }

// Check reports whether s is well formed.
func (s Source) Check() error {
	set := 0
	for _, given := range []bool{s.Ref != "", s.Archive != "", len(s.Packages) > 0} {
		if given {
			set++
		}
	}
	if set > 1 || set+len(s.Pip)+len(s.Npm) == 0 {
		return errors.New("give exactly one of ref, archive and packages, or only pip and npm lists to add to the default image: a description alone makes no image")
	}
	if s.Ref != "" {
		if _, err := name.ParseReference(s.Ref); err != nil {
			return fmt.Errorf("ref %q is not an OCI reference: write one like \"python:3.13-slim\"", s.Ref)
		}
	}
	for _, pkg := range s.Packages {
		if !packagePattern.MatchString(pkg) {
			return fmt.Errorf("%q is not the name of a Debian package", pkg)
		}
	}
	for _, pkg := range s.Pip {
		if !pipPattern.MatchString(pkg) {
			return fmt.Errorf(`%q in pip is not a package's name: write one like "polars" or "polars==1.30.0", with no option, path or address`, pkg)
		}
	}
	for _, pkg := range s.Npm {
		if !npmPattern.MatchString(pkg) {
			return fmt.Errorf(`%q in npm is not a package's name: write one like "lodash" or "lodash@4", with no option, path or address`, pkg)
		}
	}
	return nil
}

func (s Source) equal(other Source) bool {
	return s.Ref == other.Ref && s.Archive == other.Archive && slices.Equal(s.Packages, other.Packages) &&
		slices.Equal(s.Pip, other.Pip) && slices.Equal(s.Npm, other.Npm)
}

const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// sandboxVariables describe the sandbox's user, folders and way out, so only a tier sets them.
var sandboxVariables = []string{
	"HOME", "USER", "LOGNAME", "HOSTNAME", "PWD", "TMPDIR",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
}

// environment keeps the variables with which an image finds its own programs and data.
func environment(declared []string) []string {
	var env []string
	for _, pair := range declared {
		key, _, ok := strings.Cut(pair, "=")
		upper := strings.ToUpper(key)
		if !ok || key == "" || strings.ContainsRune(pair, 0) || slices.Contains(sandboxVariables, upper) ||
			strings.HasSuffix(upper, "_PROXY") || strings.HasPrefix(upper, "CORDON_") {
			continue
		}
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, key+"=") }), pair)
	}
	if !slices.ContainsFunc(env, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") }) {
		env = append([]string{defaultPath}, env...)
	}
	return env
}
