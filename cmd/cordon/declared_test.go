package main

import (
	"encoding/binary"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

// silence is a WAV file of two seconds: mono, 8 kHz, one byte a sample.
func silence() string {
	words := func(values ...uint32) string {
		data, _ := binary.Append(nil, binary.LittleEndian, values)
		return string(data)
	}
	return "RIFF" + words(16036) + "WAVEfmt " + words(16, 1|1<<16, 8000, 8000, 1|8<<16) + "data" + words(16000) + strings.Repeat("\x80", 16000)
}

func TestTheExampleTools(t *testing.T) {
	u := withTiers(t, "", runtime.Container, runtime.GVisor, runtime.MicroVM)
	folder := filepath.Join(examples(t), "tools")
	if report := u.Run("doctor", "--tools", folder).OK(); strings.Contains(report, "is not prepared") {
		testenv.Missing(t, "the examples' images: run `cordon setup --tools examples/tools`")
	}
	session := u.Connect(nil, "serve", "--tools", folder)
	call := func(tool string, args map[string]any) *toolbox.Reply {
		reply, _ := cordontest.Call(t, session, tool, args)
		return reply
	}
	listed, err := session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	expectParts(t, encode(listed.Tools), `"name":"pandoc"`, `"name":"ffprobe"`, `"name":"sqlite_query"`, `"required":["database","sql"]`, `"enum":["csv","json","markdown"]`)

	database := ranIn(t, runtime.MicroVM, call("run_code", map[string]any{"language": "python", "code": `import sqlite3
sqlite3.connect("/out/a.db").executescript("create table berth(name, depth); insert into berth values ('quay', 6.4), ('dock', 3.1)")`})).Files[0].URI
	expectParts(t, ranIn(t, runtime.GVisor, call("sqlite_schema", map[string]any{"database": database})).Stdout, "CREATE TABLE berth(name, depth);")
	query := map[string]any{"database": database, "sql": "select name from berth where depth < 4"}
	expectParts(t, ranIn(t, runtime.MicroVM, call("sqlite_query", query)).Stdout, `[{"name":"dock"}]`)
	query["sql"] = "delete from berth"
	if reply := call("sqlite_query", query); reply.Error != nil || reply.ExitCode == 0 || !strings.Contains(reply.Stderr, "readonly") {
		t.Error(encode(reply))
	}

	for root, tier := range map[string]runtime.Tier{"ours": runtime.Container, "theirs": runtime.GVisor} {
		// A file's name is the caller's too, and must not become an option or shell text.
		sound := u.Write(root+"/-i $(id).wav", silence())
		expectParts(t, ranIn(t, tier, call("ffprobe", map[string]any{"input": sound, "streams": "a:0"})).Stdout, `"codec_name": "pcm_u8"`, `"duration": "2.000000"`)

		page := ranIn(t, tier, call("pandoc", map[string]any{"input": u.Write(root+"/a.md", "# Tides\n\nHigh *water*.\n")})).Files[0]
		stored, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: page.URI})
		if err != nil || page.Name != "converted.html" || page.Origin != runtime.External {
			t.Fatalf("%+v: %v", page, err)
		}
		expectParts(t, stored.Contents[0].Text+string(stored.Contents[0].Blob), "High <em>water</em>.")
	}
	word := ranIn(t, runtime.Container, call("pandoc", map[string]any{"input": u.Dir + "/ours/a.md", "to": "docx"})).Files[0].URI
	expectParts(t, *ranIn(t, runtime.Wasm, call("parse_document", map[string]any{"path": word})).Text, "# Tides", "High *water*.")
	failedWith(t, runtime.ErrInvalidInput, `"from"`, call("pandoc", map[string]any{"input": word, "from": "evil.lua"}))
}
