package numfmt

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func show(code string, value float64, from1904 bool) string {
	text, hidden := Parse(code).Append(nil, value, from1904)
	if hidden {
		return "hidden " + string(text)
	}
	return string(text)
}

func TestFormats(t *testing.T) {
	accounting := `_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)`
	for _, c := range []struct {
		code  string
		value float64
		want  string
	}{
		{"General", 3, "3"}, {"General", 0, "0"}, {"General", -0.05, "-0.05"}, {"General", 0.30000000000000004, "0.3"},
		{"General", 1.5e-12, "1.5E-12"}, {"General", 1e15, "1000000000000000"}, {"General", 2e30, "2E+30"},
		{"@", 7, "7"}, {`General" kg"`, -2.5, "-2.5 kg"}, {"0", 2.5, "3"}, {"0", -0.2, "0"}, {"0.00", 1.005, "1.01"},
		{"0.00", 0, "0.00"}, {"0.00", 0.004, "0.00"}, {"0.000", 0.05, "0.050"}, {"0.0", 99.96, "100.0"}, {"#.##", 0.5, ".5"},
		{"0.##", 4, "4"}, {".00", 12.3, "12.30"}, {"00000", 501, "00501"}, {"#,##0", 1234567, "1,234,567"},
		{"#,##0.00", -999.999, "-1,000.00"}, {"0%", 0.256, "26%"}, {"0.0%", 0, "0.0%"}, {`0.0,,"M"`, 12345678, "12.3M"},
		{"000-00-0000", 12345678, "012-34-5678"}, {"[$€-407] #,##0.00", 5, "€ 5.00"}, {"0.0 kWh", 3, "3.0 kWh"},
		{accounting, 1234.5, "$1,234.50"}, {accounting, -3, "$(3.00)"}, {accounting, 0, "$-"},
		{"0.00;[Red]0.00", -2, "-2.00"}, {"0;-0;;@", 0, "hidden 0"}, {";;;", 42, "hidden 42"}, {"0.0;@", -1, "-1.0"},
		{`[<=9999999]###-####;(###) ###-####`, 2125551234, "(212) 555-1234"}, {`"yes";;"no"`, 0, "no"},
		{"0.00E+00", 12345, "1.23E+04"}, {"0.0E+00", 0.00999, "1.0E-02"}, {"##0.0E+0", 12345, "12.3E+3"},
		{"# ?/?", 2.75, "2 3/4"}, {"# ??/??", 0.3333, "1/3"}, {"# ?/8", 0.5, "4/8"}, {"?/?", 1.5, "3/2"}, {"# ?/?", 3, "3"},
		{"m/d/yy", 42663, "2016-10-20"}, {"mmm", 42663.9, "2016-10-20"}, {`[$-409]d\-mmm\-yy;@`, 59, "1900-02-28"},
		{"dd.mm.yyyy", 61, "1900-03-01"}, {"yyyy-mm-dd h:mm", 42663.5, "2016-10-20 12:00:00"}, {"d", 0, "0"}, {"d", 1e9, "1000000000"},
		{"d h:mm:ss", 42663.9999999, "2016-10-21 00:00:00"}, {"h:mm AM/PM", 0.75, "18:00"}, {"mm:ss.0", 61.5 / 86400, "00:01:01.5"},
		{"[hh]:mm:ss", 10.632060185185185, "255:10:10"}, {"[mm]:ss", 0.0625, "90:00"}, {"[h]:mm", -0.25, "-06:00"},
		{`0" days"`, 4, "4 days"}, {"[Magenta]0", 4, "4"}, {"0", math.NaN(), "#NUM!"},
	} {
		if got := show(c.code, c.value, false); got != c.want {
			t.Errorf("%s of %v is %q, want %q", c.code, c.value, got, c.want)
		}
	}
}

func TestDatesMatchTheCalendar(t *testing.T) {
	for serial := 61; serial < lastSerial-1462; serial += 97 {
		for from1904, epoch := range map[bool][3]int{false: {1899, 12, 30}, true: {1904, 1, 1}} {
			want := time.Date(epoch[0], time.Month(epoch[1]), epoch[2]+serial, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
			if got := show("d", float64(serial), from1904); got != want {
				t.Fatalf("day %d (1904: %v) is %s, want %s", serial, from1904, got, want)
			}
		}
	}
}

func TestGeneralKeepsFifteenDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		value, _ := strconv.ParseFloat(strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(60)-30), 'e', random.IntN(15), 64), 64)
		if got, err := strconv.ParseFloat(show("", value, false), 64); err != nil || got != value {
			t.Fatalf("%v reads back as %v, %v", value, got, err)
		}
	}
}

func FuzzAppend(f *testing.F) {
	f.Add(`#,##0.0E+0;[<-1]# ?/16"x";[h]:mm.00;@`, -1234.5)
	f.Fuzz(func(t *testing.T, code string, value float64) {
		if show(code, value, false) == "" {
			t.Fatal("a value came out as nothing")
		}
	})
}
