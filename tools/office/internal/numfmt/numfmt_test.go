package numfmt

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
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
		{"@", 7, "7"}, {`General" kg"`, -2.5, "-2.5 kg"}, {"0", 102.5, "103"}, {"0", -0.2, "-0.2"}, {"0.00", 1.005, "1.01"},
		{"0.00", 0, "0.00"}, {"0.00", 0.004, "0.004"}, {"0.000", 0.05, "0.050"}, {"0.0", 99.96, "100.0"}, {"#.##", 0.5, ".5"},
		{"0.##", 4, "4"}, {".00", 12.3, "12.30"}, {"00000", 501, "00501"}, {"#,##0", 1234567, "1,234,567"},
		{"#,##0.00", -999.999, "-1,000.00"}, {"0%", 0.256, "25.6%"}, {"0.0%", 0, "0.0%"}, {`0.0,,"M"`, 12345678.5, "12.3M"},
		{"000-00-0000", 12345678, "012-34-5678"}, {"[$€-407] #,##0.00", 5, "€ 5.00"}, {"0.0 kWh", 3, "3.0 kWh"},
		{accounting, 1234.5, "$1,234.50"}, {accounting, -3, "$(3.00)"}, {accounting, 0, "$-"},
		{"0.00;[Red]0.00", -2, "-2.00"}, {"0;-0;;@", 0, "hidden 0"}, {";;;", 42, "hidden 42"}, {"0.0;@", -1, "-1.0"},
		{`[<=9999999]###-####;(###) ###-####`, 2125551234, "(212) 555-1234"}, {`"yes";;"no"`, 0, "no"},
		{"0.00E+00", 12345.6, "1.23E+04"}, {"0.0E+00", 0.009999, "1.00E-02"}, {"##0.0E+0", 12345.6, "12.3E+3"},
		{"# ?/?", 2.75, "2 3/4"}, {"# ??/??", 0.3333, "1/3"}, {"# ?/8", 0.5, "4/8"}, {"?/?", 1.5, "3/2"}, {"# ?/?", 3, "3"},
		{"m/d/yy", 42663, "2016-10-20"}, {"mmm", 42663.9, "2016-10-20 21:36:00"}, {`[$-409]d\-mmm\-yy;@`, 59, "1900-02-28"},
		{"dd.mm.yyyy", 61, "1900-03-01"}, {"yyyy-mm-dd h:mm", 42663.5, "2016-10-20 12:00:00"}, {"d", 0, "0"}, {"d", 1e9, "1000000000"},
		{"d h:mm:ss", 42663.9999999, "2016-10-21 00:00:00"}, {"h:mm AM/PM", 0.75, "18:00"}, {"mm:ss.0", 61.5 / 86400, "00:01:01.5"},
		{"[hh]:mm:ss", 10.632060185185185, "255:10:10"}, {"[mm]:ss", 0.0625, "90:00"}, {"[h]:mm", -0.25, "-06:00"},
		{`0" days"`, 4, "4 days"}, {"[Magenta]0", 4, "4"}, {"0", math.NaN(), "#NUM!"},

		// Formats that would hide the value.
		{"0.00", 0.0049, "0.0049"}, {"0.00", 0.123456, "0.123"}, {"0", 2.5, "2.5"}, {"#,##0,,", 1499999, "1,499,999"}, {`0.0,"k"`, 1500, "1.5k"},
		{"0.00E+00", 4006381333931, "4006381333931"}, {"0.00E+00", 4e12, "4.00E+12"}, {"0%", 0.049, "4.9%"}, {"$#,##0", 0.07, "$0.07"},
		{"0.00", 1.5e-20, "1.5E-20"}, {"# ?/?", 0.01, "0.01"}, {`[>100]"high";"low"`, 7, "low (7)"}, {"h:mm", 1.5, "36:00"},
		{"yyyy-mm-dd", 45000.75, "2023-03-15 18:00:00"}, {"yyyy-mm-dd", 45000.0000000001, "2023-03-15"},
		// No cell tells what is left of a sum from a value that is really so small.
		{"0.00", -5.4567e-14, "-5.46E-14"},
		// Text that only looks like a sign, and text that is one.
		{`0" (kg)";[Red]0" (kg)"`, -250, "-250 (kg)"}, {`0;[Red]0" t CO2-e"`, -250, "-250 t CO2-e"}, {`0;"(net) "0" (kg)"`, -5, "-(net) 5 (kg)"},
		{`"ID-"0;"ID-"0`, -3, "-ID-3"}, {"(0);[Red](0)", -3, "-(3)"}, {`0;0" - net"`, -3, "-3 - net"}, {`0;"<"0`, -3, "-<3"}, {"0.-;[Red]0.-", -3, "-3-"},
		{`General;General" (kg)"`, -3, "-3 (kg)"}, {`# ?/?;# ?/?" (in)"`, -0.5, "-1/2 (in)"}, {"0;000-000", -123456, "-123-456"},
		{"0;0-", -3, "3-"}, {"0%;0%-", -0.03, "3%-"}, {`"CHF "0;"CHF-"0`, -3, "CHF-3"}, {"$0;-$0", -3, "-$3"}, {`0;(0" kg")`, -3, "(3 kg)"},
		{"▲0%;▼0%", -0.12, "▼12%"}, {"0;<0>", -3, "<3>"}, {"General;(General)", -3, "(3)"},
		// A scale that the text names, leaves out, or may mean.
		{`0,,"M"`, 1499999, "1.499999M"}, {`0,"千円"`, 25000, "25千円"}, {`0"."0,"万"`, 25000, "2.5万"}, {`0,," Mio. €"`, 2e6, "2 Mio. €"},
		{"0,,", 1499999, "1499999"}, {"#,##0,", 25000, "25,000"}, {"$#,##0,;($#,##0,)", -25000, "($25,000)"},
		{`0," t"`, 25000, "25 t (25000)"}, {`0," EUR"`, -25000, "-25 EUR (-25000)"}, {`0,,"k"`, 2e6, "2k (2000000)"}, {`0"."0,`, 25000, "2.5 (25000)"},
		// Other locales, and what is not known.
		{"G/標準", 418, "418"}, {"G/通用格式", 1.5, "1.5"}, {"Standard", 12.25, "12.25"}, {"Основной", 3, "3"}, {"aaaa", 45000, "2023-03-15"},
		{`[$-411]ggge"年"m"月"d"日"`, 45000, "2023-03-15"}, {`上午/下午h"时"mm"分"`, 0.75, "18:00"}, {"[DBNum1][$-804]General", 12, "12"},
		{"ว/ด/ปปปป", 45000, "2023-03-15"}, {"t#,##0.00", 1234.5, "1,234.50"}, {`0.00"open`, 0.5, "0.5"}, {"TT.MM.JJJJ", 45000, "2023-03-15"},
	} {
		if got := show(c.code, c.value, false); got != c.want {
			t.Errorf("%s of %v is %q, want %q", c.code, c.value, got, c.want)
		}
	}
}

func TestBuiltInTimesOfEastAsia(t *testing.T) {
	for _, id := range []int{34, 35, 55, 56} {
		for value, want := range map[float64]string{0.75: "18:00", 45000: "2023-03-15", 45000.75: "2023-03-15 18:00"} {
			if got, _ := new(Table).Get(id).Append(nil, value, false); string(got) != want && string(got) != want+":00" {
				t.Errorf("format %d of %v is %q, want %q", id, value, got, want)
			}
		}
	}
}

func TestNoFormatHidesTheValue(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	scales := map[string]float64{
		"0": 1, "0.00": 1, "#,##0": 1, "#.#": 1, "$#,##0.00;-$#,##0.00": 1, "0%": 100, "0.0%": 100, "#,##0,": 1, "0.0,,": 1,
		"0E+0": 1, "0.00E+00": 1, "##0.0E+0": 1, "000000": 1, "0;[Red]0": 1, `0,"k"`: 1e-3, `0" (kg)";[Red]0" (kg)"`: 1, `0;0" CO2-e"`: 1,
	}
	bare := strings.NewReplacer(",", "", "$", "", "%", "", "k", "", " (kg)", "", " CO2-e", "")
	for range 3000 {
		value, _ := strconv.ParseFloat(strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(30)-15), 'e', random.IntN(15), 64), 64)
		allowed := 0.005001
		if value == math.Trunc(value) {
			allowed = 1e-15
		}
		for code, scale := range scales {
			text := show(code, value, false)
			if got, err := strconv.ParseFloat(bare.Replace(text), 64); err != nil || math.Abs(got/scale/value-1) > allowed {
				t.Fatalf("%s of %v is %q", code, value, text)
			}
		}
	}
}

func TestConveys(t *testing.T) {
	for _, c := range []struct {
		shown string
		value float64
		want  bool
	}{
		{"1.234,57 €", 1234.567, true}, {"12,5%", 0.125, true}, {"(3.00)", -3, true}, {"-", 0, true}, {"1,20E+03", 1200, true},
		{"0.00", 0.0049, false}, {"1", 1499999, false}, {"4.01E+12", 4006381333931, false}, {"3.00", -3, false}, {"5%", 0.049, false},
		{"250 (kg)", -250, false}, {"250 t-km", -250, false}, {"12.-", -12, false}, {"€ -5", -5, true}, {"5- €", -5, true}, {"(1 234 €)", -1234, true},
	} {
		if Parse("").Conveys([]byte(c.shown), c.value) != c.want {
			t.Errorf("%q conveys %v: want %v", c.shown, c.value, c.want)
		}
	}
}

func TestFillCurrency(t *testing.T) {
	for _, c := range [][3]string{
		{"¤12.3", "$12", "$12.3"}, {"R¤ 0.333", "R$ 0.33", "R$ 0.333"}, {"(¤0.333)", "($0.33)", "($0.333)"}, {"-¤12.3", "$12", "-$12.3"},
		{"1.234,5 ¤", "1 235 kr.", "1.234,5 kr."}, {"¤(12.3)", "CHF (12)", "CHF(12.3)"}, {"2.5 ¤/m2", "3 €/m2", "2.5 €/m2"}, {"¤2.5", "###", "2.5"},
	} {
		if got := FillCurrency([]byte(c[0]), []byte(c[1])); string(got) != c[2] {
			t.Errorf("%q, saved as %q, is %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func FuzzSaved(f *testing.F) {
	f.Add(`R¤ 0,;(0" m2" ¤)`, "(1 234 €)", -1234.5)
	f.Fuzz(func(t *testing.T, code, shown string, value float64) {
		if value < 0 && !strings.ContainsAny(shown, minusSigns+"(<") && Parse(code).Conveys([]byte(shown), value) {
			t.Fatal("a text with no sign conveys a negative number")
		}
		FillCurrency([]byte(show(code, value, false)), []byte(shown))
	})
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
