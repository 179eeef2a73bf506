package numfmt

import (
	"bytes"
	"math"
)

// lastSerial is the day after 9999-12-31.
const lastSerial = 2958466

func (s *section) appendCalendar(dst []byte, value float64, from1904 bool) []byte {
	if math.Abs(value) >= lastSerial || value < 0 && s.date && !from1904 && value > -2 || value < -693593 {
		return appendGeneral(dst, value)
	}
	decimals, perSecond := min(s.decimals, 3), int64(1)
	if seconds := math.Abs(value) * 86400; seconds < 100 && s.clock {
		var d decimal
		d.set(seconds)
		if d.round(significant - d.point); d.point < lowestPoint {
			return appendGeneral(dst, value)
		}
		decimals = max(decimals, d.size-d.point)
	}
	for range decimals {
		perSecond *= 10
	}
	ticks := int64(math.Round(value * 86400 * float64(perSecond)))
	perDay := 86400 * perSecond
	dated := s.elapsed == 0 && (s.date || ticks/perDay >= 366 || s.byValue && ticks >= perDay) // A whole timestamp may sit under a time format.
	if dated {
		days := ticks / perDay
		if ticks %= perDay; ticks < 0 {
			days, ticks = days-1, ticks+perDay
		}
		switch {
		case days == 0 && !from1904 && !s.clock: // No such day exists. It is usually a formula on a blank cell.
			return appendGeneral(dst, value)
		case days == 0 && !from1904:
		case ticks == 0 && (!s.clock || s.byValue):
			return appendDate(dst, days, from1904)
		default:
			dst = append(appendDate(dst, days, from1904), ' ')
		}
	} else if ticks < 0 {
		dst, ticks = append(dst, '-'), -ticks
	}
	seconds := ticks / perSecond
	switch s.elapsed {
	case 's':
		dst = appendPadded(dst, seconds, 1)
	case 'm':
		dst = appendPadded(dst, seconds/60, 2)
	default: // Hours go on past a day under any format, or the days would be lost.
		dst = appendTwo(append(appendPadded(dst, seconds/3600, 2), ':'), seconds/60%60)
	}
	if s.elapsed != 's' && (s.seconds || dated || seconds%60 != 0 || decimals > 0) {
		dst = appendTwo(append(dst, ':'), seconds%60)
	}
	if decimals > 0 {
		dst = appendPadded(append(dst, '.'), ticks%perSecond, decimals)
	}
	return dst
}

func appendTwo(dst []byte, n int64) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func appendDate(dst []byte, serial int64, from1904 bool) []byte {
	switch {
	case from1904:
		serial += 1462
	case serial == 60: // The 1900 system counts a leap day that never was.
		return append(dst, "1900-02-29"...)
	case serial > 0 && serial < 60:
		serial++
	}
	// Counting from 0000-03-01 puts each leap day at the end of its year.
	days := serial + 693899
	century := (4*days + 3) / 146097
	days -= 146097 * century / 4
	year := (4*days + 3) / 1461
	days -= 1461 * year / 4
	month := (5*days + 2) / 153
	days -= (153*month + 2) / 5
	year += 100*century + (month+2)/12
	dst = appendTwo(appendTwo(dst, year/100%100), year%100)
	return appendTwo(append(appendTwo(append(dst, '-'), (month+2)%12+1), '-'), days+1)
}

// TidyISO rewrites in place a date or a time that a file stores in ISO 8601, as Append would show it.
func TidyISO(text []byte) []byte {
	text = bytes.TrimPrefix(bytes.TrimSuffix(text, []byte("Z")), []byte("T"))
	if bytes.IndexByte(text, '.') >= 0 && bytes.IndexByte(text, '+') < 0 && bytes.Count(text, []byte("-")) <= 2 {
		text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	}
	text = bytes.TrimSuffix(text, []byte("T00:00:00"))
	if i := bytes.IndexByte(text, 'T'); i == len("2000-01-01") {
		text[i] = ' '
	}
	return text
}
