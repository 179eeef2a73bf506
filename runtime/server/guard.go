package server

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
)

// guard checks the Host, the Origin and the token, for every method.
func (l *Listener) guard(next http.Handler) http.Handler {
	authenticated := auth.RequireBearerToken(func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		if principal := l.tokens.principal(token); principal != "" {
			return &auth.TokenInfo{UserID: principal, Extra: map[string]any{}}, nil
		}
		return nil, auth.ErrInvalidToken
	}, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Del("WWW-Authenticate")
		next.ServeHTTP(w, r)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
		listed := func(list []string, values ...string) bool {
			return slices.ContainsFunc(list, func(item string) bool {
				return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(item, value) })
			})
		}
		ownOrigin := loopback(name) && origin == "http://"+r.Host
		switch {
		case len(l.options.AllowedHosts) > 0 && !loopback(name) && !listed(l.options.AllowedHosts, name, r.Host):
			http.Error(w, "denied: this Host is not in server.allowed_hosts", http.StatusForbidden)
		case origin != "" && !ownOrigin && !listed(l.options.AllowedOrigins, origin):
			http.Error(w, "denied: this Origin is not in server.allowed_origins", http.StatusForbidden)
		case origin != "" && !ownOrigin && allowCrossOrigin(w, r):
		default:
			// The SDK's 401 has no challenge unless it has OAuth's details to add.
			w.Header().Set("WWW-Authenticate", `Bearer realm="cordon"`)
			authenticated.ServeHTTP(w, r)
		}
	})
}

// allowCrossOrigin lets a page on an allowed origin read the answer. It reports whether the request
// was a browser's preflight, which it has then answered.
func allowCrossOrigin(w http.ResponseWriter, r *http.Request) bool {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate")
	header.Set("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return true
}

func loopback(name string) bool {
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}
