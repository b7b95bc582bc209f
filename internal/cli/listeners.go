package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"leather/internal/serve/certificate"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/internal/spec/config"
)

// requestGrace is how long requests in flight get to end at a shutdown.
const requestGrace = 5 * time.Second

// listeners are where a server answers. api, tls and webhooks are nil unless asked for.
type listeners struct {
	socket, api, tls, webhooks net.Listener
	certs                      certificate.Source
	// intake is where tools post when api is off loopback, and would ask them for a token.
	intake  net.Listener
	servers []*http.Server
	serving sync.WaitGroup
	// failed is closed, with fault set, if one of them stops by itself.
	failed   chan struct{}
	failOnce sync.Once
	fault    error
}

// anyLoopbackPort leaves the choice of port to the system.
const anyLoopbackPort = "127.0.0.1:0"

// openForWorkflow listens whatever the api setting says. Tools are told the address, so a busy port need not stop it.
func (l *listeners) openForWorkflow(s *config.Settings, log *slog.Logger) (err error) {
	if l.api, err = listenTCP("--api-addr", s.APIAddr); errors.Is(err, syscall.EADDRINUSE) {
		log.Warn("api_addr is in use, so another port is taken", "busy", s.APIAddr)
		l.api, err = net.Listen("tcp", anyLoopbackPort)
	}
	if err != nil {
		return err
	}
	return l.open(s)
}

func (l *listeners) open(s *config.Settings) (err error) {
	l.failed = make(chan struct{})
	if s.API && l.api == nil {
		l.api, err = listenTCP("--api-addr", s.APIAddr)
	}
	if l.api != nil && !l.api.Addr().(*net.TCPAddr).IP.IsLoopback() {
		l.intake, err = net.Listen("tcp", anyLoopbackPort)
	}
	if err == nil && s.WebhookAddr != "" {
		l.webhooks, err = listenTCP("--webhook-addr", s.WebhookAddr)
	}
	if err == nil && s.TLSAddr != "" {
		err = l.openTLS(s)
	}
	if err == nil {
		l.socket, err = wire.ListenSocket(s.Location())
	}
	if err != nil {
		l.close()
	}
	return err
}

func (l *listeners) openTLS(s *config.Settings) (err error) {
	if l.certs, err = certificate.Open(s.StateDir, s.TLSCert, s.TLSKey); err != nil {
		return err
	}
	listener, err := listenTCP("--tls-addr", s.TLSAddr)
	if err == nil {
		l.tls = tls.NewListener(listener, &tls.Config{GetCertificate: l.certs.ForHello})
	}
	return err
}

// intakeURL returns where tools on this machine can post without a token, or "".
func (l *listeners) intakeURL() string {
	if l.api == nil {
		return ""
	}
	return fmt.Sprintf("http://%s/intake", cmp.Or(l.intake, l.api).Addr())
}

func listenTCP(flag, addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another %s", err, flag)
	}
	return listener, nil
}

func (l *listeners) serve(handler *server.Server, token func() (string, error), log *slog.Logger) {
	l.offerAccess(handler, token)
	l.offerLink(handler, token)
	l.serveOn(l.socket, handler, log)
	if l.api != nil {
		l.serveOn(l.api, handler.TCP(token, l.api.Addr()), log)
		log.Info("api listening", "addr", l.api.Addr().String())
	}
	if l.tls != nil {
		l.serveOn(l.tls, handler.TCP(token, l.tls.Addr()), log)
		log.Info("tls listening", "addr", l.tls.Addr().String())
	}
	if l.intake != nil {
		only := http.NewServeMux()
		only.Handle("/intake", handler.TCP(token, l.intake.Addr()))
		l.serveOn(l.intake, only, log)
	}
	if l.webhooks != nil {
		l.serveOn(l.webhooks, handler.WebhooksOnly(), log)
		log.Info("webhooks listening", "addr", l.webhooks.Addr().String())
	}
}

func (l *listeners) serveOn(listener net.Listener, handler http.Handler, log *slog.Logger) {
	s := server.NewHTTP(handler, log)
	l.servers = append(l.servers, s)
	l.serving.Go(func() {
		if err := s.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			l.failOnce.Do(func() {
				l.fault = fmt.Errorf("listen on %s: %w", listener.Addr(), err)
				close(l.failed)
			})
		}
	})
}

// serveAlone serves one handler on one listener. Close what it returns.
func serveAlone(listener net.Listener, handler http.Handler, log *slog.Logger) *listeners {
	l := &listeners{api: listener, failed: make(chan struct{})}
	l.serveOn(listener, handler, log)
	return l
}

// await returns when ctx ends or a listener fails.
func (l *listeners) await(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-l.failed:
	}
}

func (l *listeners) close() {
	ctx, cancel := context.WithTimeout(context.Background(), requestGrace)
	defer cancel()
	for _, s := range l.servers {
		if s.Shutdown(ctx) != nil {
			_ = s.Close() // drops the clients that are left
		}
	}
	l.serving.Wait()
	for _, listener := range []net.Listener{l.socket, l.api, l.tls, l.intake, l.webhooks} {
		if listener != nil {
			_ = listener.Close() // already closed if it was served
		}
	}
}

// err says why a listener stopped by itself. Call it after close.
func (l *listeners) err() error { return l.fault }
