package toolchain

import (
	"strings"
	"testing"
)

func TestAnotherGoDoesNotStandIn(t *testing.T) {
	t.Setenv("GOTOOLCHAIN", "local")
	t.Setenv("GOPROXY", "off")
	if _, err := build("go1.26.999", nil, []string{"."}); err == nil || !strings.Contains(err.Error(), "need go1.26.999") {
		t.Errorf("the error is %v", err)
	}
}
