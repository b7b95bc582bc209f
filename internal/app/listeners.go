package app

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"leather/internal/serve/certificate"
	"leather/internal/serve/server"
	"leather/internal/serve/ui"
	"leather/internal/serve/wire"
	"leather/internal/spec/config"
)

// listeners are where a server answers. api, tls and webhooks are nil unless asked for.
type listeners struct {
	socket, api, tls, webhooks net.Listener
	// intake is where tools post when api is off loopback, and would ask them for a token.
	intake net.Listener
	certs  certificate.Source
	token  func() (string, error)
	log    *slog.Logger
	http   *HTTPServers
}

// listen binds what the settings ask for, and serves nothing yet.
func listen(s *config.Settings, workflow bool, token func() (string, error), log *slog.Logger) (*listeners, error) {
	l := &listeners{token: token, log: log, http: newHTTPServers(log)}
	if err := l.openAPI(s, workflow); err != nil {
		return nil, err
	}
	if err := l.openOthers(s); err != nil {
		_ = l.close() // none has been served
		return nil, err
	}
	return l, nil
}

// openAPI listens for a workflow whatever the api setting says. Its tools are told the address, so any port will do.
func (l *listeners) openAPI(s *config.Settings, workflow bool) (err error) {
	if !s.API && !workflow {
		return nil
	}
	l.api, err = ListenTCP("--api-addr", s.APIAddr)
	if workflow && errors.Is(err, syscall.EADDRINUSE) {
		l.log.Warn("api_addr is in use, so another port is taken", "busy", s.APIAddr)
		l.api, err = ListenLoopback()
	}
	return err
}

func (l *listeners) openOthers(s *config.Settings) (err error) {
	if l.api != nil && !l.api.Addr().(*net.TCPAddr).IP.IsLoopback() {
		l.intake, err = ListenLoopback()
		if err != nil {
			return err
		}
	}
	if s.WebhookAddr != "" {
		l.webhooks, err = ListenTCP("--webhook-addr", s.WebhookAddr)
		if err != nil {
			return err
		}
	}
	if s.TLSAddr != "" {
		if err := l.openTLS(s); err != nil {
			return err
		}
	}
	l.socket, err = wire.ListenSocket(s.Location())
	if err != nil {
		return err
	}
	if l.api != nil || l.tls != nil {
		_, err = l.token() // one that cannot be read stops the start, and not each request
	}
	return err
}

func (l *listeners) openTLS(s *config.Settings) (err error) {
	l.certs, err = certificate.Open(s.StateDir, s.TLSCert, s.TLSKey)
	if err != nil {
		return err
	}
	listener, err := ListenTCP("--tls-addr", s.TLSAddr)
	if err != nil {
		return err
	}
	l.tls = tls.NewListener(listener, &tls.Config{GetCertificate: l.certs.ForHello})
	return nil
}

// intakeURL returns where tools on this machine can post without a token, or "".
func (l *listeners) intakeURL() string {
	if l.api == nil {
		return ""
	}
	return fmt.Sprintf("http://%s/intake", cmp.Or(l.intake, l.api).Addr())
}

func (l *listeners) serve(handler *server.Server) {
	handler.OfferAccess(l.tlsAccess)
	handler.OfferLink(l.pageLink)
	l.http.serve(l.socket, handler)
	if l.api != nil {
		l.http.serve(l.api, handler.TCP(l.token, l.api.Addr()))
		l.log.Info("api listening", "addr", l.api.Addr().String())
	}
	if l.tls != nil {
		l.http.serve(l.tls, handler.TCP(l.token, l.tls.Addr()))
		l.log.Info("tls listening", "addr", l.tls.Addr().String())
	}
	if l.intake != nil {
		only := http.NewServeMux()
		only.Handle("/intake", handler.TCP(l.token, l.intake.Addr()))
		l.http.serve(l.intake, only)
	}
	if l.webhooks != nil {
		l.http.serve(l.webhooks, handler.WebhooksOnly())
		l.log.Info("webhooks listening", "addr", l.webhooks.Addr().String())
	}
}

// close says why a listener has stopped by itself, if one has.
func (l *listeners) close() error {
	err := l.http.Close()
	for _, listener := range []net.Listener{l.socket, l.api, l.tls, l.intake, l.webhooks} {
		if listener != nil {
			_ = listener.Close() // already closed if it was served
		}
	}
	return err
}

// tlsAccess answers leather kubeconfig. It needs this listener, because kubectl sends no token without TLS.
func (l *listeners) tlsAccess(host string) (wire.Access, error) {
	if l.tls == nil {
		const message = "the server has no TLS listener; restart it with --tls-addr 127.0.0.1:7750"
		return wire.Access{}, server.Refuse(http.StatusConflict, message)
	}
	return TLSAccess(l.tls.Addr().String(), host, l.certs, l.token)
}

// pageLink answers leather ui. Without an API listener the link is "".
func (l *listeners) pageLink() (string, error) {
	if l.api == nil {
		return "", nil
	}
	token, err := l.token()
	return PageLink(l.api.Addr(), token), err
}

// TLSAccess describes the TLS listener at addr to a caller who knows its machine as known, which may be "".
func TLSAccess(addr, known string, certs certificate.Source, token func() (string, error)) (access wire.Access, err error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return access, err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = cmp.Or(known, "127.0.0.1")
	}
	access.Address = net.JoinHostPort(host, port)
	access.Trust, err = certs.Trust(cmp.Or(known, host))
	if err != nil {
		return access, err
	}
	access.Token, err = token()
	return access, err
}

// PageLink returns the link to DevTools on a TCP listener. It leaves out a token of "".
func PageLink(listener net.Addr, token string) string {
	addr := *listener.(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	link := "http://" + addr.String() + ui.Path
	if token != "" {
		link += "#token=" + strings.ReplaceAll(url.QueryEscape(token), "+", "%20")
	}
	return link
}

func addrOf(listener net.Listener) net.Addr {
	if listener == nil {
		return nil
	}
	return listener.Addr()
}
