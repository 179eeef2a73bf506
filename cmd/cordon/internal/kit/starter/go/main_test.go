package main

import (
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/sdktest"
)

func TestAPairBecomesARow(t *testing.T) {
	reply, err := sdktest.Run(sdk.Registered(), sdktest.Args{"document": sdktest.File{Name: "a.props", Data: []byte("depth = 4 m\n")}})
	if err != nil {
		t.Fatal(err)
	}
	if text := string(reply.Text); !strings.Contains(text, "| depth | 4 m |") {
		t.Errorf("the text is %q", text)
	}
}
