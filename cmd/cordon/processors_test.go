package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/cordon/cordon/bench"
	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
	"github.com/cordon/cordon/wasm"
)

// replier runs one build of cordon with --json.
type replier func(t *testing.T, u *cordontest.User, args ...string) []toolbox.Reply

// repliesOf returns the replier whose commands go through prepare.
func repliesOf(prepare func(*testing.T, *exec.Cmd)) replier {
	return func(t *testing.T, u *cordontest.User, args ...string) (replies []toolbox.Reply) {
		t.Helper()
		command := u.Command(append(args, "--json")...)
		prepare(t, command)
		command.Stderr = t.Output()
		output, status := command.Output()
		for line := range bytes.Lines(output) {
			var reply toolbox.Reply
			if err := json.Unmarshal(line, &reply); err != nil {
				t.Fatalf("%v in %.2000s", err, line)
			}
			replies = append(replies, reply)
		}
		if len(replies) == 0 {
			t.Fatalf("no reply: %v", status)
		}
		return replies
	}
}

var native = repliesOf(func(*testing.T, *exec.Cmd) {})

func TestSumsAreRightWhenRegistersRunOut(t *testing.T) { checkSums(t, native) }

func TestArm64GivesTheSameResults(t *testing.T) {
	testenv.NeedEmulator(t)
	t.Parallel()
	program := filepath.Join(t.TempDir(), "cordon")
	build := exec.Command("go", "build", "-o", program, ".")
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	emulated := repliesOf(func(t *testing.T, command *exec.Cmd) {
		command.Path = program
		testenv.Emulate(t, command)
	})
	t.Run("sums", func(t *testing.T) { checkSums(t, emulated) })
	t.Run("parsers", func(t *testing.T) { compareParsers(t, emulated) })
}

// declareCommand adds a tool whose WASI command runs some code, and then prints its first bytes of memory.
func declareCommand(t *testing.T, u *cordontest.User, name string, printed int, code string) []byte {
	module := testenv.Assemble(t, fmt.Sprintf(`(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
		(memory 1) %s (func (export "_start") (call $run) (i32.store (i32.const 65004) (i32.const %d))
			(drop (call $write (i32.const 1) (i32.const 65000) (i32.const 1) (i32.const 65008))))`, code, printed))
	u.Write("tools/"+name+".wasm", string(module))
	u.Write("tools/"+name+".toml", fmt.Sprintf("name = %q\ndescription = 'A test.'\nmodule = '%[1]s.wasm'", name))
	return module
}

// sums are instructions that wazero miscompiles, with what they must make of their operands' bits.
var sums = []struct {
	kind, code string
	// pairs is a number of operands at which the fault shows.
	pairs int
	want  func(a, b int64) int64
}{
	{"i32", "i32.rem_s", 64, func(a, b int64) int64 { return int64(uint32(int32(a) % int32(b))) }},
	{"i32", "i32.rem_u", 64, func(a, b int64) int64 { return int64(uint32(a) % uint32(b)) }},
	{"i64", "i64.rem_s", 64, func(a, b int64) int64 { return a % b }},
	{"i64", "i64.rem_u", 64, func(a, b int64) int64 { return int64(uint64(a) % uint64(b)) }},
	{"f64", "(i32.load (i32.const 800)) select", 24, func(_, b int64) int64 { return b }},
}

// crowded returns a function that applies some code to pairs of operands, with more values alive than there
// are registers. It stores a "y" for each result that is right. Each row is two operands and their result.
func crowded(kind, code string, rows [][3]int64) string {
	var load, compute, use, check strings.Builder
	for i, row := range rows {
		a, b, result := 3*i, 3*i+1, 3*i+2
		fmt.Fprintf(&load, "(local.set %d (%s.load (i32.const %d)))", a, kind, 1000+8*a)
		fmt.Fprintf(&load, "(local.set %d (%s.load (i32.const %d)))", b, kind, 1000+8*b)
		fmt.Fprintf(&compute, "(local.get %d) (local.get %d) %s (local.set %d)", a, b, code, result)
		fmt.Fprintf(&use, "(call $use (local.get %d))", a)
		fmt.Fprintf(&check, "(%s.store (i32.const 900) (local.get %d))", kind, result)
		fmt.Fprintf(&check, "(i32.store8 (i32.const %d) (select (i32.const 121) (i32.const 110) (i64.eq (i64.load (i32.const 900)) (i64.const %d))))", i, row[2])
	}
	data, _ := binary.Append(nil, binary.LittleEndian, rows)
	return fmt.Sprintf(`(data (i32.const 1000) "%s") (func $use (param %s)) (func $run (local%s) %s %s %s %s)`,
		strings.ReplaceAll(fmt.Sprintf(" % x", data), " ", `\`), kind, strings.Repeat(" "+kind, 3*len(rows)), &load, &compute, &check, &use)
}

func checkSums(t *testing.T, run replier) {
	for _, sum := range sums {
		u, random := wasmOnly(t), rand.New(rand.NewPCG(1, 2))
		rows := [][3]int64{{math.MinInt32, -1}, {math.MinInt64, -1}}
		for len(rows) < sum.pairs {
			rows = append(rows, [3]int64{int64(random.Uint64()), int64(random.Uint64())>>random.IntN(56) | 1})
		}
		for i, row := range rows {
			rows[i][2] = sum.want(row[0], row[1])
		}
		declareCommand(t, u, "sum", len(rows), crowded(sum.kind, sum.code, rows))
		if reply := run(t, u, "call", "sum", "--tools", "tools")[0]; reply.Process == nil || reply.Stdout != strings.Repeat("y", len(rows)) {
			t.Errorf("%s gives %s", sum.code, asJSON(reply))
		}
		if strings.Contains(sum.code, ".rem_") {
			declareCommand(t, u, "sum", 1, crowded(sum.kind, sum.code, [][3]int64{{7, 0}}))
			failedWith(t, runtime.ErrToolFailed, "integer divide by zero", &run(t, u, "call", "sum", "--tools", "tools")[0])
		}
	}
}

func asJSON(reply toolbox.Reply) []byte {
	encoded, _ := json.Marshal(reply)
	return encoded
}

func compareParsers(t *testing.T, emulated replier) {
	u := wasmOnly(t)
	args := []string{"parse", filepath.Join(examples(t), "report.pdf"), filepath.Join(examples(t), "report.docx")}
	for name, content := range documentsOfNumbers(t) {
		args = append(args, u.Write(name, content))
	}
	want, got := native(t, u, args...), emulated(t, u, args...)
	if len(want) != len(args)-1 || len(got) != len(want) {
		t.Fatalf("%d files give %d replies, and %d on arm64", len(args)-1, len(want), len(got))
	}
	for i, name := range args[1:] {
		if want[i].Error != nil || !strings.Contains(*want[i].Text, "arbour") {
			t.Fatalf("%s gives %.2000s", name, asJSON(want[i]))
		}
		if photo := filepath.Base(name); strings.Contains(photo, "photo") && strings.Contains(*want[i].Text, "left") != (photo == "damaged-photo.pdf") {
			t.Errorf("the white half should hide its text, unless it cannot be drawn: %s gives %q", photo, *want[i].Text)
		}
		want[i].Sandbox, got[i].Sandbox = runtime.Report{}, runtime.Report{} // It has the timings.
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Errorf("%s gives %.2000s\nand on arm64 %.2000s", name, asJSON(want[i]), asJSON(got[i]))
		}
	}
}

// documentsOfNumbers returns files for every parser. Dates, amounts and list labels take many remainders to print.
func documentsOfNumbers(t *testing.T) map[string]string {
	random := rand.New(rand.NewPCG(3, 4))
	var cells, items, values strings.Builder
	for range 200 {
		cells.WriteString("<row>")
		for style := range 7 {
			fmt.Fprintf(&cells, `<c s="%d"><v>%v</v></c>`, style, random.Float64()*90000)
		}
		cells.WriteString("</row>")
		fmt.Fprintf(&items, "<li>berth &#%d;", 0x400+random.IntN(200))
		fmt.Fprintf(&values, `,{"id": %d, "depth": %v}`, random.Int64(), random.NormFloat64())
	}
	links := func(kind, target string) string {
		return `<Relationships><Relationship Id="a" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/` + kind + `" Target="` + target + `"/>` +
			`<Relationship Id="b" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/styles" Target="styles.xml"/></Relationships>`
	}
	const namespace = ` xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"`
	photo := photograph(t)
	frame := strings.Index(photo, "\xFF\xC0")
	return map[string]string{
		"a.csv":  "harbour," + string(bench.Table(50_000)),
		"a.json": `["harbour"` + values.String() + "]",
		"a.html": "<h1>Harbour</h1><ol start=95 type=i>" + items.String() + "</ol>",
		"a.eml":  "From: ann@example.com\nDate: Thu, 29 Feb 2024 08:30:00 +0100\nSubject: =?iso-8859-2?Q?Harbour_=B3?=\nContent-Transfer-Encoding: base64\n\nVGlkZXMgdHVybi4=\n",
		"a.rtf":  `{\rtf1{\info{\creatim\yr2024\mo2\dy29}}{\b Harbour} \u8364? 12\par}`,
		"a.odt":  zipped(t, "mimetype", "x", "content.xml", "<a><body><text><p>Harbour</p></text></body></a>"),
		"a.xlsx": zipped(t,
			"xl/workbook.xml", `<workbook`+namespace+`><sheets><sheet name="Harbour" r:id="a"/></sheets></workbook>`,
			"xl/_rels/workbook.xml.rels", links("worksheet", "sheet.xml"),
			"xl/styles.xml", `<s><cellXfs><xf numFmtId="0"/><xf numFmtId="4"/><xf numFmtId="10"/><xf numFmtId="11"/><xf numFmtId="13"/><xf numFmtId="22"/><xf numFmtId="46"/></cellXfs></s>`,
			"xl/sheet.xml", "<worksheet><sheetData>"+cells.String()+"</sheetData></worksheet>"),
		"a.pptx": zipped(t,
			"ppt/presentation.xml", `<presentation`+namespace+`><sldIdLst><sldId r:id="a"/></sldIdLst></presentation>`,
			"ppt/_rels/presentation.xml.rels", links("slide", "slide.xml"),
			"ppt/slide.xml", "<sld><cSld><spTree><sp><txBody>"+strings.Repeat(`<p><pPr><buAutoNum type="alphaLcPeriod"/></pPr><r><t>Harbour</t></r></p>`, 60)+"</txBody></sp></spTree></cSld></sld>"),
		"photo.pdf": pdfOverJPEG(photo),
		// The JPEG decoder throws an exception at a frame of a kind that it does not know.
		"damaged-photo.pdf": pdfOverJPEG(photo[:frame] + "\xFF\xC7" + photo[frame+2:]),
	}
}

// photograph returns a JPEG file that is white on the left, and dark on the right.
func photograph(t *testing.T) string {
	picture := image.NewRGBA(image.Rect(0, 0, 64, 64))
	for i := range picture.Pix {
		if picture.Pix[i] = 255; i/4%64 >= 32 {
			picture.Pix[i] = byte(i % 53)
		}
	}
	var file strings.Builder
	if err := jpeg.Encode(&file, picture, nil); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// pdfOverJPEG has white text on both halves of a picture, so the parser renders it to learn what shows.
// Under the picture the page is black.
func pdfOverJPEG(photo string) string {
	const content = "0 0 600 200 re f q 600 0 0 200 0 0 cm /Photo Do Q 1 g BT /Plain 12 Tf 40 100 Td (On the left) Tj 320 -40 Td (Harbour on the right) Tj ET"
	return fmt.Sprintf(`%%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Count 1/Kids[3 0 R]>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R
/Resources<</XObject<</Photo 5 0 R>>/Font<</Plain<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length %d>> stream
%s
endstream endobj
5 0 obj <</Subtype/Image/Width 64/Height 64/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/DCTDecode/Length %d>> stream
%s
endstream endobj
trailer <</Root 1 0 R>>
`, len(content), content, len(photo), photo)
}

// The first release cached wrong code on arm64. Here another module's code stands in for that.
func TestCodeThatTheFirstReleaseCachedDoesNotRun(t *testing.T) {
	u := wasmOnly(t)
	u.Env = append(u.Env, "XDG_CACHE_HOME="+filepath.Join(u.Home, "cache"))
	declareCommand(t, u, "wrong", 5, `(data (i32.const 0) "wrong") (func $run)`)
	right := declareCommand(t, u, "right", 5, `(data (i32.const 0) "right") (func $run)`)
	u.Run("call", "wrong", "--tools", "tools").OK()
	cache := filepath.Join(u.Home, "cache", "cordon", "wasm")
	entries, _ := filepath.Glob(filepath.Join(cache, "*.module"))
	if len(entries) != 1 {
		t.Fatalf("the cache has %q", entries)
	}
	key := sha256.Sum256(fmt.Appendf(nil, "1 1 v1.12.0 {false false} %s %s", goruntime.GOARCH, wasm.Digest(right)))
	if err := os.Rename(entries[0], filepath.Join(cache, fmt.Sprintf("%x.module", key))); err != nil {
		t.Fatal(err)
	}
	if reply := u.Run("call", "right", "--tools", "tools", "--json").Reply(); reply.Process == nil || reply.Stdout != "right" {
		t.Errorf("got %s", asJSON(*reply))
	}
}
