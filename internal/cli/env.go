package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"leather/internal/base/secret"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
)

// env is what the root command sets up for all others: settings and secrets are set before their RunE.
// Only the functions that build commands see it. They hand on the parts that the command's work needs.
type env struct {
	streams  *output.Streams
	settings *config.Settings
	secrets  *secret.Resolver
	closers  closerList
	// values are those of --values and --set.
	values givenValues
	// gitLogin is set by --git-login.
	gitLogin bool
	// timeout is a --timeout that limits the wait for a starting server, or 0.
	timeout time.Duration
	// started is set once flags and arguments have been accepted.
	started bool
}

func (e *env) connector() connector {
	return connector{streams: e.streams, settings: e.settings, secrets: e.secrets, closers: &e.closers, timeout: e.timeout}
}

func (e *env) files() fileReader {
	return fileReader{streams: e.streams, settings: e.settings, values: e.values, gitLogin: e.gitLogin, closers: &e.closers}
}

func (e *env) stores() storeOpener {
	return storeOpener{streams: e.streams, settings: e.settings, closers: &e.closers}
}

func (e *env) runtimes() runtimeFactory {
	return runtimeFactory{settings: e.settings, secrets: e.secrets, closers: &e.closers, stores: e.stores()}
}

func (e *env) launcher() serverLauncher {
	return serverLauncher{values: e.values, streams: e.streams, settings: e.settings, secrets: e.secrets, closers: &e.closers}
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

func (e *env) start(cmd *cobra.Command, args []string) (err error) {
	if err := cmd.ValidateRequiredFlags(); err != nil {
		return err
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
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
		e.streams.Warn(e.settings.Warnings...)
	}
	e.gitLogin, _ = cmd.Flags().GetBool(gitLoginFlag) // It is false for a command without the flag.
	e.values, err = readValues(e.streams, cmd, args)
	return err
}

// startAnywhere is start for a command that works without a home directory, as under cron or in a container.
func (e *env) startAnywhere(cmd *cobra.Command, args []string) error {
	err := e.start(cmd, args)
	if !errors.Is(err, config.ErrNoHome) {
		return err
	}
	// Nothing can be made under the null device, so a temporary store stands in.
	if err := cmd.Flags().Set("state-dir", os.DevNull); err != nil {
		return err
	}
	return e.start(cmd, args)
}

// interruptible ends at the first SIGINT or SIGTERM. A second one ends the process.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func (e *env) loadSettings(cmd *cobra.Command) (err error) {
	e.settings, err = config.Load(cmd.Flags())
	if err != nil {
		return err
	}
	e.secrets = &secret.Resolver{At: load.Literal, Setting: e.settings.Value}
	for _, password := range e.settings.Location().Passwords() {
		e.secrets.Remember(password)
	}
	return nil
}

// clientFunc is the work of a command that has a client.
type clientFunc func(ctx context.Context, c *client.Client, args []string) error

// withClient makes the RunE of a command that works on what is already stored.
func (e *env) withClient(run clientFunc) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		watch, _ := cmd.Flags().GetBool("watch")
		c, err := e.connector().connect(cmd.Context(), existing, watch || cmd.Name() == "wait")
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
