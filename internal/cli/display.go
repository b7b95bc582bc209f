package cli

import (
	"io"
	"log/slog"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/secret"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/legacy/history"
	"leather/internal/spec/config"
	"leather/internal/work"
	"leather/internal/work/telemetry/tracing"
)

// display is where a command that runs agents tells of them: the log or, with pretty, the console.
type display struct {
	log *slog.Logger
	// console is nil unless pretty is on and stdout is a terminal.
	console *console.Console
	// pages, if set, shows the pages of a long input where there is no console.
	pages  *console.Progress
	totals console.Totals
	stats  bool
}

// openDisplay opens the log, which is closed when the command ends. With fileOnly, a log file replaces stderr.
func openDisplay(
	streams *output.Streams, s *config.Settings, secrets *secret.Resolver, closers *closerList, fileOnly bool,
) (*display, error) {
	d := &display{stats: s.Stats}
	if s.Pretty && output.IsDevice(streams.RawOut) {
		d.console = console.New(streams.RawOut, console.Options{
			Width: streams.Columns, Scrub: secrets.Scrub, Color: output.WantsColor(),
			MessagesOnly: s.PrettyMode == "messages", Stats: s.Stats, TokensPerTurn: s.TokensPerTurn,
			ShowVars: s.ShowVars, ShowContext: s.ShowContext,
		})
	}
	log, logFile, err := s.Logger(streams.Progress.Above(streams.RawErr), d.console != nil || fileOnly && s.LogFile != "", secrets.Scrub)
	if err != nil {
		return nil, err
	}
	closers.add(logFile)
	d.log = log
	if d.console != nil {
		d.log = slog.New(slog.NewMultiHandler(log.Handler(), d.console.Warnings()))
	}
	return d, nil
}

func (d *display) watch(run *api.Run, event agent.Event) {
	if d.console != nil {
		d.console.Watch(run, event)
		return
	}
	d.pages.Watch(event)
}

func (d *display) ended(r work.Report) {
	d.pages.Clear()
	d.totals.Report(r)
	if d.console != nil {
		d.console.Report(r)
	}
}

// printTotals ends a command that was given --stats.
func (d *display) printTotals(w io.Writer) {
	if d.stats {
		_, _ = io.WriteString(w, d.totals.String()) // the work is done, whether or not anyone still reads
	}
}

// reportTo returns a function that tells both the display and the history of each attempt.
func (d *display) reportTo(runs *history.Recorder) func(work.Report) {
	return func(r work.Report) {
		runs.Report(r)
		d.ended(r)
	}
}

// openTracer returns nil unless traces are asked for.
// The last spans are sent when the command ends, while the log is still open.
func openTracer(closers *closerList, log *slog.Logger) *tracing.Tracer {
	t := tracing.FromEnv(log)
	closers.addFirst(closerFunc(func() error {
		t.Close()
		return nil
	}))
	return t
}
