package broker

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"
)

func TestOnlyALabelKnownToHideNothingIsPassedOver(t *testing.T) {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, "plain") // A Builder never fails.
	_ = w.Close()
	for header, body := range map[string]string{"none": "plain", "UTF-8": "plain", "aws-chunked": "plain", "gzip, aws-chunked": packed.String()} {
		content, err := decode(strings.NewReader(body), header)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(content); err != nil || string(got) != "plain" {
			t.Errorf("%s reads %q: %v", header, got, err)
		}
	}
	for header, body := range map[string]string{
		"br": "plain", "none, br": "plain", "invented": "plain", "gzip, br": packed.String(),
		"aws-chunked": "2\r\npl\r\n3\r\nain\r\n0\r\n\r\n", "none,aws-chunked": "2;chunk-signature=a\r\npl",
	} {
		if _, err := decode(strings.NewReader(body), header); err == nil {
			t.Errorf("%s passes", header)
		}
	}
}
