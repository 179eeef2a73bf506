package config

import (
	"strings"
	"testing"
)

func TestALongDescriptionIsRefusedWithItsLine(t *testing.T) {
	_, err := Parse("c.toml", []byte("[images.x]\npip = ['a']\ndescription = '"+strings.Repeat("é", maxDescription+1)+"'"))
	if want := "c.toml:3: images.x.description: it has more than 500 characters"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}
