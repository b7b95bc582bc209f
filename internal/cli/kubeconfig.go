package cli

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"leather/internal/app"
	"leather/internal/base/secret"
	"leather/internal/serve/certificate"
	"leather/internal/serve/wire"
	"leather/internal/spec/config"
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
			access, err := findAccess(cmd.Context(), e.settings, e.secrets, e.connector())
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(e.streams.RawOut, kubeconfig, "https://"+access.Address,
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
func findAccess(
	ctx context.Context, s *config.Settings, secrets *secret.Resolver, conn connector,
) (access wire.Access, err error) {
	c, err := conn.connect(ctx, existing, true)
	if err != nil {
		return access, err
	}
	if !c.Direct() {
		remote, err := url.Parse(s.Server)
		if err != nil {
			return access, err
		}
		access, err = c.Access(ctx, remote.Hostname())
		if remote.Scheme == "https" {
			access.Address = remote.Host // a forwarded port may differ from the listener's
		}
		return access, err
	}
	if _, port, _ := net.SplitHostPort(s.TLSAddr); port == "" || port == "0" {
		return access, errors.New("no server is running; start one with leather serve --tls-addr 127.0.0.1:7750, " +
			"or give its HOST:PORT with --tls-addr")
	}
	if err := os.MkdirAll(s.StateDir, 0o700); err != nil {
		return access, err
	}
	certs, err := certificate.Open(s.StateDir, s.TLSCert, s.TLSKey)
	if err != nil {
		return access, err
	}
	return app.TLSAccess(s.TLSAddr, "", certs, app.APIToken(ctx, s, secrets))
}
