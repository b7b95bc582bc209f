// Package mailx holds what reading mail and sending it have in common: reaching a server over TLS.
package mailx

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/base/fsx"
	"leather/internal/base/secret"
)

const (
	dialTimeout = 30 * time.Second
	maxCAMiB    = 4
)

// Protocol is what is usual for IMAP or for SMTP.
type Protocol struct {
	// security is that of most ports, and other that of otherPorts.
	security, other string
	otherPorts      []string
	// ports has the port for each kind of security.
	ports map[string]string
}

// The protocols.
var (
	IMAP = Protocol{
		security: api.TLSImplicit, other: api.TLSStart, otherPorts: []string{"143", "1143"},
		ports: map[string]string{api.TLSImplicit: "993", api.TLSStart: "143"},
	}
	SMTP = Protocol{
		security: api.TLSStart, other: api.TLSImplicit, otherPorts: []string{"465", "2465"},
		ports: map[string]string{api.TLSImplicit: "465", api.TLSStart: "587", api.TLSNone: "25"},
	}
)

// Server is an [api.MailServer] with its defaults filled in, and its secrets and certificates read.
type Server struct {
	Host, Port         string
	Username, Password string
	// Security is one of [api.TLSImplicit], [api.TLSStart] and [api.TLSNone].
	Security string
	TLS      *tls.Config
}

// Resolve reads what a spec refers to. It contacts nothing.
func (p Protocol) Resolve(ctx context.Context, spec api.MailServer, secrets *secret.Resolver, baseDir string) (*Server, error) {
	address, err := secrets.Required(ctx, spec.Address, baseDir)
	if err != nil {
		return nil, fmt.Errorf("address: %w", err)
	}
	s := p.locate(address, spec.TLS)
	s.Username, err = secrets.Required(ctx, spec.Username, baseDir)
	if err != nil {
		return nil, fmt.Errorf("username: %w", err)
	}
	s.Password, err = secrets.Value(ctx, api.Value{Secret: spec.Password}, baseDir)
	if err != nil {
		return nil, fmt.Errorf("password: %w", err)
	}
	s.TLS = &tls.Config{ServerName: s.Host}
	if spec.CAFile != "" {
		s.TLS.RootCAs, err = readCertificates(secret.Path(baseDir, spec.CAFile))
	}
	if err != nil {
		return nil, fmt.Errorf("caFile: %w", err)
	}
	return s, nil
}

// locate takes the security from the port, or the port from the security.
func (p Protocol) locate(address, security string) *Server {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	if security == "" && slices.Contains(p.otherPorts, port) {
		security = p.other
	}
	security = cmp.Or(security, p.security)
	return &Server{Host: host, Port: cmp.Or(port, p.ports[security]), Security: security}
}

func readCertificates(path string) (*x509.CertPool, error) {
	pem, err := fsx.ReadFile(path, maxCAMiB)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return pool, nil
}

// Address returns HOST:PORT.
func (s *Server) Address() string { return net.JoinHostPort(s.Host, s.Port) }

// Dial connects. STARTTLS is left to the caller, as it is part of the protocol.
func (s *Server) Dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	if s.Security != api.TLSImplicit {
		return dialer.DialContext(ctx, "tcp", s.Address())
	}
	secure := tls.Dialer{NetDialer: dialer, Config: s.TLS}
	return secure.DialContext(ctx, "tcp", s.Address())
}

// Explain adds to a failure to connect what can be done about it.
func (s *Server) Explain(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("the certificate of %s is not trusted; if it is your own, name it or its authority in caFile", s.Address())
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok && s.Security == api.TLSImplicit {
		return fmt.Errorf("%s does not begin with TLS; if it expects STARTTLS, set tls: starttls", s.Address())
	}
	return fmt.Errorf("connect to %s: %w", s.Address(), err)
}
