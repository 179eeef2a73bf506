package wire

import (
	"fmt"
	"io/fs"
	"strings"
	"unicode"
)

// MaxName is the longest path of a file that enters or leaves a sandbox.
const MaxName = 1024

// CheckName accepts a relative, slash-separated UTF-8 path with no "." or ".." element, backslash or
// control character. Every name that crosses a sandbox's boundary passes it.
func CheckName(name string) error {
	if len(name) > MaxName {
		return fmt.Errorf("a file name has %d bytes, and the limit is %d", len(name), MaxName)
	}
	unsafe := func(r rune) bool { return r == '\\' || unicode.IsControl(r) }
	if name == "." || !fs.ValidPath(name) || strings.ContainsFunc(name, unsafe) {
		return fmt.Errorf("the file name %q is not a plain relative path", name)
	}
	return nil
}
