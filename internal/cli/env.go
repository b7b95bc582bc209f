package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"leather/internal/base/secret"
	"leather/internal/serve/certificate"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
)

// env is what a command works with. settings and secrets are set before its RunE.
type env struct {
	stdin io.Reader
	// stdout and stderr are the process's own, for logs and for bytes that must pass unchanged.
	stdout, stderr io.Writer
	// out and errOut spell out control characters. Text from users and models goes through them.
	out, errOut io.Writer

	settings *config.Settings
	secrets  *secret.Resolver

	// timeout is a --timeout that limits the wait for a starting server, or 0.
	timeout time.Duration
	// started is set once flags and arguments have been accepted.
	started bool
	closers []io.Closer
}

// The annotations of a command.
const (
	// noSettings marks a command that works even if config.yaml is broken.
	noSettings = "no-settings"
	// ownWarnings marks a command that shows the settings' warnings itself.
	ownWarnings = "own-warnings"
	// helpSettings names the settings that its help shows, separated by spaces.
	helpSettings = "help-settings"
)

func (e *env) start(cmd *cobra.Command, _ []string) error {
	if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
		return err
	}
	e.started = true
	if timeout, err := cmd.Flags().GetDuration("timeout"); err == nil && timeout.String() != cmd.Flag("timeout").DefValue {
		e.timeout = max(timeout, startupGrace)
	}
	if cmd.Annotations[noSettings] != "" || cmd.Name() == cobra.ShellCompRequestCmd {
		return nil
	}
	if err := e.loadSettings(cmd); err != nil {
		return err
	}
	if cmd.Annotations[ownWarnings] == "" {
		e.warn(e.settings.Warnings...)
	}
	return nil
}

// startAnywhere is start for a command that works without a home directory, as under cron or in a container.
func (e *env) startAnywhere(cmd *cobra.Command, args []string) error {
	err := e.start(cmd, args)
	if !errors.Is(err, config.ErrNoHome) {
		return err
	}
	// Nothing can be made under the null device, so a temporary store stands in.
	return cmp.Or(cmd.Flags().Set("state-dir", os.DevNull), e.start(cmd, args))
}

// interruptible ends at the first SIGINT or SIGTERM. A second one ends the process.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func (e *env) loadSettings(cmd *cobra.Command) (err error) {
	if e.settings, err = config.Load(cmd.Flags()); err == nil {
		e.secrets = &secret.Resolver{At: load.Literal, Setting: e.settings.Value}
		for _, password := range e.settings.Location().Passwords() {
			e.secrets.Remember(password)
		}
	}
	return err
}

// access is what a command needs of the store.
type access int

const (
	// existing never creates a store: a missing one reads as empty.
	existing access = iota
	creating
)

// startupGrace lets a command that needs a server follow "leather serve &" at once.
const startupGrace = 500 * time.Millisecond

// connect returns a client of --server or of the state directory. It is closed when the command ends.
func (e *env) connect(ctx context.Context, need access, wantServer bool) (c *client.Client, err error) {
	if s := e.settings; s.Server != "" {
		var token string
		if !s.Token.IsZero() {
			if token, err = e.secrets.Resolve(ctx, s.Token, s.WorkDir); err != nil {
				return nil, fmt.Errorf("read the token: %w", err)
			}
		}
		transport, err := e.serverTransport()
		if err != nil {
			return nil, err
		}
		c = client.Remote(s.Server, token, transport)
	} else {
		if err := e.adoptClassic(ctx, need, false); err != nil {
			return nil, err
		}
		opts := client.Options{StateDir: s.StateDir, Store: s.Store, Handler: server.InProcess(e.secrets), Create: need == creating}
		if wantServer {
			opts.Patience, opts.Timeout = startupGrace, e.timeout
		}
		if c, err = client.Local(ctx, opts); err != nil {
			return nil, err
		}
	}
	e.closers = append(e.closers, c)
	return c, nil
}

// serverTransport returns the way to --server, which over https is verified by --server-ca.
func (e *env) serverTransport() (http.RoundTripper, error) {
	s := e.settings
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

// apiToken returns a function that reads this machine's API token.
func (e *env) apiToken(ctx context.Context) func() (string, error) {
	return func() (string, error) { return server.Token(ctx, e.settings.StateDir, e.settings.APIToken, e.secrets) }
}

// withClient makes the RunE of a command that works on what is already stored.
func (e *env) withClient(run func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		watch, _ := cmd.Flags().GetBool("watch")
		c, err := e.connect(cmd.Context(), existing, watch || cmd.Name() == "wait")
		if err != nil {
			return err
		}
		err = run(cmd.Context(), c, args)
		if client.IsNotFound(err) {
			return fmt.Errorf("%w (looked in %s)", err, c.Where())
		}
		return err
	}
}

func (e *env) close() (err error) {
	for _, c := range e.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

func (e *env) noServer() error {
	return fmt.Errorf("no server is running on %s; start one with leather serve", e.settings.Location())
}

func (e *env) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(e.errOut, "warning:", warning)
	}
}

// exitError ends the command with a code. With no err, nothing is printed.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// usagef reports a mistake in how the command was called.
func usagef(format string, args ...any) error { return &exitError{2, fmt.Errorf(format, args...)} }
