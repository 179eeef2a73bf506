package webpage

import (
	"strconv"
	"strings"

	"golang.org/x/image/colornames"

	"github.com/cordon/cordon/tools/internal/likeness"
)

// A colour is 0xAARRGGBB. With no alpha it is one of the other values of a property.
const (
	opaque = 0xFF << 24
	white  = opaque | 0xFFFFFF
)

func textColor(value string) uint32 {
	if value == "currentcolor" {
		return inherited
	}
	return parseColor(value)
}

func backgroundColor(value string) uint32 {
	if value == "none" {
		return transparent
	}
	return parseColor(value)
}

func parseColor(value string) uint32 {
	if digits, ok := strings.CutPrefix(value, "#"); ok {
		return hexColor(digits)
	}
	if name, arguments, ok := strings.Cut(value, "("); ok {
		return functionColor(strings.TrimSuffix(name, "a"), arguments)
	}
	switch named, ok := colornames.Map[value]; {
	case ok:
		return opaque | uint32(named.R)<<16 | uint32(named.G)<<8 | uint32(named.B)
	case value == "transparent":
		return transparent
	case value == "":
		return 0
	}
	return unknown
}

func hexColor(digits string) uint32 {
	parsed, err := strconv.ParseUint(digits, 16, 32)
	n := uint32(parsed)
	if len(digits) <= 4 { // Each digit stands for two.
		n = (n&0xF000<<12 | n&0xF00<<8 | n&0xF0<<4 | n&0xF) * 0x11
	}
	switch {
	case err == nil && (len(digits) == 3 || len(digits) == 6):
		return opaque | n
	case err == nil && (len(digits) == 4 || len(digits) == 8):
		return withAlpha(n>>8, float64(n&0xFF)/255)
	}
	return unknown
}

// functionColor reads the arguments of rgb() or hsl(), up to the closing bracket.
func functionColor(name, arguments string) uint32 {
	arguments, closed := strings.CutSuffix(arguments, ")")
	parts := strings.FieldsFunc(arguments, func(r rune) bool { return r == ',' || r == '/' || r <= ' ' })
	if !closed || len(parts) < 3 || len(parts) > 4 || name != "rgb" && name != "hsl" {
		return unknown
	}
	// Each argument becomes a share of its whole range.
	shares, whole := [4]float64{3: 1}, [4]float64{255, 255, 255, 1}
	if name == "hsl" {
		whole = [4]float64{360, 100, 100, 1}
	}
	for i, part := range parts {
		number, unit, ok := length(part)
		if unit == "%" {
			whole[i] = 100
		} else if !ok || unit != "" && unit != "deg" || whole[i] == 360 && (number < 0 || number > 360) {
			return unknown
		}
		shares[i] = min(max(number/whole[i], 0), 1)
	}
	var rgb uint32
	for i, start := range [3]float64{0, 8, 4} {
		level := shares[i]
		if name == "hsl" { // The formula is that of CSS Color 4.
			k, light := start+12*shares[0], shares[2]
			if k >= 12 {
				k -= 12
			}
			level = light - shares[1]*min(light, 1-light)*max(-1, min(k-3, 9-k, 1))
		}
		rgb = rgb<<8 | uint32(level*255+0.5)
	}
	return withAlpha(rgb, shares[3])
}

func withAlpha(rgb uint32, alpha float64) uint32 {
	if alpha < 0.05 {
		return transparent
	}
	return uint32(alpha*255+0.5)<<24 | rgb
}

// over returns the opaque colour that shows where one lies over another, or unknown.
func over(upper, lower uint32) uint32 {
	alpha := upper >> 24
	if alpha == 0xFF {
		return upper
	} else if alpha == 0 || lower < opaque {
		return unknown
	}
	mixed := uint32(opaque)
	for shift := 0; shift < 24; shift += 8 {
		mixed |= (upper>>shift&0xFF*alpha + lower>>shift&0xFF*(0xFF-alpha)) / 0xFF << shift
	}
	return mixed
}

// alike reports whether two colours are known, and too close to tell apart.
func alike(a, b uint32) bool { return a&b >= opaque && likeness.Within(a, b, likeness.Limit) }
