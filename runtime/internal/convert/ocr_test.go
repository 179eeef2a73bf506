package convert

import "testing"

func TestRecognizedTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"# one":                      `\# one`,
		"* item, 2 * 3":              "* item, 2 * 3",
		"*not* _so_ a~~b~~":          `\*not\* \_so\_ a\~\~b\~\~`,
		"snake_case, R&D, &amp; <b>": `snake_case, R&D, \&amp; \<b>`,
	} {
		if got := string(markdown([]byte(text))); got != want+"\n" {
			t.Errorf("%q became %q", text, got)
		}
	}
}
