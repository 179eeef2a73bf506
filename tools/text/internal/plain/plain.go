// Package plain converts plain text, source code and Markdown.
package plain

import (
	"bytes"
	"strings"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// languages holds the extensions of source code, and their names on a code fence.
var languages = func() map[string]string {
	table := map[string]string{}
	for entry := range strings.FieldsSeq(`bash bat c cc:cpp cfg:ini cjs:javascript cpp cs:csharp css dart diff go h:c hpp:cpp ini java
		js:javascript jsx kt:kotlin lua mjs:javascript patch:diff php pl:perl proto ps1:powershell py:python r rb:ruby rs:rust scala
		scss sh sql svelte swift tex:latex tf:hcl toml ts:typescript tsx vue yaml yml:yaml zig`) {
		extension, name, renamed := strings.Cut(entry, ":")
		if !renamed {
			name = extension
		}
		table["."+extension] = name
	}
	return table
}()

// IsSource reports whether an extension is one of source code or Markdown, which may quote any format.
func IsSource(extension string) bool { return languages[extension] != "" || isMarkdown(extension) }

func isMarkdown(extension string) bool {
	return extension == ".md" || extension == ".markdown" || extension == ".mdx" || extension == ".rmd" || extension == ".qmd"
}

// Convert writes Markdown as it is, source code as a code block, and other text line by line.
func Convert(f *source.File) error {
	text := f.Text()
	switch language := languages[f.Extension]; {
	case language != "":
		f.Format = "text"
		f.Out.CodeBlock(language, text)
	case isMarkdown(f.Extension) || f.Extension != ".txt" && f.Extension != ".log" && looksLikeMarkdown(text):
		f.Format = "markdown"
		f.Out.SetProperty(wire.PropertyTitle, Markdown(f.Out, text))
	default:
		f.Format = "text"
		f.Out.PlainText(text)
	}
	return nil
}

func looksLikeMarkdown(text []byte) bool {
	head := text[:min(len(text), 8<<10)]
	if first, rest, _ := bytes.Cut(head, []byte("\n")); bytes.HasPrefix(first, []byte("# ")) && !bytes.HasPrefix(rest, []byte("# ")) {
		return true
	}
	return bytes.Contains(head, []byte("\n## ")) || bytes.Contains(head, []byte("\n```")) || bytes.Contains(head, []byte("](http"))
}

// Markdown passes text on, with its headings marked in the outline. It returns the first of level 1.
func Markdown(w *doc.Writer, text []byte) (title string) {
	var fence []byte
	written := 0
	for start := 0; start < len(text); {
		line := text[start:]
		if end := bytes.IndexByte(line, '\n'); end >= 0 {
			line = line[:end+1]
		}
		next, indent := start+len(line), 0
		for indent < len(line)-1 && line[indent] == ' ' {
			indent++
		}
		if c := line[indent]; c == '#' && indent == 0 && fence == nil || c == '`' || c == '~' {
			rest := bytes.TrimLeft(line[indent:], string(c))
			marks := line[indent : len(line)-len(rest)]
			switch {
			case c == '#':
				if len(marks) > 6 || len(rest) == 0 || rest[0] != ' ' {
					break
				}
				heading := strings.TrimSpace(string(rest))
				if bare := strings.TrimRight(heading, "#"); strings.HasSuffix(bare, " ") {
					heading = bare
				}
				w.Markdown(text[written:start])
				w.Bookmark(len(marks), heading)
				if written = start; title == "" && len(marks) == 1 {
					title = heading
				}
			case fence == nil && len(marks) >= 3 && (c == '~' || bytes.IndexByte(rest, c) < 0):
				fence = line[:indent+len(marks)]
			case fence != nil && bytes.HasPrefix(marks, bytes.TrimSpace(fence)) && len(bytes.TrimSpace(rest)) == 0:
				fence = nil
			}
		} else if start-written > 32<<10 {
			w.Markdown(text[written:start])
			written = start
		}
		start = next
	}
	w.Markdown(text[written:])
	if len(fence) > 0 && fence[0] != ' ' { // An open fence would swallow whatever is placed after this text.
		if !bytes.HasSuffix(text, []byte("\n")) {
			w.Markdown([]byte("\n"))
		}
		w.Markdown(fence)
	}
	w.Paragraph()
	return title
}
