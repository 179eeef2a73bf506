package broker

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

const maxCachedLeaves = 1024

// authority is the CA that sandboxes trust. Its key lives in this process's memory and nowhere else.
type authority struct {
	cert         *x509.Certificate
	pem          []byte
	key, leafKey *ecdsa.PrivateKey

	mu     sync.Mutex
	leaves map[string]*tls.Config
}

func newAuthority() (*authority, error) {
	a := &authority{leaves: map[string]*tls.Config{}}
	var err error
	if a.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	if a.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Cordon broker"},
		NotBefore: time.Now().AddDate(0, 0, -7), NotAfter: time.Now().AddDate(10, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &a.key.PublicKey, a.key)
	if err != nil {
		return nil, err
	}
	a.pem = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	a.cert, err = x509.ParseCertificate(der)
	return a, err
}

// serverConfig returns the TLS settings with which the broker stands in for host.
func (a *authority) serverConfig(host string) (*tls.Config, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if config := a.leaves[host]; config != nil {
		return config, nil
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Cordon broker"}},
		NotBefore: a.cert.NotBefore, NotAfter: a.cert.NotAfter, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		// Behind a proxy, npm drops an address and checks the name "localhost" in its place. Only the
		// sandbox trusts this certificate, and the broker checks the real host's.
		template.IPAddresses, template.DNSNames = []net.IP{ip}, []string{"localhost"}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, &a.leafKey.PublicKey, a.key)
	if err != nil {
		return nil, err
	}
	if len(a.leaves) >= maxCachedLeaves {
		clear(a.leaves)
	}
	a.leaves[host] = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: a.leafKey}},
		NextProtos:   []string{"http/1.1"},
		// This leg never leaves the machine, so it takes the cheapest handshake.
		CurvePreferences:       []tls.CurveID{tls.X25519, tls.CurveP256},
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}
	return a.leaves[host], nil
}
