package console

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// Warnings returns a log handler that shows the warnings and errors which no
// run's block tells of, such as a broken file. Otherwise a console would hide them.
func (c *Console) Warnings() slog.Handler { return warnings{c} }

type warnings struct{ console *Console }

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (w warnings) Handle(_ context.Context, r slog.Record) error {
	var details strings.Builder
	for a := range r.Attrs {
		if r.Level == slog.LevelError && (a.Key == "attempt" || a.Key == "tool") {
			return nil
		}
		fmt.Fprintf(&details, "%s: %s\n", a.Key, a.Value)
	}
	w.console.block("leather", yellow, w.console.opts.Scrub(r.Message), w.console.opts.Scrub(details.String()))
	return nil
}
