package policy

// Kind is a sort of [Action].
type Kind int

// The kinds of action.
const (
	// Read is a GET, HEAD or OPTIONS with no body, and Send any other request.
	Read Kind = iota + 1
	Send
	// ServerCall is a call to a wrapped server's tool.
	ServerCall
	// HostWrite is a set of changes to the host's files.
	HostWrite
)

// Facts is a set of things that hold of an [Action]. None says what the agent has read, since Cordon
// cannot see all of that.
type Facts uint

// The facts.
const (
	// Granted says that a grant, a lock or a write root covers the action.
	Granted Facts = 1 << iota
	// HostNamed says that a grant names the request's host, or is a preset.
	HostNamed
	// AsksForReads stands for a grant's ask_for_reads.
	AsksForReads
	// WritesUnasked stands for allow_untrusted_writes, in the request's grant or in one of the server's.
	WritesUnasked
	// OnlyReads and AlwaysMay are a tool's accepted labels.
	OnlyReads
	AlwaysMay
	// Addressed says that the call has a destination, and Stranger that one is not on the operator's list.
	Addressed
	Stranger
	// Linked says that a link goes along.
	Linked
	// PlainNewFile says that the write is one new file, outside any repository, not executable, and with
	// no part of its path starting with a dot.
	PlainNewFile
)

// Action is all that a verdict depends on.
type Action struct {
	Kind  Kind
	Facts Facts
}

// Ruling says whether an action happens. Its zero value is Refuse.
type Ruling int

// The rulings.
const (
	Refuse Ruling = iota
	Ask
	Allow
)

func (r Ruling) String() string { return [...]string{"refuse", "ask", "allow"}[r] }

// MarshalText implements [encoding.TextMarshaler].
func (r Ruling) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Verdict is the ruling on an [Action].
type Verdict struct {
	Ruling Ruling `json:"verdict"`
	// Reason names the kind of action that has this ruling.
	Reason string `json:"reason"`
	// Once says that one yes holds for the action's like, for the rest of the conversation.
	Once bool `json:"-"`
}

// authority is the whole table, for granted actions. The first row that fits decides.
var authority = []struct {
	kind       Kind
	has, lacks Facts
	verdict    Verdict
}{
	{Read, AsksForReads, 0, Verdict{Ask, "a read under a grant with ask_for_reads", false}},
	{Read, HostNamed, 0, Verdict{Allow, "a read from a host that the grant names", false}},
	{Read, 0, 0, Verdict{Ask, "the conversation's first read from a host that only a wildcard covers", true}},

	{Send, WritesUnasked, 0, Verdict{Allow, "a request that writes or has a body, under a grant with allow_untrusted_writes", false}},
	{Send, 0, 0, Verdict{Ask, "a request that writes or has a body", false}},

	{ServerCall, 0, WritesUnasked, Verdict{Allow, "a call to a server that can change nothing outside its VM unasked", false}},
	{ServerCall, OnlyReads, 0, Verdict{Allow, "a call to a tool that the lock says only reads", false}},
	{ServerCall, AlwaysMay, 0, Verdict{Allow, "a call to a tool that the lock says always may", false}},
	{ServerCall, Stranger, 0, Verdict{Ask, "a call with a destination that is not on the lock's list", false}},
	{ServerCall, Addressed, Linked, Verdict{Allow, "a call to destinations on the lock's list, with no link", false}},
	{ServerCall, Addressed, 0, Verdict{Ask, "a call whose arguments hold a link", false}},
	{ServerCall, 0, 0, Verdict{Ask, "a call that may change things, to a server that can write unasked", false}},

	{HostWrite, PlainNewFile, 0, Verdict{Allow, "a plain new file under a write root", false}},
	{HostWrite, 0, 0, Verdict{Ask, "a change to the host's files", false}},
}

// Judge returns the verdict on an action. What no grant covers is refused, never asked.
func Judge(action Action) Verdict {
	for _, row := range authority {
		if has := row.has | Granted; row.kind == action.Kind && action.Facts&has == has && action.Facts&row.lacks == 0 {
			return row.verdict
		}
	}
	return Verdict{Reason: "no grant allows it"}
}

// If returns the facts if they hold, and otherwise none.
func (f Facts) If(hold bool) Facts {
	if hold {
		return f
	}
	return 0
}
