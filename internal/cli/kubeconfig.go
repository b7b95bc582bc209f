package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"leather/internal/serve/certificate"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
)

func kubeconfigCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:   "kubeconfig",
		Short: "Print a config with which kubectl reads this server",
		Long: `Print a config with which kubectl reads the server that runs with --tls-addr.
It holds the API token, so keep it private.`,
		Example:     "(umask 077; leather kubeconfig > leather.kubeconfig)\nkubectl --kubeconfig leather.kubeconfig get agents",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "tls-addr"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			access, err := e.findAccess(cmd.Context())
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(e.stdout, kubeconfig, "https://"+access.Address,
				base64.StdEncoding.EncodeToString(access.Authority), access.Name, access.Token)
			return err
		},
	}
}

// kubeconfig takes its values by %q, whose escapes YAML shares.
const kubeconfig = `apiVersion: v1
kind: Config
current-context: leather
contexts:
- name: leather
  context: {cluster: leather, user: leather}
clusters:
- name: leather
  cluster:
    server: %q
    certificate-authority-data: %q
    tls-server-name: %q
users:
- name: leather
  user:
    token: %q
`

// findAccess asks the server, which may have had its settings as flags. With none, it goes by this command's.
func (e *env) findAccess(ctx context.Context) (access wire.Access, err error) {
	s := e.settings
	c, err := e.connect(ctx, existing, true)
	if err != nil {
		return access, err
	}
	if !c.Direct() {
		remote, err := url.Parse(s.Server)
		if err != nil {
			return access, err
		}
		if access, err = c.Access(ctx, remote.Hostname()); remote.Scheme == "https" {
			access.Address = remote.Host // a forwarded port may differ from the listener's
		}
		return access, err
	}
	if _, port, _ := net.SplitHostPort(s.TLSAddr); port == "" || port == "0" {
		return access, errors.New("no server is running; start one with leather serve --tls-addr 127.0.0.1:7750, or give its HOST:PORT with --tls-addr")
	}
	if err := os.MkdirAll(s.StateDir, 0o700); err != nil {
		return access, err
	}
	certs, err := certificate.Open(s.StateDir, s.TLSCert, s.TLSKey)
	if err != nil {
		return access, err
	}
	return accessTo(s.TLSAddr, "", certs, e.apiToken(ctx))
}

// accessTo describes the TLS listener at addr to a caller who knows its machine as known, which may be "".
func accessTo(addr, known string, certs certificate.Source, token func() (string, error)) (access wire.Access, err error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return access, err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = cmp.Or(known, "127.0.0.1")
	}
	access.Address = net.JoinHostPort(host, port)
	if access.Trust, err = certs.Trust(cmp.Or(known, host)); err == nil {
		access.Token, err = token()
	}
	return access, err
}

// offerAccess lets leather kubeconfig ask about the TLS listener.
func (l *listeners) offerAccess(handler *server.Server, token func() (string, error)) {
	handler.OfferAccess(func(host string) (wire.Access, error) {
		if l.tls == nil {
			return wire.Access{}, server.Refuse(http.StatusConflict, "the server has no TLS listener; restart it with --tls-addr 127.0.0.1:7750")
		}
		return accessTo(l.tls.Addr().String(), host, l.certs, token)
	})
}
