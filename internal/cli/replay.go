package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/app"
	"leather/internal/cli/output"
	"leather/internal/legacy/routes"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
	"leather/internal/work/step"
	"leather/store"
)

func replayCommand(e *env) *cobra.Command {
	var live string
	cmd := &cobra.Command{
		Use:   "replay run/ID | FILE | --live DIR",
		Short: "Execute a run again from its journal, or serve a recording",
		Long: `With run/ID, execute a stored run again with no model and no tool. It prints
the answer, or exits 1 and says where the run diverges from its journal.

With FILE, a saved reply of /snapshot, or with --live and a directory of run
history, serve that recording in DevTools and the HTTP API until interrupted.`,
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{helpSettings: "api-addr replay-speed"},
		RunE: func(cmd *cobra.Command, args []string) error {
			s := e.settings
			switch {
			case len(args) > 0 && live != "", len(args) == 0 && live+s.Replay+s.ReplayLive == "":
				return usagef("give one of run/ID, FILE and --live DIR")
			case live != "":
				s.Replay, s.ReplayLive = "", live
			case len(args) > 0 && namesRun(args[0]):
				return replayRun(cmd.Context(), e.streams, e.settings, &e.closers, recordRef(api.KindRun, args[0]).Name)
			case len(args) > 0:
				s.Replay, s.ReplayLive = args[0], ""
			}
			s.API = true
			return e.launcher().serveReplay(cmd.Context())
		},
	}
	cmd.Flags().StringVarP(&live, "live", "l", "", "Reveal the run records in this `DIR` as a clock passes them.")
	return cmd
}

// namesRun tells run/ID, or a bare id, from a file.
func namesRun(arg string) bool {
	_, err := os.Stat(arg)
	return err != nil && (recordRef(api.KindRun, arg).Name != arg || strings.HasPrefix(arg, "run_"))
}

func replayRun(ctx context.Context, streams *output.Streams, settings *config.Settings, closers *closerList, id string) error {
	at := settings.Location()
	if settings.Server != "" {
		return usagef("a run is replayed from a state directory, not through --server; run this on the server's machine")
	}
	if _, err := os.Stat(filepath.Join(at.Dir, store.FileName)); err != nil && !at.Shared() {
		return fmt.Errorf("run %q not found: %w", id, err)
	}
	st, err := at.Open(ctx)
	if err != nil {
		return err
	}
	closers.add(st)
	run, result, err := step.Replay(ctx, st.Read(ctx), id)
	diverged := errors.As(err, new(*agent.Divergence))
	switch {
	case err == nil:
		fmt.Fprintln(streams.Out, strings.TrimSuffix(result.Output, "\n"))
		fmt.Fprintf(streams.ErrOut, "%s goes as its journal does.\n", run.Ref())
		return nil
	case run == nil:
		return fmt.Errorf("%w (looked in %s)", err, at)
	case run.Phase != api.Succeeded && !diverged:
		fmt.Fprintf(streams.ErrOut, "%s goes as its journal does, and fails: %v\n", run.Ref(), err)
		return nil
	case run.Phase != api.Succeeded && run.Phase != api.Failed:
		return fmt.Errorf("%s is %s, so its journal is not whole: %w", run.Ref(), run.Phase, err)
	}
	return err
}

// serveReplay serves a recording until it is told to stop. It leaves the store alone, so a server may run beside it.
func (l serverLauncher) serveReplay(ctx context.Context) error {
	s := l.settings
	switch {
	case !s.API:
		return errors.New("a replay is only served over HTTP; add --api")
	case s.Replay != "" && s.ReplayLive != "":
		return errors.New("replay and replay_live cannot both be set")
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	log, logFile, err := s.Logger(l.streams.RawErr, false, l.secrets.Scrub)
	if err != nil {
		return err
	}
	l.closers.add(logFile)
	replay, err := routes.OpenReplay(s, log)
	if err != nil {
		return err
	}
	token := app.APIToken(ctx, l.settings, l.secrets)
	if _, err := token(); err != nil {
		return err
	}
	listener, err := app.ListenTCP("--api-addr", s.APIAddr)
	if err != nil {
		return err
	}
	handler := server.Bare(l.secrets, log)
	replay.Mount(handler)
	httpServer := app.ServeHTTP(listener, routes.MarkReplay(handler.TCP(token, listener.Addr())), log)
	log.Info("api listening", "addr", listener.Addr().String())
	printUILine(l.streams, listener.Addr(), token, "it asks for the API token")
	log.Info("serving", "replay", s.Replay+s.ReplayLive)
	if s.RunDuration > 0 {
		timer := time.AfterFunc(s.RunDuration, stop)
		defer timer.Stop()
	}
	httpServer.Wait(ctx)
	return httpServer.Close()
}
