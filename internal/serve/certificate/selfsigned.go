package certificate

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"leather/internal/base/fsx"
)

const (
	certName = "tls.crt"
	keyName  = "tls.key"

	year        = 365 * 24 * time.Hour
	lifetime    = 10 * year
	renewBefore = year
	// clockSkew is how far behind a client's clock may be.
	clockSkew = 24 * time.Hour
)

// selfSigned is an authority in the state directory. A server cannot know all
// the names that lead to it, so it signs for the one that each client asks for.
// A renewal keeps the key, so copies of the old certificate work until they expire.
type selfSigned struct {
	dir string
	now func() time.Time

	mu   sync.Mutex
	key  *ecdsa.PrivateKey
	cert *x509.Certificate
}

func (s *selfSigned) Trust(string) (Trust, error) {
	cert, _, err := s.current()
	if err != nil {
		return Trust{}, err
	}
	return Trust{Authority: encode(cert.Raw)}, nil
}

func (s *selfSigned) ForHello(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	authority, signer, err := s.current()
	if err != nil {
		return nil, err
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "leather serve"}, NotBefore: s.now().Add(-clockSkew), NotAfter: s.now().Add(clockSkew),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	if hello.ServerName != "" {
		leaf.DNSNames = append(leaf.DNSNames, hello.ServerName)
	}
	if local, ok := hello.Conn.LocalAddr().(*net.TCPAddr); ok {
		leaf.IPAddresses = append(leaf.IPAddresses, local.IP)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), signer)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// current returns the authority, having made or renewed it if need be.
func (s *selfSigned) current() (cert *x509.Certificate, key *ecdsa.PrivateKey, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := filepath.Join(s.dir, certName)
	if s.key == nil {
		s.key, err = keepKey(filepath.Join(s.dir, keyName))
		if err != nil {
			return nil, nil, err
		}
		// One that cannot be used is made again from the key.
		if pair, err := tls.LoadX509KeyPair(path, filepath.Join(s.dir, keyName)); err == nil && pair.Leaf.IsCA {
			s.cert = pair.Leaf
		}
	}
	now := s.now()
	if s.cert != nil && now.After(s.cert.NotBefore) && now.Add(renewBefore).Before(s.cert.NotAfter) {
		return s.cert, s.key, nil
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "leather"}, NotBefore: now.Add(-clockSkew), NotAfter: now.Add(lifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, s.key.Public(), s.key)
	if err == nil {
		err = fsx.ReplaceFile(path, encode(der))
	}
	if err == nil {
		s.cert, err = x509.ParseCertificate(der)
	}
	return s.cert, s.key, err
}

// keepKey reads the key, which the first caller makes.
func keepKey(path string) (*ecdsa.PrivateKey, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		der, err := x509.MarshalECPrivateKey(key)
		if err == nil {
			err = fsx.CreateFile(path, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(data); block != nil {
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf(
		"%s is not a key that leather made; remove it to get a new one, or name your own with --tls-cert and --tls-key", path)
}
