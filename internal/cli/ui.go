package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/app"
	"leather/internal/base/proc"
	"leather/internal/base/secret"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
)

// browserTimeout is how long a browser gets to start and ask for the link.
const browserTimeout = 30 * time.Second

func uiCommand(e *env) *cobra.Command {
	var open bool
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Print or open the link to DevTools",
		Long: `Print the link to DevTools. It holds a token, so keep it private.

For a server without --api, and with --server, this command offers the page
itself, on a loopback port and with a token of its own, until interrupted.`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "state-dir server token"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("open") {
				open = output.IsTerminal(e.streams.RawOut) && onDesktop()
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return showPage(ctx, e.streams, e.settings, e.secrets, e.connector(), open)
		},
	}
	cmd.Flags().BoolVar(&open, "open", false, "Open it in $BROWSER or the default browser. Default: on a desktop's terminal.")
	return cmd
}

func showPage(
	ctx context.Context, streams *output.Streams, settings *config.Settings, secrets *secret.Resolver, conn connector, open bool,
) error {
	c, err := conn.connect(ctx, existing, true)
	switch {
	case err != nil:
		return err
	case c.Offline():
		return noServer(settings)
	case c.Direct():
		return fmt.Errorf("no server of %s runs in %s; start one with leather serve, or name another machine's with --server",
			c.Where(), settings.StateDir)
	}
	if settings.Server != "" {
		if _, err := c.Self(ctx); err != nil {
			return err
		}
		return offerPage(ctx, streams, secrets, c, open)
	}
	link, err := c.Link(ctx)
	if err != nil {
		return err
	}
	if link == "" {
		return offerPage(ctx, streams, secrets, c, open)
	}
	showLink(ctx, streams, link, open)
	return nil
}

// offerPage serves the page, and passes its requests on, until ctx ends.
func offerPage(ctx context.Context, streams *output.Streams, secrets *secret.Resolver, c *client.Client, open bool) error {
	proxy, err := c.Proxy()
	if err != nil {
		return err
	}
	listener, err := app.ListenLoopback()
	if err != nil {
		return err
	}
	log, token := slog.New(slog.DiscardHandler), rand.Text()
	handler := server.Bare(secrets, log)
	handler.Handle("/", api.ScopeAdmin, server.EndOnShutdown(proxy))
	l := app.ServeHTTP(listener, handler.Private(func() (string, error) { return token, nil }), log)
	fmt.Fprintf(streams.ErrOut, "Offering DevTools for %s until you press Ctrl-C.\n", c.Where())
	showLink(ctx, streams, app.PageLink(listener.Addr(), token), open)
	l.Wait(ctx)
	return l.Close()
}

func showLink(ctx context.Context, streams *output.Streams, link string, open bool) {
	fmt.Fprintln(streams.Out, link)
	if !open {
		return
	}
	if err := openInBrowser(ctx, link); err != nil {
		streams.Warnf("open the link yourself: %v", err)
	}
}

// printUILine prints the line of a banner that leads to DevTools. Only a terminal is shown the token, as anything
// else may be a log.
func printUILine(streams *output.Streams, listener net.Addr, apiToken func() (string, error), otherwise string) {
	if listener == nil {
		fmt.Fprintf(streams.Out, "  ui:      %s\n", otherwise)
		return
	}
	line := app.PageLink(listener, "") + " (" + otherwise + ")"
	if output.IsTerminal(streams.RawErr) {
		if token, err := apiToken(); err == nil {
			line = app.PageLink(listener, token)
		}
	}
	fmt.Fprintf(streams.ErrOut, "  ui:      %s\n", line)
}

func onDesktop() bool {
	return os.Getenv("SSH_CONNECTION") == "" && (runtime.GOOS == "darwin" || os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "")
}

// openInBrowser keeps the token out of the browser's arguments, which other
// users can read: it passes an address that leads to the link once.
func openInBrowser(ctx context.Context, link string) error {
	listener, err := app.ListenLoopback()
	if err != nil {
		return err
	}
	var used atomic.Bool
	path, outcome := "/"+rand.Text(), make(chan error, 2)
	l := app.ServeHTTP(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != path {
			http.NotFound(w, r)
			return
		}
		wasUsed := used.Swap(true)
		if wasUsed {
			http.NotFound(w, r)
			return
		}
		http.Redirect(w, r, link, http.StatusSeeOther)
		outcome <- nil
	}), slog.New(slog.DiscardHandler))
	defer l.Close()
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	browser := proc.Command{Path: cmp.Or(os.Getenv("BROWSER"), opener), Args: []string{"http://" + listener.Addr().String() + path}}
	go func() { // a browser outlives this command
		if err := proc.Run(context.WithoutCancel(ctx), browser); err != nil {
			outcome <- fmt.Errorf("%s: %w", browser.Path, err)
		}
	}()
	select {
	case err = <-outcome:
	case <-time.After(browserTimeout):
		err = errors.New("no browser asked for it")
	case <-ctx.Done():
	}
	return err
}
