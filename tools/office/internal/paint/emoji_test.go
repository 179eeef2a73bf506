package paint

import "testing"

func TestOnlyEmojiHaveColorsOfTheirOwn(t *testing.T) {
	for text, want := range map[string]bool{"✅ 🎉": false, "❤\uFE0F": false, "👍🏽": false, "ok ✅": true, "🅾🅺": true, "🇴🇰": true, "ⓞⓚ": true, "❶": true, "\xff": true} {
		if Inked([]byte(text)) != want {
			t.Errorf("Inked(%q) is not %v", text, want)
		}
	}
}
