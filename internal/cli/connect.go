package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"time"

	"leather/internal/base/secret"
	"leather/internal/cli/output"
	"leather/internal/legacy"
	"leather/internal/serve/certificate"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
)

// access is what a command needs of the store.
type access int

const (
	// existing never creates a store: a missing one reads as empty.
	existing access = iota
	creating
)

// startupGrace lets a command that needs a server follow "leather serve &" at once.
const startupGrace = 500 * time.Millisecond

// connector makes clients of --server or of the state directory.
type connector struct {
	streams  *output.Streams
	settings *config.Settings
	secrets  *secret.Resolver
	closers  *closerList
	// timeout is a --timeout that limits the wait for a starting server, or 0.
	timeout time.Duration
}

// connect returns a client, which is closed when the command ends. With wantServer, it gives a server time to start.
func (n connector) connect(ctx context.Context, need access, wantServer bool) (c *client.Client, err error) {
	if n.settings.Server != "" {
		c, err = n.remote(ctx)
	} else {
		c, err = n.local(ctx, need, wantServer)
	}
	if err != nil {
		return nil, err
	}
	n.closers.add(c)
	return c, nil
}

func (n connector) remote(ctx context.Context) (*client.Client, error) {
	s := n.settings
	var token string
	if !s.Token.IsZero() {
		var err error
		token, err = n.secrets.Resolve(ctx, s.Token, s.WorkDir)
		if err != nil {
			return nil, fmt.Errorf("read the token: %w", err)
		}
	}
	transport, err := serverTransport(s)
	if err != nil {
		return nil, err
	}
	return client.Remote(s.Server, token, transport), nil
}

func (n connector) local(ctx context.Context, need access, wantServer bool) (*client.Client, error) {
	s := n.settings
	if err := importClassicState(ctx, n.streams, s, need, false); err != nil {
		return nil, err
	}
	opts := client.Options{StateDir: s.StateDir, Store: s.Store, Handler: server.InProcess(n.secrets), Create: need == creating}
	if wantServer {
		opts.Patience, opts.Timeout = startupGrace, n.timeout
	}
	return client.Local(ctx, opts)
}

// serverTransport returns the way to --server, which over https is verified by --server-ca.
func serverTransport(s *config.Settings) (http.RoundTripper, error) {
	if !strings.HasPrefix(strings.ToLower(s.Server), "https:") {
		return http.DefaultTransport, nil
	}
	roots, err := certificate.Roots(s.StateDir, s.ServerCA)
	if err != nil {
		return nil, fmt.Errorf("read the certificate to trust: %w", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

// importClassicState imports the state of classic leather for a command that comes before any server.
func importClassicState(ctx context.Context, streams *output.Streams, settings *config.Settings, need access, again bool) error {
	if need == creating {
		if err := legacy.CreateDirs(settings); err != nil {
			streams.Warn(err.Error())
		}
	}
	warnings, err := legacy.Import(ctx, settings, again)
	streams.Warn(warnings...)
	return err
}
