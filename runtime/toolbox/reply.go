package toolbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/internal/paging"
)

// Reply is a tool's answer, as `structuredContent` and `--json` show it. A tool that returns text has
// Text, and one that runs a program has a Process.
type Reply struct {
	Text *string `json:"text,omitempty"`
	// NextCursor fetches the next page of Text. The last page has none.
	NextCursor string    `json:"next_cursor,omitempty"`
	Document   *Document `json:"document,omitempty"`
	// Value is what a Wasm tool returned as JSON, or as a JSON string the last expression of some code.
	Value json.RawMessage `json:"value,omitempty"`
	*Process
	// Session continues the session of run_code that the call was in, unless that has ended.
	Session  string         `json:"session,omitempty"`
	Files    []Output       `json:"files,omitzero"`
	Warnings []string       `json:"warnings"`
	Sandbox  runtime.Report `json:"sandbox"`
	// Error is set beside what was kept, when a person did not agree, a program was killed at a limit, or output was lost.
	Error *runtime.Error `json:"error,omitempty"`
	// Relayed is a wrapped server's own result, which an MCP client gets in place of all the rest.
	Relayed *mcp.CallToolResult `json:"-"`
}

// Fail adds err, unless it is nil, to the reply's Error as one more line. The first code stays, and each
// later line starts with its own.
func (r *Reply) Fail(err error) {
	switch {
	case err == nil:
	case r.Error == nil:
		r.Error = runtime.AsError(err)
	default:
		r.Error = runtime.Errorf(r.Error.Code, "%w\n%s: %w", r.Error, runtime.AsError(err).Code, err)
	}
}

// Expression returns the text of the last expression of some code, or "".
func (r *Reply) Expression() (text string) {
	if r.Process != nil {
		_ = json.Unmarshal(r.Value, &text)
	}
	return text
}

// Process is how a program ended.
type Process struct {
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	ExitCode int    `json:"exit_code"`
}

// Output is a file that a call wrote.
type Output struct {
	Name string `json:"name"`
	// URI reads the file as an MCP resource, and names it in a later call's arguments.
	URI      string         `json:"uri,omitempty"`
	MIMEType string         `json:"mime_type"`
	Size     int64          `json:"size"`
	Origin   runtime.Origin `json:"origin"`
	Data     []byte         `json:"-"`
}

// room is the space for a program's output. The rest of a reply is for its warnings and its list of files.
func (in *invocation) room() paging.Room {
	return paging.Room{Tokens: paging.DefaultTokens, Bytes: in.MaxSize * 5 / 8}
}

// reply presents the result of a single call.
func (in *invocation) reply(ctx context.Context, job *runtime.Job, result *runtime.Result) (*Reply, error) {
	reply := &Reply{Sandbox: result.Sandbox}
	files := slices.Clone(result.Files)
	var notices []string
	keep := func(name string, data []byte) string {
		for slices.ContainsFunc(files, func(f runtime.File) bool { return f.Name == name || strings.HasPrefix(f.Name, name+"/") }) {
			name = "_" + name
		}
		files = append(files, runtime.File{Name: name, Data: data})
		return name
	}
	// shorten keeps both ends of a long text. What the reply cannot show exactly is also stored as a file.
	shorten := func(name string, data []byte, room paging.Room) string {
		text := string(data)
		if in.Whole || paging.Head(text, room) == len(text) {
			if exact := in.TakesBytes && result.Reply == nil || utf8.Valid(data); !exact {
				notices = append(notices, "some output is not UTF-8: the output file "+keep(name, data)+" has its exact bytes")
			}
			return text
		}
		head, tail, name := paging.Head(text, room.Share(2, 3)), paging.Tail(text, room.Share(1, 3)), keep(name, data)
		notice := fmt.Sprintf("%d bytes are cut here: the output file %s has them, and parse_document reads it", tail-head, name)
		notices = append(notices, "long output is cut: see the output file "+name)
		return text[:head] + "\n[" + notice + "]\n" + text[tail:]
	}
	if answer := result.Reply; answer != nil {
		room := in.room()
		if len(answer.Text) > 0 && len(answer.Value) > 0 {
			room.Bytes /= 2
		}
		reply.Text = new(strings.ToValidUTF8(shorten("text.md", answer.Text, room), "\uFFFD"))
		if len(answer.Value) > 0 && (!json.Valid(answer.Value) || !utf8.Valid(answer.Value)) {
			return nil, runtime.Errorf(runtime.ErrToolFailed, "%s returned a value that is not JSON", job.Tool)
		}
		if value := shorten("value.json", answer.Value, room); value == string(answer.Value) {
			reply.Value = answer.Value
		}
	} else {
		room := in.room()
		if reply.Files = []Output{}; len(result.Value) > 0 {
			// The value gets half of the room, or what the streams leave.
			share := room.Share(1, 2)
			if streams := string(result.Stdout) + string(result.Stderr); paging.Head(streams, room.Share(1, 8)) == len(streams) {
				share = room.Share(7, 8)
			}
			reply.Value, _ = json.Marshal(shorten("value.md", bytes.ToValidUTF8(result.Value, []byte("\uFFFD")), share))
			room = room.Share(1, 2)
		}
		reply.Process = &Process{
			Stdout:   shorten("stdout.txt", result.Stdout, room.Share(3, 4)),
			Stderr:   shorten("stderr.txt", result.Stderr, room.Share(1, 4)),
			ExitCode: result.ExitCode,
		}
	}
	if result.Denied != "" {
		reply.Fail(runtime.Errorf(runtime.ErrDenied, "%s", result.Denied))
	}
	if result.Killed != "" {
		reply.Fail(runtime.KillError(job, result.Killed))
	}
	if result.Truncated {
		reply.Fail(runtime.Errorf(runtime.ErrLimitExceeded, "output beyond %s is lost: write it to a file in %s, or raise tools.%s.limits.output",
			job.Limits.Output, runtime.OutputDir, job.Tool))
	}
	if result.Lost != "" {
		reply.Fail(runtime.Errorf(runtime.ErrLimitExceeded, "%s", result.Lost))
	}
	reply.Warnings = in.fewer(slices.Concat(notices, in.attach(ctx, job, reply, files), result.Warnings))
	return reply, nil
}

// attach lists files in a reply, and stores them for later calls.
func (in *invocation) attach(ctx context.Context, job *runtime.Job, reply *Reply, files []runtime.File) (warnings []string) {
	for _, file := range files {
		reply.Files = append(reply.Files, Output{
			Name: file.Name, MIMEType: MIMEType(file.Name), Size: int64(len(file.Data)), Origin: runtime.External, Data: file.Data,
		})
	}
	if len(files) == 0 || in.box.options.Outputs == nil {
		return nil
	}
	uris, dropped, err := in.box.options.Outputs.Put(in.Caller.Principal, files)
	for i, uri := range uris {
		reply.Files[i].URI = uri
	}
	switch {
	case err != nil && in.TakesFiles:
		return []string{"the output files have no URI: " + err.Error()}
	case err != nil:
		reply.Fail(in.box.options.Dispatcher.Refuse(ctx, job.Call, fmt.Errorf("the output files are not stored: %w", err)))
	case len(dropped) > 0:
		// The newest tells which went, however few of the others are named.
		slices.Reverse(dropped)
		return []string{fmt.Sprintf("outputs.quota is full, so this caller's oldest files made way (%d): %s", len(dropped), some(dropped))}
	}
	return nil
}

// some names the first few items of a list, and counts the rest.
func some(items []string) string {
	const most = 5
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// fewer keeps the warnings that fit a reply, and counts the rest.
func (in *invocation) fewer(warnings []string) []string {
	if in.Whole {
		return warnings
	}
	room := paging.Head(strings.Join(warnings, ""), in.room().Share(1, 5))
	for i, warning := range warnings {
		if len(warning) > room {
			kept := append(slices.Clone(warnings[:i]), warning[:room]+"…")
			if rest := len(warnings) - len(kept); rest > 0 {
				kept = append(kept, fmt.Sprintf("and %d more warnings", rest))
			}
			return kept
		}
		room -= len(warning)
	}
	return warnings
}

// textTypes are missing from Go's table, and from that of a host with no mime.types file.
var textTypes = map[string]string{".txt": "text/plain", ".log": "text/plain", ".md": "text/markdown", ".csv": "text/csv", ".tsv": "text/tab-separated-values"}

// MIMEType guesses an output's media type from its name.
func MIMEType(name string) string {
	extension := strings.ToLower(path.Ext(name))
	if known, ok := textTypes[extension]; ok {
		return known
	}
	if known, _, err := mime.ParseMediaType(mime.TypeByExtension(extension)); err == nil {
		return known
	}
	return "application/octet-stream"
}
