package numfmt

// builtIn holds the formats that a file need not define. Only the parts of a date matter, not their
// layout. The ids from 27 to 36 and from 50 to 58 are East Asian, and those from 59 on Thai.
var builtIn = map[int]string{
	1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 5: "$#,##0;($#,##0)", 6: "$#,##0;[Red]($#,##0)",
	7: "$#,##0.00;($#,##0.00)", 8: "$#,##0.00;[Red]($#,##0.00)", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
	14: "d", 15: "d", 16: "d", 17: "d", 18: "h:mm", 19: "h:mm:ss", 20: "h:mm", 21: "h:mm:ss", 22: "d h:mm",
	27: "d", 28: "d", 29: "d", 30: "d", 31: "d", 32: "h:mm", 33: "h:mm:ss", 34: "h:mm", 35: "h:mm:ss", 36: "d",
	37: "#,##0;(#,##0)", 38: "#,##0;[Red](#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;[Red](#,##0.00)",
	41: "#,##0;(#,##0);-", 42: "$#,##0;$(#,##0);$-", 43: "#,##0.00;(#,##0.00);-", 44: "$#,##0.00;$(#,##0.00);$-",
	45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0",
	50: "d", 51: "d", 52: "d", 53: "d", 54: "d", 55: "h:mm", 56: "h:mm:ss", 57: "d", 58: "d",
	59: "0", 60: "0.00", 61: "#,##0", 62: "#,##0.00", 63: "#,##0;(#,##0)", 64: "#,##0;[Red](#,##0)",
	65: "#,##0.00;(#,##0.00)", 66: "#,##0.00;[Red](#,##0.00)", 67: "0%", 68: "0.00%", 69: "# ?/?", 70: "# ??/??",
	71: "d", 72: "d", 73: "d", 74: "d", 75: "h:mm", 76: "h:mm:ss", 77: "d h:mm", 78: "mm:ss", 79: "[h]:mm:ss", 80: "mm:ss.0", 81: "d",
}

// Table holds a workbook's formats by id. The zero value has the built-in ones.
type Table struct {
	codes  map[int]string
	parsed map[int]*Format
}

// Define gives an id a code. All ids are defined before the first Get.
func (t *Table) Define(id int, code string) {
	if t.codes == nil {
		t.codes = map[int]string{}
	}
	t.codes[id] = code
}

// Get returns the format with an id.
func (t *Table) Get(id int) *Format {
	if format, ok := t.parsed[id]; ok {
		return format
	}
	code, defined := t.codes[id]
	if !defined {
		code = builtIn[id]
	}
	format := Parse(code)
	// These are times in China and dates in Japan and Korea, and the file does not say where it is from.
	if !defined && (id == 34 || id == 35 || id == 55 || id == 56) {
		format.sections[0].byValue = true
	}
	if t.parsed == nil {
		t.parsed = map[int]*Format{}
	}
	t.parsed[id] = format
	return format
}
