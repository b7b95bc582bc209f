package cli

import (
	"io"
	"log/slog"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/cli/console"
	"leather/internal/work"
)

// display is where a command that runs agents tells of them: the log or, with pretty, the console.
type display struct {
	log *slog.Logger
	// console is nil unless pretty is on and stdout is a terminal.
	console *console.Console
	totals  console.Totals
}

// openDisplay opens the log, which is closed when the command ends. With fileOnly, a log file replaces stderr.
func (e *env) openDisplay(fileOnly bool) (*display, error) {
	s, d := e.settings, new(display)
	if s.Pretty && isDevice(e.stdout) {
		d.console = console.New(e.stdout, console.Options{
			Width: e.columns, Scrub: e.secrets.Scrub,
			Color:        wantsColor(),
			MessagesOnly: s.PrettyMode == "messages", Stats: s.Stats, TokensPerTurn: s.TokensPerTurn,
			ShowVars: s.ShowVars, ShowContext: s.ShowContext,
		})
	}
	log, logFile, err := s.Logger(e.stderr, d.console != nil || fileOnly && s.LogFile != "", e.secrets.Scrub)
	if err != nil {
		return nil, err
	}
	if d.log, e.closers = log, append(e.closers, logFile); d.console != nil {
		d.log = slog.New(slog.NewMultiHandler(log.Handler(), d.console.Warnings()))
	}
	return d, nil
}

func (d *display) watch(run *api.Run, event agent.Event) {
	if d.console != nil {
		d.console.Watch(run, event)
	}
}

func (d *display) ended(r work.Report) {
	if d.totals.Report(r); d.console != nil {
		d.console.Report(r)
	}
}

// printTotals ends a command that was given --stats.
func (e *env) printTotals(w io.Writer, d *display) {
	if e.settings.Stats {
		_, _ = io.WriteString(w, d.totals.String()) // the work is done, whoever still reads
	}
}
