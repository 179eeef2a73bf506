// Package policy decides which tier runs a call, and which actions need a person. Each is a table and a
// pure function over it.
package policy

import (
	"fmt"
	"slices"
	"strings"
)

// row is one line of the policy.
type row struct {
	origin Origin
	// acts is true for a tool that writes or uses the network.
	acts    bool
	allowed []Tier
	// subject starts the reason that a person reads.
	subject string
}

// table is the whole policy. Nothing else adds a tier: the rest of a Request only takes some away.
var table = []row{
	{Internal, false, []Tier{Wasm, Container, GVisor, MicroVM}, "internal input that is only read"},
	{Internal, true, []Tier{Wasm, GVisor, MicroVM}, "internal input to a tool that writes or uses the network"},
	{External, false, []Tier{Wasm, GVisor, MicroVM}, "external input"},
	{External, true, []Tier{Wasm, GVisor, MicroVM}, "external input"},
	{Code, false, []Tier{MicroVM}, "code"},
	{Code, true, []Tier{MicroVM}, "code"},
}

// Request is all that a decision depends on, apart from what the host offers.
type Request struct {
	Origin Origin
	// Acts is true for a tool that writes or uses the network.
	Acts bool
	// Forms are the tiers that the tool has a form for.
	Forms []Tier
	// Floor rules out the tiers below it. Only, when set, rules out every other tier.
	Floor, Only Tier
}

// Decision is the tier for a Request, or why there is none.
type Decision struct {
	// Tier is zero when the call is refused.
	Tier Tier
	// Missing lists the cheaper tiers that would have run the call if the host offered them. A
	// refusal with none is the policy's own: no host could run the call.
	Missing []Tier
	Reason  string
}

// Decide picks the first allowed tier that the tool has a form for and the host offers. It asks
// offered about the tiers in order, and about none after the one it picks.
func Decide(request Request, offered func(Tier) bool) Decision {
	at := slices.IndexFunc(table, func(r row) bool { return r.origin == request.Origin && r.acts == request.Acts })
	if at < 0 {
		return Decision{Reason: fmt.Sprintf("the policy has no row for %s", request.Origin)}
	}
	tiers := table[at].allowed
	reason := table[at].subject + " may run in " + list(tiers)
	narrow := func(keep func(Tier) bool, why func() string) {
		if drop := func(t Tier) bool { return !keep(t) }; slices.ContainsFunc(tiers, drop) {
			tiers = slices.DeleteFunc(slices.Clone(tiers), drop)
			reason += "; " + why()
		}
	}
	narrow(func(t Tier) bool { return t >= request.Floor }, func() string { return "the floor is " + request.Floor.String() })
	narrow(func(t Tier) bool { return request.Only == 0 || t == request.Only }, func() string { return request.Only.String() + " was asked for" })
	narrow(func(t Tier) bool { return slices.Contains(request.Forms, t) }, func() string { return "the tool has a form for " + list(request.Forms) })

	var decision Decision
	for _, tier := range tiers {
		if offered(tier) {
			decision.Tier = tier
			break
		}
		decision.Missing = append(decision.Missing, tier)
	}
	if len(decision.Missing) > 0 {
		reason += "; this host does not offer " + list(decision.Missing)
	}
	if decision.Tier != 0 && len(tiers) > len(decision.Missing)+1 {
		reason += "; " + decision.Tier.String() + " is the cheapest"
	}
	decision.Reason = reason
	return decision
}

func list(tiers []Tier) string {
	names := make([]string, len(tiers))
	for i, tier := range tiers {
		names[i] = tier.String()
	}
	switch last := len(names) - 1; last {
	case -1:
		return "no tier"
	case 0:
		return names[0]
	default:
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
}
