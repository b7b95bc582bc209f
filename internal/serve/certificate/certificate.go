// Package certificate gives the TLS listener its certificate, and its clients what to trust.
package certificate

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// Source is where a listener's certificate comes from.
type Source interface {
	// ForHello is a [tls.Config.GetCertificate].
	ForHello(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// Trust says how a client that dials host verifies the server.
	Trust(host string) (Trust, error)
}

// Trust is what a client needs to verify a server.
type Trust struct {
	// Authority is PEM, or empty if the system's authorities will do.
	Authority []byte `json:"authority,omitempty"`
	// Name is the name to verify, if the certificate lacks the host that is dialled.
	Name string `json:"name,omitempty"`
}

// Open returns the given pair of files or, if there is none, the state directory's own certificate.
func Open(stateDir, certFile, keyFile string) (Source, error) {
	if certFile == "" {
		own := &selfSigned{dir: stateDir, now: time.Now}
		_, _, err := own.current()
		return own, err
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("read the certificate %s and its key %s: %w", certFile, keyFile, err)
	}
	g := &given{certFile: certFile, keyFile: keyFile}
	g.lastGood.Store(&pair)
	return g, nil
}

// given is a pair of files that something else renews.
type given struct {
	certFile, keyFile string
	lastGood          atomic.Pointer[tls.Certificate]
}

// current keeps the last good pair while the files do not match, as in the middle of a renewal.
func (g *given) current() *tls.Certificate {
	if pair, err := tls.LoadX509KeyPair(g.certFile, g.keyFile); err == nil {
		g.lastGood.Store(&pair)
	}
	return g.lastGood.Load()
}

func (g *given) ForHello(*tls.ClientHelloInfo) (*tls.Certificate, error) { return g.current(), nil }

func (g *given) Trust(host string) (trust Trust, err error) {
	pair, between := g.current(), x509.NewCertPool()
	for _, der := range pair.Certificate {
		trust.Authority = append(trust.Authority, encode(der)...)
	}
	between.AppendCertsFromPEM(trust.Authority)
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{Intermediates: between}); err == nil {
		trust.Authority = nil
	}
	switch leaf := pair.Leaf; {
	case leaf.VerifyHostname(host) == nil:
	case len(leaf.DNSNames) > 0:
		trust.Name = leaf.DNSNames[0]
	case len(leaf.IPAddresses) > 0:
		trust.Name = leaf.IPAddresses[0].String()
	default:
		return trust, fmt.Errorf("%s has no subject alternative name, so no client accepts it", g.certFile)
	}
	return trust, nil
}

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// Roots returns the authorities that a client trusts: those in file or, if that
// is "", the system's and the state directory's own.
func Roots(stateDir, file string) (*x509.CertPool, error) {
	if file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(data) {
			return nil, fmt.Errorf("%s holds no PEM certificate", file)
		}
		return roots, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	own, err := os.ReadFile(filepath.Join(stateDir, certName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	roots.AppendCertsFromPEM(own)
	return roots, nil
}
