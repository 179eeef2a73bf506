package guard

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"
)

// Under an unchanged Version, users would go on running the code that an earlier release cached.
func TestTheVersionChangesWithTheRewrite(t *testing.T) {
	const version, digest = 2, "13d7c006ef281406"
	sum := sha256.New()
	for _, script := range specScripts(t) {
		if binary, err := os.ReadFile(strings.TrimSuffix(script, "json") + "0.wasm"); err == nil {
			binary, _, _ = rewritten(binary, Options{everyProcessor: true})
			sum.Write(binary)
		}
	}
	if got := fmt.Sprintf("%.8x", sum.Sum(nil)); Version != version || got != digest {
		t.Errorf("version %d gives %s: if the rewrite has changed, raise Version, and then note both here", Version, got)
	}
}
