package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/runtime"
)

// drainTime is how long calls may go on after the input ends, so that `cordon serve < requests`
// gets its answers.
const drainTime = 30 * time.Second

// messageTool is what the log calls a message that was refused unread.
const messageTool = "(message)"

// maxMessage admits the largest input in base64, with line ends in it.
func maxMessage(input runtime.Size) int64 { return int64(input)*7/5 + int64(8*runtime.MiB) }

func (s *Server) maxMessage() int64 { return maxMessage(s.options.Toolbox.InputLimit()) }

// ClaimStdout returns stdout for the protocol alone: whatever else prints there goes to stderr. A
// client that has gone then fails a write, and does not kill the process before its clean-up.
func ClaimStdout() *os.File {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	protocol := os.Stdout
	os.Stdout = os.Stderr
	return protocol
}

// ServeStdio serves one client, a message to a line, until in or ctx ends.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return Stdio(ctx, s.mcp, s.options.Toolbox.Dispatcher(), in, out, s.options.Toolbox.InputLimit())
}

// Stdio is [Server.ServeStdio] for any MCP server, whose calls may bring this much input.
func Stdio(ctx context.Context, server *mcp.Server, dispatcher *runtime.Dispatcher, in io.Reader, out io.Writer, input runtime.Size) error {
	ctx, stop := withRounds(ctx)
	defer stop()
	conn := &lines{
		tooLarge: func() { _ = dispatcher.Refuse(ctx, runtime.Call{Tool: messageTool}, runtime.ErrLimitExceeded) },
		out:      out, limit: maxMessage(input), incoming: make(chan jsonrpc.Message), closed: make(chan struct{}),
		pending: map[jsonrpc.ID]*batch{}, cancelled: map[jsonrpc.ID]bool{}, answered: make(chan struct{}, 1), order: newOrder(),
	}
	// Closing the connection, and not only the session, cancels the calls in flight.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	go conn.receive(bufio.NewReaderSize(in, 64<<10))
	if err := server.Run(context.WithValue(ctx, orderKey{}, conn.order), conn); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// lines is the stdio transport. The SDK's own ends the session at the first line that it cannot
// read; this one answers with an error and goes on.
type lines struct {
	limit    int64
	tooLarge func()
	incoming chan jsonrpc.Message
	closed   chan struct{}
	closing  sync.Once
	answered chan struct{}
	order    *order

	writing sync.Mutex
	out     io.Writer

	mutex sync.Mutex
	// pending holds the requests with no answer yet, each with its batch if it came in one.
	pending   map[jsonrpc.ID]*batch
	cancelled map[jsonrpc.ID]bool
	// answering counts the answers that have left pending, and are not yet written.
	answering int
}

// batch gathers the answers to an array of requests, which protocol version 2025-03-26 allows.
type batch struct {
	left    int
	answers [][]byte
}

func (l *lines) Connect(context.Context) (mcp.Connection, error) { return l, nil }

func (l *lines) SessionID() string { return "" }

func (l *lines) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *lines) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-l.incoming:
		return message, nil
	case <-l.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *lines) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return l.send(data)
	}
	l.order.leave(response.ID)
	defer func() {
		l.mutex.Lock()
		l.answering--
		l.mutex.Unlock()
		select {
		case l.answered <- struct{}{}:
		default:
		}
	}()
	if line := l.answer(response.ID, data); line != nil {
		return l.send(line)
	}
	return nil
}

// answer returns the line that is due once a request has this answer, if any.
func (l *lines) answer(id jsonrpc.ID, data []byte) []byte {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.answering++
	if l.cancelled[id] {
		data = nil
	}
	group := l.pending[id]
	delete(l.pending, id)
	delete(l.cancelled, id)
	if group == nil {
		return data
	}
	if group.left--; data != nil {
		group.answers = append(group.answers, data)
	}
	if group.left > 0 || group.answers == nil {
		return nil
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(group.answers, []byte(",")))
}

// DropResponse is how the SDK says that the client has cancelled a request, which then gets no answer.
func (l *lines) DropResponse(id jsonrpc.ID) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.cancelled[id] = true
}

// send gives up when the connection closes, since a client that has stopped reading blocks a write for good.
func (l *lines) send(data []byte) error {
	written := make(chan error, 1)
	go func() {
		l.writing.Lock()
		defer l.writing.Unlock()
		_, err := l.out.Write(append(data, '\n'))
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-l.closed:
		return io.EOF
	}
}

func (l *lines) receive(in *bufio.Reader) {
	defer func() { _ = l.Close() }()
	for {
		line, tooLong, err := readLine(in, l.limit)
		if tooLong {
			l.tooLarge()
			l.refuse(line, jsonrpc.CodeInvalidRequest, fmt.Sprintf("limit_exceeded: the message is larger than %s: pass a path, or raise limits.input", runtime.Size(l.limit)))
		} else if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 {
			for _, message := range l.decode(line) {
				select {
				case l.incoming <- message:
				case <-l.closed:
					return
				}
			}
		}
		if err != nil {
			l.drain()
			return
		}
	}
}

// readLine returns the next line. Of one that is too long it keeps the start, and skips the rest.
func readLine(in *bufio.Reader, limit int64) (line []byte, tooLong bool, err error) {
	// A slice that grew piece by piece would leave several times the line as garbage.
	var pieces [][]byte
	for size := int64(0); ; {
		piece, err := in.ReadSlice('\n')
		if size += int64(len(piece)); size <= limit {
			pieces = append(pieces, bytes.Clone(piece))
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return slices.Concat(pieces...), size > limit, err
		}
	}
}

func (l *lines) decode(line []byte) (messages []jsonrpc.Message) {
	items := []json.RawMessage{line}
	var group *batch
	if line[0] == '[' {
		var inner []json.RawMessage
		if json.Unmarshal(line, &inner) == nil && len(inner) > 0 {
			items, group = inner, &batch{}
		}
	}
	for _, item := range items {
		message, err := jsonrpc.DecodeMessage(item)
		if err != nil {
			code := int64(jsonrpc.CodeInvalidRequest)
			if !json.Valid(item) {
				code = jsonrpc.CodeParseError
			}
			l.refuse(item, code, fmt.Sprintf("this is not a JSON-RPC message: %.200v", err))
			continue
		}
		messages = append(messages, message)
		// A subscription is answered only when it ends.
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
			l.mutex.Lock()
			if _, taken := l.pending[request.ID]; !taken {
				if l.pending[request.ID] = group; group != nil {
					group.left++
				}
				l.order.join(request)
			}
			l.mutex.Unlock()
		}
	}
	return messages
}

// refuse answers a line that is no message, under its id if that can be read, so that the caller
// does not wait for ever.
func (l *lines) refuse(line []byte, code int64, text string) {
	answer := struct {
		Version string         `json:"jsonrpc"`
		ID      any            `json:"id,omitempty"`
		Error   *jsonrpc.Error `json:"error"`
	}{"2.0", nil, &jsonrpc.Error{Code: code, Message: text}}
	decoder := json.NewDecoder(bytes.NewReader(line[:min(len(line), 64<<10)]))
	decoder.UseNumber()
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		var token, value any
		if token, err = decoder.Token(); err == nil && decoder.Decode(&value) == nil && token == "id" {
			switch value.(type) {
			case string, json.Number:
				answer.ID = value
			}
			break
		}
	}
	if data, err := json.Marshal(answer); err == nil {
		// While this waits, nothing sees the input end.
		defer time.AfterFunc(drainTime, func() { _ = l.Close() }).Stop()
		_ = l.send(data) // A client that has gone also ends the input.
	}
}

func (l *lines) drain() {
	for deadline := time.After(drainTime); ; {
		l.mutex.Lock()
		left := len(l.pending) + l.answering
		l.mutex.Unlock()
		if left == 0 {
			return
		}
		select {
		case <-l.answered:
		case <-l.closed:
			return
		case <-deadline:
			return
		}
	}
}
