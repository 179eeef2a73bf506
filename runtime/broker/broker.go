// Package broker is a sandbox's only way to the network.
//
// A [Broker] opens one [Session] for each call. The session passes on the requests that the call's
// grants allow, adds credentials to them on the host, and scrubs those from what comes back.
package broker

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/cordon/cordon/runtime"
)

// Settings is the [network] table of the configuration.
type Settings struct {
	// Secrets are the credentials that grants may name.
	Secrets    map[string]Secret `toml:"secrets" json:"secrets,omitempty"`
	Registries Registries        `toml:"registries" json:"registries,omitzero"`
	// CAFiles hold PEM certificates to trust upstream, beside the system's.
	CAFiles []string `toml:"ca_files" json:"ca_files,omitempty"`
	// Proxy is the URL of an HTTP or HTTPS proxy, or "environment" for HTTPS_PROXY and its kin.
	// NoProxy lists the hosts, domains and ranges that are reached without it.
	Proxy   string   `toml:"proxy" json:"-"`
	NoProxy []string `toml:"no_proxy" json:"no_proxy,omitempty"`
	// ProxyResolves hands host names to the proxy, which must then refuse private addresses itself.
	ProxyResolves bool `toml:"proxy_resolves" json:"proxy_resolves,omitempty"`
}

// Options configures a [Broker]. The zero value works.
type Options struct {
	Settings
	// Observers hear of each request when it is over.
	Observers []Observer
	// Admit, when set, hears of a granted request before it leaves. An error refuses the request.
	Admit func(Event) error
	// Resolve and Dial replace the system's resolver and dialer.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// Observer sees every brokered request, refused ones too. It is called from many goroutines.
type Observer interface {
	Request(Event)
}

// Event is a finished request. It holds no query, header, body or secret.
type Event struct {
	CallID, Tool string
	Caller       runtime.Caller
	Origin       runtime.Origin
	// Method, Host and Path come from the sandbox, and are cut to a bounded length. Host has a scheme.
	Method, Host, Path string
	// Grant labels the grant that allowed the request, and Secret names the credential added to it.
	Grant, Secret string
	// Question is the id of the one that was asked about it, or whose yes covered it.
	Question string
	Outcome  Outcome
	// Reason explains a refusal or a failure.
	Reason string
	// Status is the upstream's status code, or 0.
	Status int
	// Sent and Received count the bytes of the bodies.
	Sent, Received int64
	Start          time.Time
	Duration       time.Duration
}

// Outcome is how a request ended.
type Outcome string

// The outcomes of a request. One that the upstream answered is Allowed, whatever the status.
const (
	Allowed Outcome = "allowed"
	Refused Outcome = "refused"
	Failed  Outcome = "failed"
)

// Broker holds what sessions share: the secrets, the CA and the upstream connections.
type Broker struct {
	options     Options
	credentials map[string]*credential
	proxyFor    func(*url.URL) (*url.URL, error)
	authority   func() (*authority, error)
	roots       func() (*x509.CertPool, error)

	mu         sync.Mutex
	transports map[string]*http.Transport
}

// Validate checks the settings without reading a file or a secret.
func (s Settings) Validate() error {
	for name, secret := range s.Secrets {
		if err := secret.Validate(); err != nil {
			return fmt.Errorf("network.secrets.%s: %w", name, err)
		}
	}
	for _, preset := range []string{"pypi", "npm"} {
		if _, err := s.Registries.expand(preset); err != nil {
			return err
		}
	}
	if _, err := parseAddresses(s.Registries.Addresses); err != nil {
		return fmt.Errorf("network.registries.addresses: %w", err)
	}
	_, err := s.proxyFunc()
	return err
}

// New returns a Broker. It reads no file and makes no key until a session needs one.
func New(options Options) (*Broker, error) {
	if err := options.Validate(); err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%w", err)
	}
	if options.Resolve == nil {
		options.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if options.Dial == nil {
		options.Dial = new(net.Dialer).DialContext
	}
	b := &Broker{
		options: options, credentials: map[string]*credential{}, transports: map[string]*http.Transport{},
		authority: sync.OnceValues(newAuthority), roots: sync.OnceValues(options.loadRoots),
	}
	b.proxyFor, _ = options.proxyFunc() // Validate has checked it.
	for name, secret := range options.Secrets {
		b.credentials[name] = &credential{Secret: secret, name: name}
	}
	return b, nil
}

// SecretFiles returns the files that hold secrets, by their settings.
func (s Settings) SecretFiles() map[string]string {
	files := map[string]string{}
	for name, secret := range s.Secrets {
		files["network.secrets."+name+".file"] = secret.File
	}
	return files
}

// Settings returns what the Broker was made with.
func (b *Broker) Settings() Settings { return b.options.Settings }

// Close drops the idle upstream connections.
func (b *Broker) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, transport := range b.transports {
		transport.CloseIdleConnections()
	}
	return nil
}

// rules compiles a tool's grants, with a fresh budget for each.
func (b *Broker) rules(grants []Grant) ([]rule, error) {
	var all []rule
	for _, grant := range grants {
		rules, err := grant.rules(b.options.Registries)
		if err != nil {
			return nil, err
		}
		if grant.Secret != "" && b.credentials[grant.Secret] == nil {
			return nil, fmt.Errorf("the grant %q names the secret %q: define [network.secrets.%s] in the configuration",
				grant.label(), grant.Secret, grant.Secret)
		}
		all = append(all, rules...)
	}
	return all, nil
}
