package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Tier is a kind of sandbox. Tiers are ordered, cheapest first. The zero value names no tier.
type Tier int

// The tiers, cheapest first.
const (
	Wasm Tier = iota + 1
	Container
	GVisor
	MicroVM
)

var tierNames = []string{"", "wasm", "container", "gvisor", "microvm"}

// Tiers returns every tier, cheapest first.
func Tiers() []Tier { return []Tier{Wasm, Container, GVisor, MicroVM} }

// ParseTier reads a tier's public name. The empty string is the zero Tier.
func ParseTier(name string) (Tier, error) {
	i := slices.Index(tierNames, name)
	if i < 0 {
		return 0, fmt.Errorf("unknown tier %q: use one of %s", name, strings.Join(tierNames[1:], ", "))
	}
	return Tier(i), nil
}

// String returns the tier's public name.
func (t Tier) String() string {
	if t < 0 || t > MicroVM {
		return fmt.Sprintf("tier(%d)", int(t))
	}
	return tierNames[t]
}

// MarshalText implements [encoding.TextMarshaler].
func (t Tier) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Tier) UnmarshalText(text []byte) (err error) {
	*t, err = ParseTier(string(text))
	return err
}

// Origin says where an input came from. A greater Origin is less trusted, so max combines two.
// The zero value is External: an input that nobody labelled is never trusted.
type Origin int

// The origins, most trusted first.
const (
	Internal Origin = iota - 1
	External
	Code
)

// String returns the origin's public name.
func (o Origin) String() string {
	switch o {
	case Internal:
		return "internal"
	case External:
		return "external"
	case Code:
		return "code"
	}
	return fmt.Sprintf("origin(%d)", int(o))
}

// MarshalText implements [encoding.TextMarshaler].
func (o Origin) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (o *Origin) UnmarshalText(text []byte) error {
	for _, known := range []Origin{Internal, External, Code} {
		if known.String() == string(text) {
			*o = known
			return nil
		}
	}
	return fmt.Errorf("unknown origin %q: use internal, external or code", text)
}
