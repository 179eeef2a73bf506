package main

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"strings"
	"testing"

	"github.com/cordon/cordon/runtime"
)

// scanned is a line of testdata/scan.png.
const scanned = "The harbour pilot boards at the outer buoy."

// pdfWithScans has a page for each text. An empty text stands for a page that is only a picture.
func pdfWithScans(t *testing.T, texts ...string) string {
	picture, err := png.Decode(strings.NewReader(readFile(t, "testdata", "scan.png")))
	if err != nil {
		t.Fatal(err)
	}
	gray := image.NewGray(picture.Bounds())
	draw.Draw(gray, gray.Rect, picture, image.Point{}, draw.Src)
	var pixels bytes.Buffer
	deflate := zlib.NewWriter(&pixels)
	_, _ = deflate.Write(gray.Pix)
	_ = deflate.Close()

	stream := func(keys, data string) string {
		return fmt.Sprintf("<< %s /Length %d >>\nstream\n%s\nendstream", keys, len(data), data)
	}
	objects, kids := []string{
		"<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
		stream(fmt.Sprintf("/Subtype /Image /Width %d /Height %d /ColorSpace /DeviceGray /BitsPerComponent 8 /Filter /FlateDecode", gray.Rect.Dx(), gray.Rect.Dy()), pixels.String()),
	}, ""
	for _, text := range texts {
		content := "595 0 0 240 0 0 cm /Scan Do"
		if text != "" {
			content = "BT /Plain 12 Tf 72 120 Td (" + text + ") Tj ET"
		}
		objects = append(objects, stream("", content), fmt.Sprintf(
			"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 240] /Contents %d 0 R /Resources << /Font << /Plain 3 0 R >> /XObject << /Scan 4 0 R >> >> >>", len(objects)+1))
		kids += fmt.Sprint(len(objects), " 0 R ")
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Kids [%s] /Count %d >>", kids, len(texts))
	file, table := "%PDF-1.4\n", "0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return file + fmt.Sprintf("xref\n0 %d\n%strailer\n<< /Size %[1]d /Root 1 0 R >>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, table, len(file))
}

func TestOnlyTheScannedPagesEscalate(t *testing.T) {
	u := withTiers(t, "", runtime.GVisor)
	// What a sandbox drew is external, so even an internal file's scan stays out of the container tier.
	path := u.Write("ours/mixed.pdf", pdfWithScans(t, "Typed before the scan.", "", "Typed after it."))
	reply := ranIn(t, runtime.GVisor, u.Run("parse", path, "--json").Reply())
	before, after, found := strings.Cut(*reply.Text, scanned)
	if !found || !strings.Contains(before, "Typed before") || !strings.Contains(after, "Typed after") || reply.Document.UnreadPages != 0 {
		t.Errorf("the text is:\n%s", *reply.Text)
	}
	if s := reply.Sandbox; s.EscalatedFrom != runtime.Wasm || s.Backend != "runsc" || !strings.HasPrefix(s.Reason, "page 2 is a scan and needs OCR") {
		t.Errorf("%+v", s)
	}
	if log := u.Run("audit", "--json").OK(); strings.Count(log, `"tier":"gvisor"`) != 1 {
		t.Errorf("want one call in gvisor:\n%s", log)
	}
	ranIn(t, runtime.Wasm, callTool(u, "parse_document", map[string]any{"path": path, "select": "1,3"}))
	failedWith(t, runtime.ErrInvalidInput, "OCR cannot read", u.Run("parse", "--json", u.Write("cut.png", readFile(t, "testdata", "scan.png")[:100])).Reply())
}

func TestAPageThatOCRFailsOnIsMarked(t *testing.T) {
	for settings, cause := range map[string]string{"documents.ocr_languages = ['none']": "OCR cannot read", "documents.timeout = '1ms'": "documents.timeout"} {
		u := withTiers(t, settings, runtime.GVisor)
		reply := u.Run("parse", "--json", u.Write("mixed.pdf", pdfWithScans(t, "Typed.", ""))).Reply()
		if reply.Error != nil || reply.Document.UnreadPages != 1 {
			t.Fatalf("%s: %+v", settings, reply)
		}
		expectParts(t, *reply.Text, "Typed.", "<!-- page 2 -->\n\n[Not read: page 2: OCR failed: ", cause)
	}
}

func TestAPictureIsReadInTheTierThatTheHostHas(t *testing.T) {
	for tier, settings := range map[runtime.Tier]string{runtime.GVisor: "", runtime.MicroVM: "containers.runsc = '/nonexistent'"} {
		u := withTiers(t, settings, tier)
		reply := ranIn(t, tier, u.Run("parse", "--json", u.Write("scan.png", readFile(t, "testdata", "scan.png"))).Reply())
		if expectParts(t, *reply.Text, scanned); reply.Sandbox.EscalatedFrom != runtime.Wasm {
			t.Errorf("%+v", reply.Sandbox)
		}
	}
}

func TestScannedPagesWithoutATierAreMarked(t *testing.T) {
	u := wasmOnly(t)
	reply := ranIn(t, runtime.Wasm, u.Run("parse", "--json", u.Write("mixed.pdf", pdfWithScans(t, "Typed.", "", "", "Typed too.", ""))).Reply())
	var want string
	for i, text := range []string{"Typed.", "", "", "Typed too.", ""} {
		want += fmt.Sprintf("<!-- page %d -->\n\n%s\n\n", i+1, cmp.Or(text, fmt.Sprintf("[Not read: page %d: it is a scan, and OCR is not available]", i+1)))
	}
	if *reply.Text+"\n" != want || reply.Document.UnreadPages != 3 {
		t.Errorf("%d pages are unread in:\n%s", reply.Document.UnreadPages, *reply.Text)
	}
	expectParts(t, strings.Join(reply.Warnings, "\n"), "pages 2-3, page 5 are scans", "For gvisor: ")
	failedWith(t, runtime.ErrTierUnavailable, "pages 1-2", u.Run("parse", "--json", u.Write("scans.pdf", pdfWithScans(t, "", ""))).Reply())
}
