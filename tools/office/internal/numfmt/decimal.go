package numfmt

import (
	"math"
	"strconv"
)

// precision is how many digits a spreadsheet keeps. The rest of a float is noise from arithmetic.
const precision = 15

// significant is the least number of digits that a number keeps, whatever its format.
const significant = 3

// Beyond these places of the point, a number is written with an exponent.
const highestPoint, lowestPoint = 21, -9

// decimal is the magnitude 0.digits × 10^point. Its digits do not end in zero.
type decimal struct {
	digits      [32]byte
	size, point int
}

func (d *decimal) set(value float64) {
	value = math.Abs(value)
	// Most values have few decimals, and integer arithmetic is several times faster than strconv's.
	if scaled := math.Round(value * 1e4); scaled < 1e15 && scaled/1e4 == value {
		d.size = len(strconv.AppendInt(d.digits[:0], int64(scaled), 10))
		d.point = d.size - 4
	} else if value <= 1<<53 && value == math.Trunc(value) {
		d.size = len(strconv.AppendInt(d.digits[:0], int64(value), 10))
		d.point = d.size
	} else {
		text := strconv.AppendFloat(d.digits[:0], value, 'e', precision-1, 64)
		exponent := 0
		for _, c := range text[precision+3:] {
			exponent = exponent*10 + int(c-'0')
		}
		if text[precision+2] == '-' {
			exponent = -exponent
		}
		copy(text[1:], text[2:precision+1])
		d.size, d.point = precision, exponent+1
	}
	d.trim()
}

func (d *decimal) trim() {
	for d.size > 0 && d.digits[d.size-1] == '0' {
		d.size--
	}
	if d.size == 0 {
		d.point = 0
	}
}

// round keeps so many decimals, with halves going away from zero.
func (d *decimal) round(decimals int) {
	keep := d.point + decimals
	if keep >= d.size {
		return
	}
	up := keep >= 0 && d.digits[keep] >= '5'
	if d.size = max(keep, 0); up {
		for d.size > 0 && d.digits[d.size-1] == '9' {
			d.size--
		}
		if d.size == 0 {
			d.digits[0], d.size, d.point = '0', 1, d.point+1
		}
		d.digits[d.size-1]++
	}
	d.trim()
}

func (d *decimal) isWhole() bool { return d.size <= d.point }

// at returns the digit at an index, where the index of the first decimal is d.point.
func (d *decimal) at(i int) byte {
	if i < 0 || i >= d.size {
		return '0'
	}
	return d.digits[i]
}

func appendGeneral(dst []byte, value float64) []byte {
	if value < 0 {
		dst = append(dst, '-')
	}
	var d decimal
	d.set(value)
	return d.append(dst)
}

// append appends every digit. It may move the point.
func (d *decimal) append(dst []byte) []byte {
	exponent := 0
	if d.point > highestPoint || d.point < lowestPoint {
		exponent, d.point = d.point-1, 1
	}
	for i := min(d.point-1, 0); i < max(d.point, d.size); i++ {
		if i == d.point {
			dst = append(dst, '.')
		}
		dst = append(dst, d.at(i))
	}
	if exponent > 0 {
		return strconv.AppendInt(append(dst, "E+"...), int64(exponent), 10)
	} else if exponent < 0 {
		return strconv.AppendInt(append(dst, 'E'), int64(exponent), 10)
	}
	return dst
}
