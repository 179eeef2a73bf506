// Package audit keeps one hash-chained JSON line for each call, brokered request, question and answer.
//
// A log is a folder of numbered segments. Any number of processes may append to it at once.
package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Version is the format of the lines that this package writes.
const Version = 1

// The types of a [Record].
const (
	TypeCall    = "call"
	TypeRequest = "request"
	// TypeQuestion is written when a person is asked, and TypeAnswer when that has ended.
	TypeQuestion = "question"
	TypeAnswer   = "answer"
	// TypeStart goes before a call or a request in a required log, so that none runs unrecorded.
	TypeStart = "start"
	// TypeGap stands for lines that a crash or a full disk kept out of the log.
	TypeGap = "gap"
)

// Record is one line of the log. It holds no content and no secret.
type Record struct {
	// The log sets Version, Seq, Prev and Hash. Seq counts lines from 1, across segments.
	Version int    `json:"v,omitempty"`
	Seq     uint64 `json:"seq,omitempty"`
	// Time is when the call or request began. Lines are in the order in which they ended.
	Time time.Time `json:"time"`
	Type string    `json:"type"`
	PID  int       `json:"pid"`
	// Call is shared by a call's line and those of its requests.
	Call   string `json:"call,omitempty"`
	Tool   string `json:"tool,omitempty"`
	Origin string `json:"origin,omitempty"`
	// Principal and Conversation say who made the call.
	Principal    string `json:"principal,omitempty"`
	Conversation string `json:"conversation,omitempty"`
	// Session is the start of the id of a session of run_code, which is not enough to use it.
	Session string `json:"session,omitempty"`
	// Question is the id of the one that the line is about, or that was asked about its call or request.
	Question string `json:"question,omitempty"`

	Module        string  `json:"module,omitempty"`
	Image         string  `json:"image,omitempty"`
	Inputs        []Input `json:"inputs,omitempty"`
	Tier          string  `json:"tier,omitempty"`
	Backend       string  `json:"backend,omitempty"`
	EscalatedFrom string  `json:"escalated_from,omitempty"`

	Method   string `json:"method,omitempty"`
	Host     string `json:"host,omitempty"`
	Path     string `json:"path,omitempty"`
	Status   int    `json:"status,omitempty"`
	Sent     int64  `json:"sent,omitempty"`
	Received int64  `json:"received,omitempty"`
	// Secret is the name of the credential that was added.
	Secret string `json:"secret,omitempty"`

	// Grants labels the grants that were used.
	Grants []string `json:"grants,omitempty"`
	// Reason explains a call's tier, a request's refusal or failure, a question or a gap.
	Reason string `json:"reason,omitempty"`
	// Outcome is "ok", "cancelled", "passed_on" or an error code for a call, a broker.Outcome for a request,
	// and an approval.Answer for an answer.
	Outcome  string `json:"outcome,omitempty"`
	ExitCode int    `json:"exit_code,omitempty"`
	Killed   string `json:"killed,omitempty"`
	// Lost counts the lines of a gap.
	Lost int `json:"lost,omitempty"`

	DurationMS float64 `json:"duration_ms,omitempty"`
	AcquireMS  float64 `json:"acquire_ms,omitempty"`
	RunMS      float64 `json:"run_ms,omitempty"`
	TeardownMS float64 `json:"teardown_ms,omitempty"`

	// Prev is the Hash of the line before. Hash is the SHA-256 of this line up to `,"hash"`.
	Prev string `json:"prev,omitempty"`
	Hash string `json:"hash,omitempty"`
}

// Input identifies something that a call read.
type Input struct {
	// Kind is "file", "folder", "arguments", "code", "stdin", or "more files" for all after the 1,000th.
	Kind   string `json:"kind"`
	Origin string `json:"origin,omitempty"`
	Size   int64  `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// Path is a folder's place on the host.
	Path string `json:"path,omitempty"`
}

// Head names a line, and through the chain every line before it.
type Head struct {
	Seq  uint64
	Hash string
}

// origin is what the first line follows.
var origin = Head{Hash: hex.EncodeToString(make([]byte, sha256.Size))}

// String returns "seq:hash".
func (h Head) String() string { return fmt.Sprintf("%d:%s", h.Seq, h.Hash) }

// ParseHead reads what [Head.String] wrote.
func ParseHead(text string) (Head, error) {
	var h Head
	if _, err := fmt.Sscanf(text, "%d:%s", &h.Seq, &h.Hash); err != nil || h.Seq == 0 || len(h.Hash) != len(origin.Hash) {
		return Head{}, fmt.Errorf("%q is not a head: give the SEQ:HASH that an earlier verification printed", text)
	}
	return h, nil
}

const (
	hashKey = `,"hash":"`
	// maxLine is far above the longest line that a Log writes.
	maxLine = 1 << 20
)

// chain appends to dst the line that follows prev, given the JSON of a record's other fields.
func chain(dst, fields []byte, prev Head) ([]byte, Head) {
	start := len(dst)
	dst = fmt.Appendf(dst, `{"v":%d,"seq":%d,%s,"prev":"%s"`, Version, prev.Seq+1, fields[1:len(fields)-1], prev.Hash)
	sum := sha256.Sum256(dst[start:])
	head := Head{prev.Seq + 1, hex.EncodeToString(sum[:])}
	return append(append(append(dst, hashKey...), head.Hash...), "\"}\n"...), head
}

// intact reports whether a line ends with the hash of its own bytes.
func intact(line []byte) bool {
	at := bytes.LastIndex(line, []byte(hashKey))
	if at < 0 {
		return false
	}
	sum := sha256.Sum256(line[:at])
	return string(line[at+len(hashKey):]) == hex.EncodeToString(sum[:])+`"}`
}

// decode reads a line, without its newline.
func decode(line []byte) (Record, error) {
	var record Record
	if err := json.Unmarshal(line, &record); err != nil || record.Version == 0 {
		return Record{}, errors.New("it is not an audit record")
	}
	return record, nil
}
